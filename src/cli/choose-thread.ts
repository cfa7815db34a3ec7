import { preview } from '../core/clip.js';
import { TenonError } from '../core/errors.js';
import type { ThreadInfo } from '../core/store.js';
import type { Threads } from '../core/threads.js';
import type { Place } from '../workspace/paths.js';

export interface ThreadChoice {
  session?: string;
  continue?: boolean;
}

/** Returns the thread that --session or --continue selects, or creates a thread for `task`. */
export async function chooseThread(
  threads: Threads,
  place: Place,
  choice: ThreadChoice,
  task: string,
): Promise<ThreadInfo> {
  const known = await findThread(threads, place, choice);
  if (known) return known;
  const { session: name } = choice;
  if (!task) throw new TenonError('usage', `There is no thread "${name}" yet. Give it a task.`);
  return threads.create({
    name,
    title: preview(task, 100),
    project: place.root,
    folder: place.cwd,
  });
}

/** Returns undefined if the flags select no thread, or if --session names a thread that is new. */
export async function findThread(
  threads: Threads,
  { root: project, cwd: folder }: Place,
  { session: name, continue: wantsLatest }: ThreadChoice,
): Promise<ThreadInfo | undefined> {
  if (wantsLatest) {
    const [latest] = await threads.list({ folder, limit: 1 });
    if (latest) return latest;
    throw new TenonError('usage', `No thread was started in ${folder}. Leave out --continue.`);
  }
  if (name === undefined) return undefined;
  const [named] = await threads.list({ project, name });
  const known = named ?? (await threads.list({ idPrefix: name })).find(({ id }) => id === name);
  if (!known || known.project === project) return known;
  throw new TenonError('usage', `Thread ${name} belongs to ${known.project}. Open it there.`);
}
