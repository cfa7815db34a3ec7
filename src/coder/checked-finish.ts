import { type ChecksReport, checksError, isUnproven, WHY_NONE } from '../core/checks.js';
import { ROOT_PATH } from '../core/paths.js';
import type { Processor } from '../core/processor.js';
import type { Project } from '../core/project.js';
import { perRun, type Run } from '../core/run.js';
import { correctEmptyClaim } from './empty-claim.js';
import { checkOnce, fingerprintOf, type Verdict } from './run-checks.js';

const NAME = 'checked-finish';

/** How many times a failure goes back to the model. */
const MAX_RETURNS = 3;

/** What last went back to the model, with the files and the calls as they then were. */
type Setback = Verdict & { calls: number };

/** When the model wants to stop after changing files, runs the project's checks. */
export function checkedFinish(project: Project): Processor {
  const setbacksOf = perRun((): Setback[] => []);
  return {
    name: NAME,
    async beforeFinish(_answer, run) {
      if (run.isReadOnly) return;
      const setbacks = setbacksOf(run);
      const last = setbacks.at(-1);
      const calls = run.conversation.callIds.size;
      // Any call may have mended something that is no file of the project, such as a dependency.
      if (last?.calls === calls) return conclude(last.report, run);

      const verdict = await checkOnce(project, last?.failed ?? [], run);
      const { report, problems, fingerprint: found } = verdict;
      await conclude(report, run);
      const correction = report.reason === WHY_NONE.unchanged && correctEmptyClaim(run);
      if (correction) return { continue: correction };
      const isUnchanged = found !== undefined && found === last?.left;
      if (!problems || isUnchanged || setbacks.length === MAX_RETURNS) return;
      setbacks.push({ ...verdict, left: await fingerprintOf(project, run), calls });
      return { continue: problems };
    },
  };
}

/** Takes the place of the checked finish, to say why there is none. */
export function skippedChecks(reason: string): Processor {
  return {
    name: NAME,
    async beforeFinish(_answer, run) {
      // A step that can change nothing leaves the outcome of another agent's checks standing.
      if (run.path === ROOT_PATH || !run.isReadOnly)
        await conclude({ status: 'not-run', reason }, run);
    },
  };
}

/** Ends the work of code, which no failure can go back to, with the checks that its changes call for. */
export async function checkAfterCode(project: Project, run: Run, checks: boolean): Promise<void> {
  if (run.isReadOnly) return;
  const off = { status: 'not-run', reason: WHY_NONE.off } as const;
  await conclude(checks ? (await checkOnce(project, [], run)).report : off, run);
  assertProven(run);
}

/** As a step, an agent whose checks did not pass has failed, so that no later step builds on it. */
export function assertProven({ path, checks }: Run): void {
  if (path !== ROOT_PATH && checks && isUnproven(checks)) throw checksError();
}

function conclude(checks: ChecksReport, run: Run): Promise<void> {
  return run.record({ type: 'checks.concluded', checks });
}
