import type { Mode } from '../../coder/modes.js';
import { TenonError } from '../../core/errors.js';
import type { Threads } from '../../core/threads.js';
import { resolveModel } from '../../models/resolve-model.js';
import type { RunEnvironment } from '../../threads/local-threads.js';
import { openProject, tenonHome } from '../../threads/open-project.js';
import type { Place } from '../../workspace/paths.js';
import { chooseThread, type ThreadChoice } from '../choose-thread.js';
import { EXIT, exitCodeOf } from '../exit-code.js';
import { followRun } from '../follow-run.js';
import { findPlace, withThreads } from '../open-threads.js';
import { progressReporter } from '../output/progress.js';
import { answerReporter, jsonReporter } from '../output/reporters.js';
import { stderr } from '../output/terminal.js';
import { readPipedInput } from '../piped-input.js';
import { loadSettings } from '../settings/load-settings.js';
import { resumedSettings, settingsToKeep } from '../settings/resumed-settings.js';
import type { Settings } from '../settings/settings.js';

export interface TaskFlags extends Settings, ThreadChoice {
  print?: boolean;
  json?: boolean;
  agent?: Mode;
  trust?: boolean;
  cwd?: string;
}

const NO_TASK = 'Give Tenon a task, as in: tenon "the tests fail; fix them". See tenon --help.';

/** Typed alone, these are meant as commands. As a task, `undo` could do real harm. */
const COMMAND_LIKE =
  /^(help|version|thread|list|resume|undo|redo|setup|init|doctor|login|logout|config|update|mcp)$/;

/** `tenon "task"`. Without a task it resumes the chosen thread's last run. */
export async function runTask(words: readonly string[], flags: TaskFlags): Promise<number> {
  const place = findPlace(flags.cwd);
  const typed = words.join(' ').trim();
  const hasThread = flags.session !== undefined || flags.continue === true;
  if (!hasThread && COMMAND_LIKE.test(typed)) {
    const fix = 'See tenon --help, or say more if that is the task.';
    throw new TenonError('usage', `Tenon has no command "${typed}". ${fix}`);
  }
  const sources = { home: tenonHome(), root: place.root, flags, trust: flags.trust ?? false };
  const { settings, warning } = await loadSettings(sources);
  if (warning) stderr.line(warning, 'yellow');

  const piped = await readPipedInput(!typed && !hasThread && !flags.trust);
  const task = [typed, piped.trimEnd()].filter(Boolean).join('\n\n');
  if (task) return run(place, flags, settings, task);
  if (hasThread) return run(place, flags, await settingsForResume(place, flags, settings), '');
  if (!flags.trust) throw new TenonError('usage', NO_TASK);
  stderr.line(`The settings of ${place.root} are trusted, until they change.`);
  return EXIT.done;
}

function settingsForResume(place: Place, flags: TaskFlags, current: Settings): Promise<Settings> {
  return withThreads(undefined, async (threads) => {
    const { id } = await chooseThread(threads, place, flags, '');
    return resumedSettings(await threads.read(id), current, flags);
  });
}

function run(place: Place, flags: TaskFlags, settings: Settings, task: string): Promise<number> {
  const attended = !flags.print && !flags.json && stderr.isInteractive;
  const reporter = flags.json ? jsonReporter : flags.print ? answerReporter : progressReporter;
  const message = { content: task, agent: flags.agent ?? 'agent', settings: settingsToKeep(flags) };
  return withThreads(environmentFor(place, settings, attended), async (threads) => {
    const thread = await chooseThread(threads, place, flags, task);
    const start = (): Promise<string> =>
      task ? threads.send(thread.id, message) : resume(threads, thread.id);
    const { error } = await followRun({ threads, thread, start, attended, report: reporter() });
    return error ? exitCodeOf(error.code) : EXIT.done;
  });
}

function environmentFor({ cwd }: Place, settings: Settings, attended: boolean): RunEnvironment {
  const { effort, maxSteps, maxCost, contextWindow, permissions, allow, deny } = settings;
  return {
    model: resolveModel(settings.model, { contextWindow }),
    effort,
    maxSteps,
    maxCost,
    attended,
    openProject: () => openProject({ cwd, permissions, allow, deny }),
  };
}

async function resume(threads: Threads, threadId: string): Promise<string> {
  const runId = await threads.resume(threadId);
  if (runId) return runId;
  const fix = 'Add a message, as in: tenon --continue "now add tests"';
  throw new TenonError('usage', `This thread's last run completed, so none can resume. ${fix}`);
}
