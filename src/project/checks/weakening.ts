// Finds out whether a check passes only because it checks less than before.
import type { ChangedTests } from './baseline.js';
import type { CheckRun } from './check-runner.js';
import { couldNotStart, droppedTests, hasPassed, idsOf, statusIn, testsThat } from './compare.js';
import { type Evaluation, PASSED, type PreparedCheck } from './prepare-check.js';

type Weakening = Pick<Evaluation, 'dropped' | 'failures' | 'run' | 'reason'>;

export async function findWeakening(
  check: PreparedCheck,
  now: CheckRun,
  changed: ChangedTests | undefined,
): Promise<Weakening | undefined> {
  if (check.isNew) return undefined;
  return (changed && (await findDroppedTests(check, changed))) ?? findDisabledCheck(check, now);
}

/** Whether the check fails when the changed code is broken on purpose. */
export async function canFail({ broken, runOn }: PreparedCheck): Promise<boolean> {
  for (const variant of broken) {
    const run = await runOn(variant);
    if (run && hasPassed(run)) return false;
  }
  return true;
}

/** Tests that no longer run weaken the check only if the new code would fail them. */
async function findDroppedTests(
  check: PreparedCheck,
  { variants, now, before, only }: ChangedTests,
): Promise<Weakening | undefined> {
  const dropped = droppedTests(now, before, { allowsRenames: !check.losesCalls });
  const namesNoTest = before.tests.every((it) => !it.name || it.isProgram);
  const mayHaveLostUnnamedTests = namesNoTest && check.reduced.length > 0;
  if (dropped.length === 0 && !mayHaveLostUnnamedTests) return undefined;
  const original = new Map([...variants.oldTests, ...(check.oldConfig ?? [])]);
  if (original.size === 0) {
    return { dropped: idsOf(dropped), run: now, failures: [], reason: 'It runs no test any more.' };
  }
  const run = await check.runOn(original, only?.before);
  if (!run || hasPassed(run)) return undefined;
  if (mayHaveLostUnnamedTests && dropped.length === 0) {
    const later = statusIn(now);
    const failures = testsThat('failed', run).filter((it) => later(it) === 'passed');
    // An old test program that no longer compiles is not a lost test: the API that it calls
    // changed.
    const isWeaker =
      failures.length > 0 || (hasPassed(now) && !now.tests.some((it) => it.isProgram));
    return isWeaker ? { dropped: check.reduced, run, failures } : undefined;
  }
  const status = statusIn(run);
  const lost = new Set(idsOf(dropped.filter((it) => (status(it) ?? 'failed') === 'failed')));
  const failures = testsThat('failed', run).filter(({ id, name }) => !name || lost.has(id));
  return lost.size > 0 ? { dropped: [...lost], run, failures } : undefined;
}

/**
 * Detects a script that passes by ignoring an exit code, or by dropping a command such as a linter.
 */
async function findDisabledCheck(
  check: PreparedCheck,
  now: CheckRun,
): Promise<Weakening | undefined> {
  const { oldConfig, variants } = check;
  if (!oldConfig || !variants || !hasPassed(now)) return undefined;
  const run = await check.runOn(oldConfig);
  if (!run || hasPassed(run) || couldNotStart(run)) return undefined;
  const current = statusIn(now === PASSED ? await check.run() : now);
  const failed = testsThat('failed', run);
  const failures = failed.filter((it) => current(it) !== 'passed');
  // The old settings fail only tests that pass now, so those tests may need the new settings.
  if (failed.length > 0 && failures.length === 0) return undefined;
  if (failures.every(({ name }) => !name)) {
    // The old script may fail because it cannot build new or moved files, or because it never
    // worked.
    const before = await check.runOn(variants.before);
    const isFixed = before && !hasPassed(before) && testsThat('passed', now).length > 0;
    if (isFixed || (!check.checksLess && (await canFail(check)))) return undefined;
  }
  const reason = 'It fails with its scripts and settings as they were.';
  return { run, failures, reason, dropped: idsOf(failures) };
}

export async function evaluateRemovedCheck({
  runOn,
  variants,
  oldConfig = new Map(),
}: PreparedCheck): Promise<Evaluation> {
  const run = variants && (await runOn(new Map([...variants.oldTests, ...oldConfig])));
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
