import { statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { TenonError } from '../core/errors.js';
import type { Threads } from '../core/threads.js';
import { openSqliteStore } from '../store/index.js';
import { tenonHome } from '../system/tenon-home.js';
import { LocalThreads } from '../threads/local-threads.js';
import { openProject, type ProjectOptions } from '../threads/open-project.js';
import type { RunChoices } from '../threads/run-choices.js';
import { locateProject, type Place } from '../workspace/paths.js';
import { stderr } from './output/terminal.js';

/** The project that `--cwd`, or else the current folder, lies in. */
export function findPlace(cwd = '.'): Place {
  const folder = resolve(cwd);
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return locateProject(folder);
  throw new TenonError('usage', `--cwd must name a folder, and there is none at ${folder}.`);
}

/** Lends the user's threads to `work`, then ends whatever it left running. */
export async function withThreads<T>(
  { project, runs }: { project: ProjectOptions; runs?: RunChoices },
  work: (threads: Threads) => Promise<T>,
): Promise<T> {
  const store = await openSqliteStore(join(tenonHome(), 'threads.db'));
  const threads = new LocalThreads({ store, runs, openProject: () => openProject(project) });
  try {
    return await work(threads);
  } finally {
    for (const notice of await threads.close()) stderr.line(notice, 'yellow');
    await store.close();
  }
}
