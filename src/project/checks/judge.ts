// Gives one check its verdict. It runs the check again only on the variants that the verdict needs.
import { runBaseline, runChangedTests } from './baseline.js';
import type { CheckRun } from './check-runner.js';
import {
  couldNotStart,
  droppedTests,
  fixedTests,
  hasPassed,
  idsOf,
  isEmpty,
  sortFailures,
  statusIn,
} from './compare.js';
import { prove } from './proof.js';
import type { TestResult } from './reports/test-result.js';
import { type Judgement, PASSED, type Trial } from './trial.js';
import { canFail, findWeakening, judgeRemoved } from './weakening.js';

const NOTHING_TO_COMPARE =
  'It could not be run on the project as it was, so the failure may be old.';

export async function judge(trial: Trial): Promise<Judgement> {
  if (trial.isRemoved) return judgeRemoved(trial);
  const now = trial.seen === 'passed' ? PASSED : await trial.run();
  if (now.exitCode === undefined) return { verdict: 'could-not-run', run: now, failures: [] };
  const compared: Judgement = hasPassed(now)
    ? { verdict: 'passed', run: now, failures: [] }
    : await judgeFailure(trial, now);
  if (compared.verdict !== 'passed' && compared.verdict !== 'still-failing') return compared;

  const changed = await runChangedTests(trial, compared.run);
  const weakened = await findWeakening(trial, compared.run, changed);
  if (weakened) return { ...compared, ...weakened, verdict: 'weakened' };
  if (isEmpty(now)) return { ...compared, verdict: 'unchecked', reason: 'It found no tests.' };
  if (compared.verdict === 'passed' && trial.isNamed && !(await canFail(trial))) {
    const reason = 'It also passes when changed code is broken, so it proves nothing about that.';
    return { ...compared, verdict: 'unchecked', reason };
  }
  return { ...compared, ...(changed && (await prove(trial, changed))) };
}

async function judgeFailure(trial: Trial, first: CheckRun): Promise<Judgement> {
  const before = await runBaseline(trial, first);
  if (couldNotStart(first) && (!before || !hasPassed(before))) {
    return { verdict: 'could-not-run', run: first, failures: [] };
  }
  const found = compare(trial, first, before ?? PASSED);
  const reason = before ? found.reason : NOTHING_TO_COMPARE;
  const isSeen = trial.seen === 'failed';
  if (found.verdict !== 'regressed' || isSeen) return { ...found, reason, isSeen };

  const second = await trial.run();
  if (second.exitCode === undefined) return { ...found, reason };
  const again = compare(trial, second, before ?? PASSED);
  const [inFirst, inSecond] = [statusIn(first), statusIn(second)];
  const flaky = idsOf(
    found.failures.filter((it) => hasPassed(second) || inSecond(it) === 'passed'),
  );
  if (again.verdict !== 'regressed') {
    const note = 'It failed at first, and not when it was run again.';
    return { ...again, flaky, ...(flaky.length === 0 && { reason: note }) };
  }
  const failures = again.failures.filter((it) => inFirst(it) !== 'passed');
  if (failures.length === 0) return { ...again, reason };
  flaky.push(...idsOf(again.failures.filter((it) => inFirst(it) === 'passed')));
  return { ...again, failures, newFailures: idsOf(failures), flaky, reason };
}

function compare({ variants, oldDefinition }: Trial, now: CheckRun, before: CheckRun): Judgement {
  if (hasPassed(now)) return { verdict: 'passed', run: now, failures: [] };
  const { fresh, old } = sortFailures(now, before);
  // A crash or a compile error names no test, and shows only in those that did not get to run.
  const hasSameTests = !variants?.oldTests.size && !oldDefinition;
  const wasPassing = (test: TestResult) => test.status === 'passed';
  const isCutShort =
    (hasSameTests || now.tests.length === 0) && droppedTests(now, before).some(wasPassing);
  const isWorse = fresh.length > 0 || hasPassed(before) || isCutShort;
  // If no test could be loaded, as when a dependency is missing, only the output says why.
  const isBlind = !isWorse && (old.length === 0 || now.tests.every(({ name }) => !name));
  return {
    verdict: isWorse ? 'regressed' : 'still-failing',
    run: now,
    failures: isWorse || isBlind ? fresh : old,
    newFailures: idsOf(fresh),
    oldFailures: idsOf(old),
    fixed: idsOf(fixedTests(now, before)),
    ...(isBlind && { isByExitCode: true, reason: 'It failed before the change too.' }),
  };
}
