import { join } from 'node:path';
import type { AgentName } from '../../coder/modes.js';
import { isUnproven } from '../../core/checks.js';
import { TenonError } from '../../core/errors.js';
import type { Threads } from '../../core/threads.js';
import { resolveModel } from '../../models/resolve-model.js';
import type { RunChoices } from '../../threads/local-threads.js';
import { type ProjectOptions, tenonHome } from '../../threads/open-project.js';
import type { Place } from '../../workspace/paths.js';
import { chooseThread, type ThreadChoice } from '../choose-thread.js';
import { EXIT, exitCodeOf } from '../exit-code.js';
import { followRun } from '../follow-run.js';
import { findPlace, withThreads } from '../open-threads.js';
import { progressReporter } from '../output/progress.js';
import { answerReporter, jsonReporter, type Reporter } from '../output/reporters.js';
import { stderr } from '../output/terminal.js';
import { readPipedInput } from '../piped-input.js';
import { saveGrant } from '../settings/grants.js';
import { loadSettings } from '../settings/load-settings.js';
import { resumedSettings, settingsToKeep } from '../settings/resumed-settings.js';
import type { Settings } from '../settings/settings.js';
import { watchSettings } from '../settings/settings-changes.js';

export interface TaskFlags extends Omit<Settings, 'checks'>, ThreadChoice {
  allowHost?: string[];
  /** False with `--no-checks`. */
  checks: boolean;
  print?: boolean;
  json?: boolean;
  agent?: AgentName;
  trust?: boolean;
  cwd?: string;
}

const NO_TASK = 'Give Tenon a task, as in: tenon "the tests fail; fix them". See tenon --help.';

/** Typed alone, these are meant as commands. As a task, `revert` could do real harm. */
const COMMAND_LIKE =
  /^(help|version|thread|list|resume|revert|setup|init|doctor|login|logout|config|update|mcp)$/;

/** `tenon "task"`. Without a task it resumes the chosen thread's last run. */
export async function runTask(words: readonly string[], flags: TaskFlags): Promise<number> {
  const place = findPlace(flags.cwd);
  const typed = words.join(' ').trim();
  const hasThread = flags.session !== undefined || flags.continue === true;
  if (!hasThread && COMMAND_LIKE.test(typed)) {
    const fix = 'See tenon --help, or say more if that is the task.';
    throw new TenonError('usage', `Tenon has no command "${typed}". ${fix}`);
  }
  const settings = await loadSettings({
    home: tenonHome(),
    root: place.root,
    flags: settingsIn(flags),
    trust: flags.trust ?? false,
    attended: isAttended(flags),
  });

  const piped = await readPipedInput(!typed && !hasThread && !flags.trust);
  const task = [typed, piped.trimEnd()].filter(Boolean).join('\n\n');
  if (task) return run(place, flags, settings, task);
  if (hasThread) return run(place, flags, await settingsForResume(place, flags, settings), '');
  if (!flags.trust) throw new TenonError('usage', NO_TASK);
  stderr.line(`The settings of ${place.root} are trusted, until they change.`);
  return EXIT.done;
}

function settingsIn({ allowHost: hosts, checks: _checks, ...flags }: TaskFlags): Settings {
  return { ...flags, hosts };
}

function isAttended({ print, json }: TaskFlags): boolean {
  return !print && !json && stderr.isInteractive;
}

function settingsForResume(place: Place, flags: TaskFlags, current: Settings): Promise<Settings> {
  return withThreads({ project: place }, async (threads) => {
    const { id } = await chooseThread(threads, place, flags, '');
    return resumedSettings(await threads.read(id), current, settingsIn(flags), flags.agent);
  });
}

function run(place: Place, flags: TaskFlags, settings: Settings, task: string): Promise<number> {
  const reporter = flags.json ? jsonReporter : flags.print ? answerReporter : progressReporter;
  const kept = settingsToKeep(settingsIn(flags));
  const message = { content: task, agent: flags.agent ?? 'agent', settings: kept };
  const runs = runChoices(settings, flags);
  return withThreads({ project: projectOptions(place, settings), runs }, async (threads) => {
    const thread = await chooseThread(threads, place, flags, task);
    const start = (): Promise<string> =>
      task ? threads.send(thread.id, message) : resume(threads, thread.id);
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
  const { effort, maxSteps, maxCost, contextWindow } = settings;
  const model = resolveModel(settings.model, { contextWindow });
  return { model, effort, maxSteps, maxCost, checks: flags.checks, attended: isAttended(flags) };
}

function projectOptions({ root, cwd }: Place, settings: Settings): ProjectOptions {
  const { permissions, allow, deny, hosts, passEnv, checks, codeRunner } = settings;
  const save: ProjectOptions['saveGrant'] = (grant) => saveGrant(tenonHome(), root, grant);
  return { cwd, permissions, allow, deny, hosts, passEnv, checks, codeRunner, saveGrant: save };
}

async function resume(threads: Threads, threadId: string): Promise<string> {
  const runId = await threads.resume(threadId);
  if (runId) return runId;
  const fix = 'Add a message, as in: tenon --continue "now add tests"';
  throw new TenonError('usage', `This thread's last run completed, so none can resume. ${fix}`);
}
