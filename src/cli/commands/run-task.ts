import type { Mode } from '../../coder/modes.js';
import { preview } from '../../core/clip.js';
import { TenonError } from '../../core/errors.js';
import type { ThreadInfo } from '../../core/store.js';
import type { Threads } from '../../core/threads.js';
import { resolveModel } from '../../models/resolve-model.js';
import { openProject, tenonHome } from '../../threads/open-project.js';
import type { Place } from '../../workspace/paths.js';
import { EXIT, exitCodeOf } from '../exit-code.js';
import { followRun } from '../follow-run.js';
import { findPlace, withThreads } from '../open-threads.js';
import { answerReporter, jsonReporter, progressReporter } from '../output/reporters.js';
import { stderr } from '../output/terminal.js';
import { readPipedInput } from '../piped-input.js';
import { loadSettings } from '../settings/load-settings.js';
import type { Settings } from '../settings/settings.js';

export interface TaskFlags extends Settings {
  print?: boolean;
  json?: boolean;
  agent: Mode;
  session?: string;
  continue?: boolean;
  trust?: boolean;
  cwd?: string;
}

const NO_TASK = 'Give Tenon a task, as in: tenon "the tests fail; fix them". See tenon --help.';

/** `tenon "task"`. Without a task it resumes the chosen thread's interrupted run. */
export async function runTask(words: readonly string[], flags: TaskFlags): Promise<number> {
  const place = findPlace(flags.cwd);
  const sources = { home: tenonHome(), root: place.root, flags, trust: flags.trust ?? false };
  const { settings, warning } = await loadSettings(sources);
  if (warning) stderr.line(warning, 'yellow');

  const typed = words.join(' ').trim();
  const mayResume = flags.session !== undefined || flags.continue === true;
  const piped = await readPipedInput(!typed && !mayResume);
  const task = [typed, piped.trimEnd()].filter(Boolean).join('\n\n');
  if (!task && !mayResume) throw new TenonError('usage', NO_TASK);

  const { effort, maxSteps, maxCost, contextWindow, permissions, allow, deny } = settings;
  const attended = !flags.print && !flags.json && stderr.isInteractive;
  const environment = {
    model: resolveModel(settings.model, { contextWindow }),
    openProject: () => openProject({ cwd: place.cwd, permissions, allow, deny }),
    ...{ effort, maxSteps, maxCost, attended },
  };
  return withThreads(environment, async (threads) => {
    const thread = await chooseThread(threads, place, flags, task);
    const start = (): Promise<string> =>
      task
        ? threads.send(thread.id, { content: task, agent: flags.agent })
        : resume(threads, thread);
    const reporter = flags.json ? jsonReporter : flags.print ? answerReporter : progressReporter;
    const { error } = await followRun({ threads, thread, start, attended, report: reporter() });
    return error ? exitCodeOf(error.code) : EXIT.done;
  });
}

async function resume(threads: Threads, thread: ThreadInfo): Promise<string> {
  const runId = await threads.resume(thread.id);
  if (runId) return runId;
  throw new TenonError('usage', `This thread has no interrupted run to resume. ${NO_TASK}`);
}

async function chooseThread(
  threads: Threads,
  { root: project, cwd: folder }: Place,
  { session: name, continue: wantsLatest }: TaskFlags,
  task: string,
): Promise<ThreadInfo> {
  if (wantsLatest) {
    const [latest] = await threads.list({ folder, limit: 1 });
    if (latest) return latest;
    throw new TenonError('usage', `No thread was started in ${folder}. Leave out --continue.`);
  }
  if (name !== undefined) {
    const [named] = await threads.list({ project, name });
    const known = named ?? (await threads.list({ idPrefix: name })).find(({ id }) => id === name);
    if (known?.project === project) return known;
    if (known) {
      throw new TenonError('usage', `Thread ${name} belongs to ${known.project}. Open it there.`);
    }
    if (!task) throw new TenonError('usage', `There is no thread "${name}" here yet. ${NO_TASK}`);
  }
  return threads.create({ name, title: preview(task, 100), project, folder });
}
