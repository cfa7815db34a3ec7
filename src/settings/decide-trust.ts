import { createHash } from 'node:crypto';
import type { ApprovalRequest } from '../core/approval.js';
import { someOf } from '../core/wording.js';
import { describeBroken } from '../project/definitions/broken.js';
import { codeFingerprint, findCode, type Trust } from '../project/definitions/code-trust.js';
import { folderOf, type Homes } from '../project/definitions/find.js';
import { MCP_JSON, type Servers } from './project-servers.js';
import type { Settings } from './settings.js';
import { isTrusted, readTrustedCode, saveTrust, trustCode } from './trust.js';

export interface Asking {
  /** Trust the project as it is now. */
  trust: boolean;
  /** Asks whether to, if someone is there. */
  ask?(request: ApprovalRequest): Promise<boolean>;
  warn(text: string): void;
}

/** What a project has that needs trust. */
interface Offered {
  file: string;
  settings: Settings;
  /** The keys of `settings` that widen the user's own. */
  widening: (keyof Settings)[];
  listed: Servers;
}

export interface Decision {
  trust: Trust;
  /** The fingerprint of the project's code, if that may run. */
  revision?: string;
  ignoredKeys: (keyof Settings)[];
  ignoresMcpJson: boolean;
}

/** Compares the project with what the user has trusted, and asks or warns about the rest. */
export async function decideTrust(
  homes: Homes,
  offered: Offered,
  asking: Asking,
): Promise<Decision> {
  const { home, root } = homes;
  const { file, settings, widening, listed } = offered;
  const folders = [...new Set(findCode(homes).map((it) => folderOf(it.file)))];
  const unreadable = (error: unknown) => void asking.warn(describeBroken('.tenon', error));
  const now = {
    code: folders.length > 0 ? await codeFingerprint(root).catch(unreadable) : undefined,
    servers: Object.keys(listed).length > 0 ? digestOf(listed) : undefined,
  };
  const saved = readTrustedCode(home, root);
  const isProjectTrusted = isTrusted(home, root, settings);
  const keys = isProjectTrusted ? [] : widening;
  const hasNewCode = now.code !== undefined && now.code !== saved.code;
  const hasNewServers = now.servers !== undefined && now.servers !== saved.servers;
  const isInDoubt = keys.length > 0 || hasNewCode || hasNewServers;

  const question = {
    action: "Use this project's settings and code",
    subject: [
      ...linesOf('', keys.length > 0 ? settings : {}),
      ...linesOf(`${MCP_JSON}, `, hasNewServers ? listed : {}),
      ...(hasNewCode ? folders.map((folder) => `The code in ${folder}`) : []),
    ].join('\n'),
    reason: 'They run code or widen your own settings. You are asked again if they change.',
  };
  if (asking.trust || (isInDoubt && (await asking.ask?.(question)))) {
    await Promise.all([saveTrust(home, root, settings), trustCode(home, root, now)]);
    const trust = { isProjectTrusted: true, code: now.code };
    return { trust, revision: now.code, ignoredKeys: [], ignoresMcpJson: false };
  }

  const ignored = [
    keys.length > 0 && `${keys.join(', ')} in ${file}`,
    hasNewServers && MCP_JSON,
    hasNewCode && `the code in ${someOf(folders, 5)}`,
  ].filter(Boolean);
  const why = 'a project cannot run code or widen your settings until you trust it';
  const fix = 'Read what it has there, then run: tenon --trust';
  if (isInDoubt) asking.warn(`Ignoring ${ignored.join('; ')}: ${why}. ${fix}`);
  return {
    trust: { isProjectTrusted, code: saved.code },
    revision: hasNewCode ? undefined : now.code,
    ignoredKeys: keys,
    ignoresMcpJson: hasNewServers,
  };
}

function digestOf(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex');
}

function linesOf(prefix: string, values: object): string[] {
  return Object.entries(values).map(([key, value]) => `${prefix}${key}: ${JSON.stringify(value)}`);
}
