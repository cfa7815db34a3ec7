import { join } from 'node:path';
import type { Trust } from '../project/definitions/code-trust.js';
import { realPath } from '../workspace/paths.js';
import { type Asking, decideTrust } from './decide-trust.js';
import { readGrants } from './grants.js';
import {
  MCP_JSON,
  readMcpJson,
  type Servers,
  startingElsewhere,
  toolServers,
} from './project-servers.js';
import { mergeSettings, parseModels, type Settings } from './settings.js';
import { readSettings, settingsFile } from './settings-file.js';
import { keysNeedingTrust } from './trust.js';

interface Sources extends Asking {
  home: string;
  /** The project's root. */
  root: string;
  flags: Settings;
}

/** What one file, or the environment, or the flags say. */
export type Layer = { source: string; settings: Settings };

export interface Loaded {
  settings: Settings;
  /** What `settings` is made of. Later ones win. */
  layers: Layer[];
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
  const isUsersFolder = folder === home || folder === homes.home;
  const project = isUsersFolder ? {} : await readSettings(folder);
  const listed = await readMcpJson(root, warn);
  const environment = { model: parseModels(process.env.TENON_MODEL) };

  const isModelChosen = (environment.model ?? flags.model) !== undefined;
  const widening = keysNeedingTrust(
    isModelChosen ? { ...project, model: undefined } : project,
    user,
  );
  const offered = { file: settingsFile(folder), settings: project, widening, listed };
  const { trust, revision, ignoredKeys, ignoresMcpJson } = await decideTrust(
    homes,
    offered,
    sources,
  );

  const tools = toolServers(homes, revision, warn);
  const kept = Object.entries(project).filter(([key]) => !ignoredKeys.some((it) => it === key));
  const layer = (source: string, settings: Settings): Layer => ({ source, settings });
  const layers = [
    layer(join(home, 'tools'), { mcpServers: tools.users }),
    layer(join(folder, 'tools'), revision ? { mcpServers: tools.projects } : {}),
    layer(settingsFile(home), { ...user, mcpServers: startingElsewhere(user.mcpServers, home) }),
    layer('your answers of "always"', readGrants(home, root)),
    layer(join(root, MCP_JSON), ignoresMcpJson ? {} : { mcpServers: listed }),
    layer(settingsFile(folder), Object.fromEntries(kept)),
    layer('TENON_MODEL', environment),
    layer('TENON_URL', { server: process.env.TENON_URL?.trim() || undefined }),
    layer('a flag', flags),
  ];
  const settings = mergeSettings(...layers.map((it) => it.settings));
  const ignored: Servers = {
    ...(!revision && tools.projects),
    ...(ignoresMcpJson && listed),
    ...(ignoredKeys.includes('mcpServers') && project.mcpServers),
  };
  const untrusted = Object.fromEntries(Object.entries(ignored).filter(([, it]) => !it.disabled));
  return { settings, layers, trust, untrusted };
}
