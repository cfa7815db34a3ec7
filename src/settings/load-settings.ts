import { createHash } from 'node:crypto';
import { join } from 'node:path';
import type { ApprovalRequest } from '../core/approval.js';
import { codeOf, type Trust } from '../project/definitions/code-trust.js';
import { realPath } from '../workspace/paths.js';
import { readGrants } from './grants.js';
import {
  findToolServers,
  MCP_JSON,
  readMcpJson,
  type Servers,
  startingElsewhere,
} from './project-servers.js';
import { mergeSettings, parseModels, type Settings } from './settings.js';
import { readSettings, settingsFile } from './settings-file.js';
import { isTrusted, keysNeedingTrust, readTrustedCode, saveTrust, trustCode } from './trust.js';

interface Sources {
  home: string;
  /** The project's root. */
  root: string;
  flags: Settings;
  /** Trust the project as it is now. */
  trust: boolean;
  /** Asks whether to, if someone is there. */
  ask?(request: ApprovalRequest): Promise<boolean>;
  warn(text: string): void;
}

export interface Loaded {
  settings: Settings;
  trust: Trust;
  /** The MCP servers that wait for the user's trust. */
  untrusted: Servers;
}

/** The user's file and standing approvals, then the project's files, the environment and the flags. */
export async function loadSettings(sources: Sources): Promise<Loaded> {
  const { home, root, flags, warn } = sources;
  const homes = { root, home: realPath(root, home) };
  const folder = join(root, '.tenon');
  const user = await readSettings(home);
  const project = folder === home ? {} : await readSettings(folder);
  const listed = await readMcpJson(root, warn);
  const environment = { model: parseModels(process.env.TENON_MODEL) };

  const code = codeOf(homes);
  if (Object.keys(listed).length > 0) {
    code[MCP_JSON] = createHash('sha256').update(JSON.stringify(listed)).digest('hex');
  }
  const isModelChosen = (environment.model ?? flags.model) !== undefined;
  const stated = isModelChosen ? { ...project, model: undefined } : project;
  const trust = {
    isProjectTrusted: isTrusted(home, root, project),
    code: readTrustedCode(home, root),
  };
  let keys = trust.isProjectTrusted ? [] : keysNeedingTrust(stated, user);
  let units = Object.keys(code).filter((unit) => trust.code[unit] !== code[unit]);

  const isInDoubt = keys.length + units.length > 0;
  const question = () => questionAbout(keys.length > 0 ? project : {}, units, listed);
  if (sources.trust || (isInDoubt && (await sources.ask?.(question())))) {
    await Promise.all([saveTrust(home, root, project), trustCode(home, root, code)]);
    Object.assign(trust, { isProjectTrusted: true, code });
    [keys, units] = [[], []];
  } else if (isInDoubt) {
    const what = [
      ...(keys.length > 0 ? [`${keys.join(', ')} in ${settingsFile(folder)}`] : []),
      ...units,
    ];
    const why = 'a project cannot run code or widen your settings until you trust it';
    warn(`Ignoring ${what.join('; ')}: ${why}. Read what it has there, then run: tenon --trust`);
  }

  const untrusted = {};
  const layerOf = (mcpServers: Servers | undefined, isInQuestion: boolean): Settings => {
    Object.assign(untrusted, isInQuestion && mcpServers);
    return isInQuestion ? {} : { mcpServers };
  };
  const tools = findToolServers(homes, warn).toReversed();
  const kept = Object.entries(project).filter(([key]) => !keys.some((it) => it === key));
  const settings = mergeSettings(
    ...tools.map(({ name, config, unit = '' }) =>
      layerOf({ [name]: config }, units.includes(unit)),
    ),
    { ...user, mcpServers: startingElsewhere(user.mcpServers, home) },
    readGrants(home, root),
    layerOf(listed, units.includes(MCP_JSON)),
    layerOf(project.mcpServers, keys.includes('mcpServers')),
    Object.fromEntries(kept),
    environment,
    flags,
  );
  return { settings, trust, untrusted };
}

function questionAbout(settings: Settings, units: string[], listed: Servers): ApprovalRequest {
  const lines = (file: string, values: object) =>
    Object.entries(values).map(([key, value]) => `${file}${key}: ${JSON.stringify(value)}`);
  const code = units.flatMap((unit) =>
    unit === MCP_JSON ? lines(`${MCP_JSON}, `, listed) : `The code in ${unit}`,
  );
  return {
    action: "Use this project's settings and code",
    subject: [...lines('', settings), ...code].join('\n'),
    reason: 'They run code or widen your own settings. You are asked again if they change.',
  };
}
