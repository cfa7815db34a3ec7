import { join } from 'node:path';
import { isUnproven } from '../../core/checks.js';
import { BUILT_IN_NAMES } from '../../core/definitions.js';
import { TenonError } from '../../core/errors.js';
import type { Model } from '../../core/model.js';
import type { Threads } from '../../core/threads.js';
import { findProfile } from '../../extensions/library/profiles.js';
import { resolveModel } from '../../models/resolve-model.js';
import type { Loaded } from '../../settings/load-settings.js';
import { toProjectOptions } from '../../settings/project-settings.js';
import { mergeSettings, type Settings } from '../../settings/settings.js';
import { tenonHome } from '../../system/tenon-home.js';
import { openProject, type ProjectOptions } from '../../threads/open-project.js';
import type { RunChoices } from '../../threads/run-choices.js';
import type { Place } from '../../workspace/paths.js';
import { chooseThread, type ThreadChoice } from '../choose-thread.js';
import { cliSettings } from '../cli-settings.js';
import { EXIT, exitCodeOf } from '../exit-code.js';
import { followRun } from '../follow-run.js';
import { findPlace, withThreads } from '../open-threads.js';
import { progressReporter } from '../output/progress.js';
import { answerReporter, jsonReporter, type Reporter } from '../output/reporters.js';
import { stderr } from '../output/terminal.js';
import { readPipedInput } from '../piped-input.js';
import { resumedRun, settingsToKeep } from '../resumed-settings.js';
import { watchSettings } from '../settings-changes.js';

export interface TaskFlags extends Omit<Settings, 'checks'>, ThreadChoice {
  allowHost?: string[];
  /** False with `--no-checks`. */
  checks: boolean;
  print?: boolean;
  json?: boolean;
  agent?: string;
  trust?: boolean;
  cwd?: string;
}

const NO_TASK = 'Give Tenon a task, as in: tenon "the tests fail; fix them". See tenon --help.';

/** Typed alone, these are meant as commands. As a task, `revert` could do real harm. */
const COMMAND_LIKE =
  /^(help|version|thread|list|resume|revert|setup|init|doctor|login|logout|config|update|agent|skills)$/;

/** `tenon "task"`. Without a task it resumes the chosen thread's last run. */
export async function runTask(words: readonly string[], flags: TaskFlags): Promise<number> {
  const place = findPlace(flags.cwd);
  const typed = words.join(' ').trim();
  const hasThread = flags.session !== undefined || flags.continue === true;
  if (!hasThread && COMMAND_LIKE.test(typed)) {
    const fix = 'See tenon --help, or say more if that is the task.';
    throw new TenonError('usage', `Tenon has no command "${typed}". ${fix}`);
  }
  const options = { flags: settingsIn(flags), trust: flags.trust, attended: isAttended(flags) };
  const loaded = await cliSettings(place, options);
  const agent = flags.agent && (await agentNamed(flags.agent, toProjectOptions(place, loaded)));

  const piped = await readPipedInput(!typed && !hasThread && !flags.trust);
  const task = [typed, piped.trimEnd()].filter(Boolean).join('\n\n');
  if (task) return run(place, { ...flags, agent }, loaded, task);
  if (hasThread) return resume(place, { ...flags, agent }, loaded);
  if (!flags.trust) throw new TenonError('usage', NO_TASK);
  stderr.line(`The settings and code of ${place.root} are trusted, until they change.`);
  return EXIT.done;
}

function settingsIn({ allowHost: hosts, checks: _checks, ...flags }: TaskFlags): Settings {
  return { ...flags, hosts };
}

function isAttended({ print, json }: TaskFlags): boolean {
  return !print && !json && stderr.isInteractive;
}

/** Before any thread is made for it. */
async function agentNamed(typed: string, options: ProjectOptions): Promise<string> {
  if (BUILT_IN_NAMES.includes(typed)) return typed;
  const project = openProject(options);
  return findProfile(await project.definitions().finally(() => project.close()), typed).name;
}

async function resume(place: Place, flags: TaskFlags, loaded: Loaded): Promise<number> {
  const log = await withThreads({ project: place }, async (threads) =>
    threads.read((await chooseThread(threads, place, flags, '')).id),
  );
  const { agent, kept } = resumedRun(log, loaded.settings, settingsIn(flags), flags.agent);
  const settings = mergeSettings(loaded.settings, kept);
  return run(
    place,
    { ...flags, ...kept, checks: flags.checks, agent },
    { ...loaded, settings },
    '',
  );
}

function run(place: Place, flags: TaskFlags, loaded: Loaded, task: string): Promise<number> {
  const reporter = flags.json ? jsonReporter : flags.print ? answerReporter : progressReporter;
  const kept = settingsToKeep(settingsIn(flags));
  const message = { content: task, agent: flags.agent || 'agent', settings: kept };
  const runs = runChoices(loaded.settings, flags);
  return withThreads({ project: toProjectOptions(place, loaded), runs }, async (threads) => {
    const thread = await chooseThread(threads, place, flags, task);
    const start = (): Promise<string> =>
      task ? threads.send(thread.id, message) : goOn(threads, thread.id);
    const { attended } = runs;
    const { error, checks } = await followRun({
      threads,
      thread,
      start,
      attended,
      report: withSettingsWarnings(reporter(), place),
    });
    if (error) return exitCodeOf(error.code);
    return isUnproven(checks) ? EXIT.unproven : EXIT.done;
  });
}

function withSettingsWarnings(report: Reporter, { root }: Place): Reporter {
  const changes = watchSettings([tenonHome(), join(root, '.tenon')]);
  return (event) => {
    report(event);
    if (event.type === 'tool.finished') for (const line of changes()) stderr.line(line, 'yellow');
  };
}

function runChoices(settings: Settings, flags: TaskFlags): RunChoices {
  const { effort, maxSteps, maxCost } = settings;
  const chosen = { model: !!flags.model, effort: !!flags.effort, maxSteps: !!flags.maxSteps };
  const model = usualModel(settings, flags);
  const attended = isAttended(flags);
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
