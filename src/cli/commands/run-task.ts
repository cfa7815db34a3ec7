import { join } from 'node:path';
import { isatty } from 'node:tty';
import { isUnproven } from '../../core/checks.js';
import { BUILT_IN_NAMES } from '../../core/definitions.js';
import { TenonError } from '../../core/errors.js';
import type { RunFinished } from '../../core/events.js';
import type { Model } from '../../core/model.js';
import type { Threads } from '../../core/threads.js';
import { findProfile } from '../../extensions/library/profiles.js';
import { isAnySetUp, resolveModel } from '../../models/resolve-model.js';
import type { Loaded } from '../../settings/load-settings.js';
import { toProjectOptions } from '../../settings/project-settings.js';
import { mergeSettings, type Settings } from '../../settings/settings.js';
import { tenonHome } from '../../system/tenon-home.js';
import { openProject, type ProjectOptions } from '../../threads/open-project.js';
import type { RunChoices } from '../../threads/run-choices.js';
import type { Place } from '../../workspace/paths.js';
import { chooseThread, findThread, type ThreadChoice } from '../choose-thread.js';
import { cliSettings } from '../cli-settings.js';
import { EXIT, exitCodeOf } from '../exit-code.js';
import { type Following, followRun } from '../follow-run.js';
import { isInForeground } from '../foreground.js';
import { findPlace, withThreads } from '../open-threads.js';
import { progressReporter } from '../output/progress.js';
import { answerReporter, jsonReporter, type Reporter } from '../output/reporters.js';
import { stderr, stdout } from '../output/terminal.js';
import { readPipedInput } from '../piped-input.js';
import { resumedRun, settingsToKeep } from '../resumed-settings.js';
import { watchSettings } from '../settings-changes.js';

export interface TaskFlags extends Omit<Settings, 'checks'>, ThreadChoice {
  allowHost?: string[];
  /** False with `--no-checks`. */
  checks: boolean;
  interactive?: boolean;
  print?: boolean;
  json?: boolean;
  agent?: string;
  trust?: boolean;
  cwd?: string;
}

const NO_TASK = 'Give Tenon a task, as in: tenon "the tests fail; fix them". See tenon --help.';

/** Typed alone, these are meant as commands. As a task, `revert` could do real harm. */
const COMMAND_LIKE =
  /^(help|version|thread|list|resume|revert|init|login|logout|config|update|agent|skills)$/;

/** `tenon "task"`. Without a task it resumes the chosen thread's last run, or else is interactive. */
export async function runTask(words: readonly string[], flags: TaskFlags): Promise<number> {
  const place = findPlace(flags.cwd);
  const typed = words.join(' ').trim();
  const hasThread = flags.session !== undefined || flags.continue === true;
  if (!hasThread && COMMAND_LIKE.test(typed)) {
    const fix = 'See tenon --help, or say more if that is the task.';
    throw new TenonError('usage', `Tenon has no command "${typed}". ${fix}`);
  }
  const presence = presenceOf(flags);
  if (flags.interactive && presence !== 'screen') {
    throw new TenonError('usage', '--interactive needs a terminal. In a script, use -p.');
  }
  const options = { flags: settingsIn(flags), trust: flags.trust, attended: presence !== 'none' };
  let loaded = await cliSettings(place, options);
  const agent = flags.agent && (await agentNamed(flags.agent, toProjectOptions(place, loaded)));

  const isTaskNeeded = !typed && !hasThread && !flags.trust && !flags.interactive;
  const piped = await readPipedInput(isTaskNeeded);
  const task = [typed, piped.trimEnd()].filter(Boolean).join('\n\n');
  const isAtKeyboard = presence === 'screen' && isatty(0);
  if (!task && !hasThread && !flags.interactive && (flags.trust || !isAtKeyboard)) {
    if (!flags.trust) throw new TenonError('usage', NO_TASK);
    stderr.line(`The settings and code of ${place.root} are trusted, until they change.`);
    return EXIT.done;
  }
  if (isAtKeyboard && needsSetup(loaded.settings, agent)) {
    const { setUp } = await import('../setup/setup.js');
    loaded = { ...loaded, settings: { ...loaded.settings, model: [await setUp(place)] } };
  }
  const start = { place, flags: { ...flags, agent }, loaded, presence };
  if (flags.interactive || (!task && isAtKeyboard)) return converse(start, task);
  return task ? run(start, task) : resume(start);
}

/** Who is there: nobody, someone who reads plain lines and can be asked, or someone at a screen. */
type Presence = 'none' | 'lines' | 'screen';

interface Start {
  place: Place;
  flags: TaskFlags;
  loaded: Loaded;
  presence: Presence;
}

export function settingsIn({ allowHost: hosts, checks: _checks, ...flags }: TaskFlags): Settings {
  return { ...flags, hosts };
}

function presenceOf({ print, json }: TaskFlags): Presence {
  if (print || json || !stderr.isInteractive || !isInForeground()) return 'none';
  return stdout.isInteractive && process.env.TERM !== 'dumb' ? 'screen' : 'lines';
}

/** An agent in files may name its own model, or need none. */
function needsSetup({ model }: Settings, agent: string | undefined): boolean {
  return !model && BUILT_IN_NAMES.includes(agent || 'agent') && !isAnySetUp();
}

/** Before any thread is made for it. */
async function agentNamed(typed: string, options: ProjectOptions): Promise<string> {
  if (BUILT_IN_NAMES.includes(typed)) return typed;
  const project = openProject(options);
  return findProfile(await project.definitions().finally(() => project.close()), typed).name;
}

function converse(start: Start, task: string): Promise<number> {
  const { place, flags, loaded } = start;
  const project = toProjectOptions(place, loaded);
  return withThreads({ project, runs: runChoices(start) }, async (threads) => {
    const { interact } = await import('../tui/interactive.js');
    return interact({
      threads,
      place,
      thread: (await findThread(threads, place, flags)) ?? { name: flags.session },
      agent: flags.agent || undefined,
      task,
      kept: settingsToKeep(settingsIn(flags)),
      untrustedServers: Object.keys(loaded.untrusted),
      settingsChanges: settingsChanges(place),
    });
  });
}

async function resume(start: Start): Promise<number> {
  const { place, flags, loaded } = start;
  const log = await withThreads({ project: place }, async (threads) =>
    threads.read((await chooseThread(threads, place, flags, '')).id),
  );
  const { agent, kept } = resumedRun(log, loaded.settings, settingsIn(flags), flags.agent);
  const settings = mergeSettings(loaded.settings, kept);
  const resumed = { ...flags, ...kept, checks: flags.checks, agent };
  return run({ ...start, flags: resumed, loaded: { ...loaded, settings } }, '');
}

function run(start: Start, task: string): Promise<number> {
  const { place, flags, loaded } = start;
  const kept = settingsToKeep(settingsIn(flags));
  const message = { content: task, agent: flags.agent || 'agent', settings: kept };
  const project = toProjectOptions(place, loaded);
  return withThreads({ project, runs: runChoices(start) }, async (threads) => {
    const thread = await chooseThread(threads, place, flags, task);
    const { error, checks } = await follow(start, {
      threads,
      thread,
      start: () => (task ? threads.send(thread.id, message) : goOn(threads, thread.id)),
    });
    if (error) return exitCodeOf(error.code);
    return isUnproven(checks) ? EXIT.unproven : EXIT.done;
  });
}

async function follow(
  { place, flags, presence }: Start,
  run: Pick<Following, 'threads' | 'thread' | 'start'>,
): Promise<RunFinished> {
  if (presence === 'screen') {
    const { followOnScreen } = await import('../tui/one-shot.js');
    return followOnScreen({ ...run, report: withSettingsWarnings(() => undefined, place) });
  }
  const reporter = flags.json ? jsonReporter : flags.print ? answerReporter : progressReporter;
  const report = withSettingsWarnings(reporter(), place);
  if (presence === 'none') return followRun({ ...run, report });
  const { answerQuestions } = await import('../tui/ask-once.js');
  const attend = (stop: () => void) => answerQuestions(run.threads, run.thread.id, stop);
  return followRun({ ...run, report, attend });
}

function settingsChanges({ root }: Place): () => string[] {
  return watchSettings([tenonHome(), join(root, '.tenon')]);
}

function withSettingsWarnings(report: Reporter, place: Place): Reporter {
  const changes = settingsChanges(place);
  return (event) => {
    report(event);
    if (event.type === 'tool.finished') for (const line of changes()) stderr.line(line, 'yellow');
  };
}

function runChoices({ loaded: { settings }, flags, presence }: Start): RunChoices {
  const { effort, maxSteps, maxCost } = settings;
  const chosen = { model: !!flags.model, effort: !!flags.effort, maxSteps: !!flags.maxSteps };
  const model = usualModel(settings, flags);
  const attended = presence !== 'none';
  return { model, effort, maxSteps, maxCost, chosen, checks: flags.checks, attended };
}

/** An agent in files may name its own model or need none, so then its lack shows only when it is used. */
function usualModel({ model, contextWindow }: Settings, flags: TaskFlags): Model {
  try {
    return resolveModel(model, { contextWindow });
  } catch (error) {
    if (flags.model || BUILT_IN_NAMES.includes(flags.agent || 'agent')) throw error;
    return {
      id: 'none',
      contextWindow: async () => 128_000,
      generate: () => Promise.reject(error),
    };
  }
}

async function goOn(threads: Threads, threadId: string): Promise<string> {
  const runId = await threads.resume(threadId);
  if (runId) return runId;
  const fix = 'Add a message, as in: tenon --continue "now add tests"';
  throw new TenonError('usage', `This thread's last run completed, so none can resume. ${fix}`);
}
