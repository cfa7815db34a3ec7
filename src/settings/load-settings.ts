import { join } from 'node:path';
import { TenonError } from '../core/errors.js';
import type { Trust } from '../project/definitions/code-trust.js';
import { realPath } from '../workspace/paths.js';
import { decideTrust, type TrustOptions } from './decide-trust.js';
import { readGrants } from './grants.js';
import {
  MCP_JSON,
  readMcpJson,
  type Servers,
  toolServers,
  withNeutralCwd,
} from './project-servers.js';
import { mergeSettings, parseModels, type Settings } from './settings.js';
import { readSettings, settingsFile } from './settings-file.js';
import { keysNeedingTrust } from './trust.js';

interface Sources extends TrustOptions {
  home: string;
  /** The project's root. */
  root: string;
  flags: Settings;
}

/** The settings from one source: a file, an environment variable or the flags. */
export type SettingsLayer = { source: string; settings: Settings };

export interface LoadedSettings {
  settings: Settings;
  /** The sources that were merged into `settings`. Later layers win. */
  layers: SettingsLayer[];
  trust: Trust;
  /** The MCP servers that stay off until the user trusts the project. */
  untrusted: Servers;
}

/**
 * Merges, in this order: the user's file and grants, the project's files, the environment, the
 * flags.
 */
export async function loadSettings(sources: Sources): Promise<LoadedSettings> {
  const { home, root, flags, warn } = sources;
  const roots = { root, home: realPath(root, home) };
  const folder = join(root, '.tenon');
  const user = await readSettings(home);
  const isUsersFolder = folder === home || folder === roots.home;
  const project = isUsersFolder ? {} : await readSettings(folder);
  assertOwnOnly(project, settingsFile(folder), settingsFile(home));
  const mcpJsonServers = await readMcpJson(root, warn);
  const environment = { model: parseModels(process.env.TENON_MODEL) };

  const isModelChosen = (environment.model ?? flags.model) !== undefined;
  const wideningKeys = keysNeedingTrust(
    isModelChosen ? { ...project, model: undefined } : project,
    user,
  );
  const projectConfig = {
    file: settingsFile(folder),
    settings: project,
    wideningKeys,
    mcpJsonServers,
  };
  const { trust, revision, ignoredKeys, ignoresMcpJson } = await decideTrust(
    roots,
    projectConfig,
    sources,
  );

  const tools = toolServers(roots, revision, warn);
  const kept = Object.entries(project).filter(([key]) => !ignoredKeys.some((it) => it === key));
  const layer = (source: string, settings: Settings): SettingsLayer => ({ source, settings });
  const layers = [
    layer(join(home, 'tools'), { mcpServers: tools.users }),
    layer(join(folder, 'tools'), revision ? { mcpServers: tools.projects } : {}),
    layer(settingsFile(home), { ...user, mcpServers: withNeutralCwd(user.mcpServers, home) }),
    layer('your answers of "always"', readGrants(home, root)),
    layer(join(root, MCP_JSON), ignoresMcpJson ? {} : { mcpServers: mcpJsonServers }),
    layer(settingsFile(folder), Object.fromEntries(kept)),
    layer('TENON_MODEL', environment),
    layer('TENON_URL', { server: process.env.TENON_URL?.trim() || undefined }),
    layer('a flag', flags),
  ];
  const settings = mergeSettings(...layers.map((it) => it.settings));
  const ignored: Servers = {
    ...(!revision && tools.projects),
    ...(ignoresMcpJson && mcpJsonServers),
    ...(ignoredKeys.includes('mcpServers') && project.mcpServers),
  };
  const untrusted = Object.fromEntries(Object.entries(ignored).filter(([, it]) => !it.disabled));
  return { settings, layers, trust, untrusted };
}

/** Not even a trusted project may say where the user's keys and code are sent. */
function assertOwnOnly({ providers, webSearch }: Settings, file: string, ownFile: string): void {
  const key = (providers && 'providers') || (webSearch && 'webSearch');
  if (!key) return;
  const why = 'it decides where your data is sent and what you pay for';
  throw new TenonError('usage', `${file} may not set ${key}, since ${why}. Move it to ${ownFile}.`);
}
