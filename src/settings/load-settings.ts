import { join } from 'node:path';
import type { Trust } from '../project/definitions/code-trust.js';
import { realPath } from '../workspace/paths.js';
import { type Asking, decideTrust } from './decide-trust.js';
import { readGrants } from './grants.js';
import { readMcpJson, type Servers, startingElsewhere, toolServers } from './project-servers.js';
import { mergeSettings, parseModels, type Settings } from './settings.js';
import { readSettings, settingsFile } from './settings-file.js';
import { keysNeedingTrust } from './trust.js';

interface Sources extends Asking {
  home: string;
  /** The project's root. */
  root: string;
  flags: Settings;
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
  const settings = mergeSettings(
    { mcpServers: { ...tools.users, ...(revision && tools.projects) } },
    { ...user, mcpServers: startingElsewhere(user.mcpServers, home) },
    readGrants(home, root),
    ignoresMcpJson ? {} : { mcpServers: listed },
    Object.fromEntries(kept),
    environment,
    flags,
  );
  const untrusted = {
    ...(!revision && tools.projects),
    ...(ignoresMcpJson && listed),
    ...(ignoredKeys.includes('mcpServers') && project.mcpServers),
  };
  return { settings, trust, untrusted };
}
