import { onAbort } from '../core/abort.js';
import type { ApprovalAnswer, ApprovalRequest } from '../core/approval.js';
import { asData } from '../core/as-data.js';
import {
  type Check,
  type CheckPlan,
  type CheckResult,
  type ChecksReport,
  hasFailed,
  WHY_NONE,
} from '../core/checks.js';
import { clipMiddle } from '../core/clip.js';
import { newId } from '../core/ids.js';
import { textOf } from '../core/messages.js';
import type { Project } from '../core/project.js';
import type { Run } from '../core/run.js';
import type { ToolResult } from '../core/tool-result.js';
import { callProject } from './call-project.js';

const MAX_OUTPUT = 6_000;

const ADVICE =
  'Fix what your work broke or left undone, without weakening a test or a check. Leave alone a ' +
  'failure that is unrelated to the task, and say so.';

interface Ran extends CheckResult {
  /** The gate's few words on a denial. */
  refusal?: string;
  /** What the user typed in place of allowing it. */
  instead?: string;
}

/** How one round of checks went. */
export interface Verdict {
  report: ChecksReport;
  /** For the model, when there is something that it should mend. */
  problems?: string;
  failed: Check[];
  /** Of the files as the checks found them. */
  fingerprint?: string;
  /** Of the files as the checks left them, since they may write some. */
  left?: string;
}

/** Runs the checks that the run's changes call for, and those that failed the last time. */
export async function checkOnce(
  project: Project,
  owed: readonly Check[],
  run: Run,
): Promise<Verdict> {
  const plan = await project.checks(run.runIds);
  const checks = [...plan.checks, ...stillOwed(plan, owed)];
  const ran = await runChecks(project, { ...plan, checks }, run);
  const failed = checks.filter((_check, n) => ran[n]?.outcome !== 'passed');
  return {
    report: reportOf(plan, ran),
    problems: newsForModel(ran),
    failed,
    fingerprint: plan.fingerprint,
  };
}

export async function fingerprintOf(project: Project, run: Run): Promise<string | undefined> {
  return (await project.checks(run.runIds)).fingerprint;
}

/** Deleting a test or a script is no way to be rid of a check that failed. Reverting the change is. */
function stillOwed({ checks, reason }: CheckPlan, failed: readonly Check[]): Check[] {
  if (reason === WHY_NONE.unchanged || reason === WHY_NONE.prose) return [];
  const isPlanned = ({ command, folder }: Check): boolean =>
    checks.some((it) => it.command === command && it.folder === folder);
  return failed.filter((it) => !isPlanned(it)).map((it) => ({ ...it, hasPassed: false }));
}

async function runChecks(project: Project, plan: CheckPlan, run: Run): Promise<Ran[]> {
  const ran: Ran[] = [];
  // An earlier check, such as `lint --fix`, may have changed the files on which this one passed.
  const isCurrent = async (): Promise<boolean> =>
    ran.every(({ output }) => output === undefined) ||
    (await fingerprintOf(project, run)) === plan.fingerprint;
  for (const check of plan.checks) {
    const { command, folder } = check;
    const hasPassed = check.hasPassed && (await isCurrent());
    if (hasPassed) ran.push({ command, folder, outcome: 'passed', exitCode: 0 });
    else if (ran.some(isSkipped)) ran.push({ command, folder, outcome: 'skipped' });
    else ran.push(await runCheck(project, check, run));
  }
  return ran;
}

async function runCheck(project: Project, check: Check, run: Run): Promise<Ran> {
  const { command, folder, cwd, timeoutSeconds, unsandboxed } = check;
  const callId = `check_${newId()}`;
  await run.record({ type: 'check.started', callId, command, folder });

  const controller = new AbortController();
  const { signal } = controller;
  const stopListening = onAbort(run.signal, () => controller.abort(run.signal.reason));
  run.whenSkipped(callId, signal).then(
    () => controller.abort(),
    () => undefined,
  );
  let instead: string | undefined;
  const approve = async (request: ApprovalRequest): Promise<ApprovalAnswer> => {
    const answer = await run.approve(callId, request);
    if (answer.decision === 'deny') instead = answer.reason;
    return answer;
  };
  try {
    const input = { command, cwd, timeout_s: timeoutSeconds, unsandboxed };
    const onOutput = (text: string) => run.emit({ type: 'output.delta', callId, text });
    const call = { id: callId, name: 'run_command', input, isCheck: true };
    const result = await callProject(project, run, call, { signal, approve, onOutput });
    run.signal.throwIfAborted();
    const output = clipMiddle(textOf(result.content), MAX_OUTPUT);
    const ran = { command, folder, ...outcomeOf(result, signal.aborted), output };
    await run.record({ type: 'check.finished', callId, ...ran });
    return ran.outcome === 'denied' ? { ...ran, refusal: result.display?.summary, instead } : ran;
  } finally {
    stopListening();
    controller.abort();
  }
}

function outcomeOf(
  { display }: ToolResult,
  wasSkipped: boolean,
): Pick<CheckResult, 'outcome' | 'exitCode'> {
  const exitCode = display?.exitCode;
  if (typeof exitCode === 'number') {
    return { outcome: exitCode === 0 ? 'passed' : 'failed', exitCode };
  }
  if (wasSkipped) return { outcome: 'skipped' };
  const outcome = display?.outcome;
  return { outcome: outcome === 'timed-out' || outcome === 'denied' ? outcome : 'failed' };
}

function isSkipped({ outcome }: CheckResult): boolean {
  return outcome === 'skipped';
}

function reportOf(plan: CheckPlan, ran: readonly Ran[]): ChecksReport {
  const { changedTests, changedCommands } = plan;
  return {
    ...verdictOf(plan, ran),
    commands: ran.map(({ output, refusal: _refusal, instead: _instead, ...result }) =>
      hasFailed(result) ? { ...result, output } : result,
    ),
    ...(changedTests.length > 0 && { changedTests }),
    ...(changedCommands.length > 0 && { changedCommands }),
  };
}

function verdictOf(plan: CheckPlan, ran: readonly Ran[]): Pick<ChecksReport, 'status' | 'reason'> {
  const notRun = (reason: string | undefined) => ({ status: 'not-run', reason }) as const;
  const denied = ran.find(({ outcome }) => outcome === 'denied');
  if (ran.some(hasFailed)) return { status: 'failed' };
  if (denied) return notRun(`A check was not allowed to run (${denied.refusal}).`);
  if (ran.some(isSkipped)) return notRun('The user skipped them.');
  return ran.length > 0 ? { status: 'passed' } : notRun(plan.reason);
}

/** Nothing after a skip: whoever pressed the key wants the run to end. */
function newsForModel(ran: readonly Ran[]): string | undefined {
  const news = ran.flatMap((each) => describeProblem(each) ?? []);
  if (news.length === 0 || ran.some(isSkipped)) return undefined;
  return [
    "Tenon runs the project's checks after your last change.",
    ...news,
    `${ran.some(hasFailed) ? ADVICE : 'Act on that.'} Then give your whole answer again.`,
  ].join('\n\n');
}

function describeProblem(ran: Ran): string | undefined {
  const { command, folder, outcome, output = '', instead } = ran;
  const check = `\`${command}\`${folder === '.' ? '' : ` in ${folder}`}`;
  if (instead) return `The user declined ${check}, and said: ${instead}`;
  if (!hasFailed(ran)) return undefined;
  const what = outcome === 'failed' ? 'failed' : 'timed out';
  return `${check} ${what}. Its output ${asData(output)}`;
}
