import { type ChecksReport, checksError, isUnproven, unchecked, WHY_NONE } from '../core/checks.js';
import { ROOT_PATH } from '../core/paths.js';
import type { Processor } from '../core/processor.js';
import type { Project } from '../core/project.js';
import { perRun, type Run } from '../core/run.js';
import { CLOSING, OPENING } from './check-feedback.js';
import { checkOnce, type Round, standingVerdict } from './run-checks.js';

const NAME = 'checked-finish';

/** How many times a failure goes back to the model. */
const MAX_RETURNS = 3;

/** What went back to the model, and how many calls it had made by then. */
type Setback = Round & { calls: number };

/** When the model wants to stop after changing files, runs the project's checks. */
export function checkedFinish(project: Project): Processor {
  const setbacksOf = perRun((): Setback[] => []);
  return {
    name: NAME,
    async beforeFinish(_answer, run) {
      if (run.isReadOnly) return concludeQuestion(project, run);
      const setbacks = setbacksOf(run);
      const last = setbacks.at(-1);
      const calls = run.conversation.callIds.size;
      // Any call may have mended something that is no file of the project, such as a dependency.
      if (last?.calls === calls) return conclude(last.report, run);

      const round = await checkOnce(project, run);
      const { report, problems, remarks = [], found } = round;
      await conclude(report, run);
      const isUnchanged = found !== undefined && found === last?.report.fingerprint;
      const isNew = (remark: string) => !setbacks.some((it) => it.remarks?.includes(remark));
      const news = [...(problems ? [problems] : []), ...remarks.filter(isNew)];
      if (news.length === 0 || isUnchanged || setbacks.length === MAX_RETURNS) return;
      setbacks.push({ ...round, calls });
      return { continue: [OPENING, ...news, CLOSING].join('\n\n'), keepsAnswer: true };
    },
  };
}

/** A step that can change nothing leaves the outcome of another agent's checks standing. */
async function concludeQuestion(project: Project, run: Run): Promise<void> {
  if (run.path !== ROOT_PATH) return;
  await conclude((await standingVerdict(project, run)) ?? unchecked(WHY_NONE.unchanged), run);
}

/** Takes the place of the checked finish, to say why there is none. */
export function skippedChecks(reason: string): Processor {
  return {
    name: NAME,
    async beforeFinish(_answer, run) {
      if (run.path === ROOT_PATH || !run.isReadOnly) await conclude(unchecked(reason), run);
    },
  };
}

/** Ends the work of code, which no failure can go back to, with the checks that its changes call for. */
export async function checkAfterCode(project: Project, run: Run, checks: boolean): Promise<void> {
  if (run.isReadOnly) return;
  await conclude(checks ? (await checkOnce(project, run)).report : unchecked(WHY_NONE.off), run);
  assertProven(run);
}

/** As a step, an agent whose checks did not pass has failed, so that no later step builds on it. */
export function assertProven({ path, checks }: Run): void {
  // An earlier run's verdict must not stop the steps that are there to mend it.
  if (path !== ROOT_PATH && checks && isUnproven(checks) && !checks.isCarriedOver)
    throw checksError();
}

function conclude(checks: ChecksReport, run: Run): Promise<void> {
  return run.record({ type: 'checks.concluded', checks });
}
