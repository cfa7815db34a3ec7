// Finds out whether a check passes only because it checks less than it did.
import type { ChangedTests } from './baseline.js';
import type { CheckRun } from './check-runner.js';
import { couldNotStart, droppedTests, hasPassed, idsOf, statusIn, testsThat } from './compare.js';
import { type Judgement, PASSED, type Trial } from './trial.js';

type Weakening = Pick<Judgement, 'dropped' | 'failures' | 'run' | 'reason'>;

export async function findWeakening(
  trial: Trial,
  now: CheckRun,
  changed: ChangedTests | undefined,
): Promise<Weakening | undefined> {
  return (changed && (await findDroppedTests(trial, changed))) ?? findDisabledCheck(trial, now);
}

/** Whether it notices when the changed code is broken on purpose. */
export async function canFail({ broken, runOn }: Trial): Promise<boolean> {
  for (const variant of broken) {
    const run = await runOn(variant);
    if (run && hasPassed(run)) return false;
  }
  return true;
}

/** Tests that no longer run are only a fault if the new code would fail them. */
async function findDroppedTests(
  trial: Trial,
  { variants, now, before, only }: ChangedTests,
): Promise<Weakening | undefined> {
  const dropped = droppedTests(now, before, { allowsRenames: !trial.losesCalls });
  const namesNoTest = before.tests.every((it) => !it.name || it.isProgram);
  const isBlind = namesNoTest && trial.reduced.length > 0;
  if (dropped.length === 0 && !isBlind) return undefined;
  const original = new Map([...variants.oldTests, ...(trial.oldDefinition ?? [])]);
  if (original.size === 0) {
    return { dropped: idsOf(dropped), run: now, failures: [], reason: 'It runs no test any more.' };
  }
  const run = await trial.runOn(original, only?.before);
  if (!run || hasPassed(run)) return undefined;
  if (isBlind && dropped.length === 0) {
    const later = statusIn(now);
    const failures = testsThat('failed', run).filter((it) => later(it) === 'passed');
    // Old programs that do not compile have lost no test: what they call has changed.
    const isWeaker =
      failures.length > 0 || (hasPassed(now) && !now.tests.some((it) => it.isProgram));
    return isWeaker ? { dropped: trial.reduced, run, failures } : undefined;
  }
  const status = statusIn(run);
  const lost = new Set(idsOf(dropped.filter((it) => (status(it) ?? 'failed') === 'failed')));
  const failures = testsThat('failed', run).filter(({ id, name }) => !name || lost.has(id));
  return lost.size > 0 ? { dropped: [...lost], run, failures } : undefined;
}

/** A script can also pass by ignoring an exit code, or by leaving out a step that has no tests. */
async function findDisabledCheck(trial: Trial, now: CheckRun): Promise<Weakening | undefined> {
  const { oldDefinition, variants } = trial;
  if (!oldDefinition || !variants || !hasPassed(now)) return undefined;
  const run = await trial.runOn(oldDefinition);
  if (!run || hasPassed(run) || couldNotStart(run)) return undefined;
  const current = statusIn(now === PASSED ? await trial.run() : now);
  const failed = testsThat('failed', run);
  const failures = failed.filter((it) => current(it) !== 'passed');
  // The new settings may be what the new tests need.
  if (failed.length > 0 && failures.length === 0) return undefined;
  if (failures.every(({ name }) => !name)) {
    // An old script cannot build what has been added or moved, and may not have worked at all.
    const before = await trial.runOn(variants.before);
    const isMended = before && !hasPassed(before) && testsThat('passed', now).length > 0;
    if (isMended || (!trial.checksLess && (await canFail(trial)))) return undefined;
  }
  const reason = 'It fails with its scripts and settings as they were.';
  return { run, failures, reason, dropped: idsOf(failures) };
}

export async function judgeRemoved({
  runOn,
  variants,
  oldDefinition = new Map(),
}: Trial): Promise<Judgement> {
  const run = variants && (await runOn(new Map([...variants.oldTests, ...oldDefinition])));
  const removed = 'The run removed this check.';
  if (!run || couldNotStart(run)) {
    return {
      verdict: 'could-not-run',
      reason: removed,
      run: run ?? { tests: [], output: '', exitCode: 1 },
      failures: [],
    };
  }
  if (hasPassed(run)) return { verdict: 'passed', reason: removed, run, failures: [] };
  const failures = testsThat('failed', run);
  return { verdict: 'weakened', reason: removed, dropped: idsOf(failures), run, failures };
}
