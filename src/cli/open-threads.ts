import { join, resolve } from 'node:path';
import type { RunOptions } from '../api/schemas.js';
import { TenonError } from '../core/errors.js';
import type { ProjectThreads } from '../core/threads.js';
import { loadSettings } from '../settings/load-settings.js';
import { readSettings } from '../settings/settings-file.js';
import { openSqliteStore } from '../store/index.js';
import { tenonHome } from '../system/tenon-home.js';
import { LocalThreads } from '../threads/local-threads.js';
import { openProject, type ProjectOptions } from '../threads/open-project.js';
import type { RunChoices } from '../threads/run-choices.js';
import { isFolder, locateProject, type Place } from '../workspace/paths.js';
import { stderr } from './output/terminal.js';
import { chooseServer, type ServerFlags } from './server/choose-server.js';
import type { Login } from './server/connect.js';

/** Finds the project that contains `--cwd`, or the current directory by default. */
export function findPlace(cwd = '.'): Place {
  const folder = resolve(cwd);
  if (isFolder(folder)) return locateProject(folder);
  throw new TenonError('usage', `--cwd must name a folder, and there is none at ${folder}.`);
}

interface OpenThreadsOptions {
  project: ProjectOptions;
  /** The server that runs and stores the threads. Undefined to do both on this machine. */
  server?: Login;
  /**
   * Options for runs in this process (`local`) or on the server (`remote`). Required to start a
   * run.
   */
  runs?: { local(): RunChoices; remote: RunOptions };
}

/** Opens the user's threads, calls `work`, then closes them and stops anything left running. */
export async function withThreads<T>(
  { project, server, runs }: OpenThreadsOptions,
  work: (threads: ProjectThreads) => Promise<T>,
): Promise<T> {
  const use = async (threads: ProjectThreads): Promise<T> => {
    try {
      return await work(threads);
    } finally {
      for (const notice of await threads.close()) stderr.line(notice, 'yellow');
    }
  };
  if (server) {
    const { openHybrid } = await import('./server/open-hybrid.js');
    return use(await openHybrid(server, project, runs?.remote));
  }
  const choices = runs?.local();
  const store = await openSqliteStore(join(tenonHome(), 'threads.db'));
  const threads = new LocalThreads({
    store,
    runs: choices,
    openProject: () => openProject(project),
  });
  return use(threads).finally(() => store.close());
}

/**
 * Chooses the server for a command that needs no other setting. Works even if a settings file is
 * invalid.
 */
export async function serverFor({ root }: Place, flags: ServerFlags): Promise<Login | undefined> {
  const sources = { home: tenonHome(), root, flags: {}, trust: false, warn() {} };
  const server = await loadSettings(sources).then(
    ({ settings }) => settings.server,
    async () =>
      process.env.TENON_URL?.trim() ||
      (await readSettings(tenonHome()).catch(() => undefined))?.server,
  );
  return chooseServer(flags, server);
}
