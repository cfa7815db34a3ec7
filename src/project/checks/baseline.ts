// Runs a check on the project as it was before the change.
import type { CheckRun } from './check-runner.js';
import { hasPassed, isEmpty, testsThat } from './compare.js';
import { PASSED, type PreparedCheck } from './prepare-check.js';
import type { Variants } from './variants.js';

/** Two runs to compare: the new tests on the new code, and the old tests on the old code. */
export interface ChangedTests {
  variants: Variants;
  now: CheckRun;
  before: CheckRun;
  only?: PreparedCheck['only'];
}

/**
 * Returns `undefined` if there is no baseline that can be compared with `now`. `only` limits the
 * run to some test files.
 */
export async function runBaseline(
  { variants, runOn }: PreparedCheck,
  now: CheckRun,
  only?: PreparedCheck['only'],
): Promise<CheckRun | undefined> {
  const before = variants && (await runOn(variants.before, only?.before));
  if (!before || works(before) || !works(now)) return before;
  // The old code passes nothing. Either the change fixed that, or nothing works in the overlay or
  // copy where variants run. Running the current code there tells which.
  const control = await runOn(new Map(), only?.now);
  return control && works(control) ? before : undefined;
}

/** Returns `undefined` unless something suggests that the set of tests has changed. */
export async function runChangedTests(
  check: PreparedCheck,
  whole: CheckRun,
): Promise<ChangedTests | undefined> {
  const { variants, oldConfig, changedTests } = check;
  const { tests } = whole;
  const skipsAll = tests.length > 0 ? tests.every((it) => it.status === 'skipped') : isEmpty(whole);
  if (!variants || (changedTests.length === 0 && !oldConfig && !skipsAll)) return undefined;
  // After a failure the full baseline is already cached, so running only some files saves nothing.
  let only = hasPassed(whole) && !oldConfig && !skipsAll ? check.only : undefined;
  let now = only && (only.now.length > 0 ? await check.run(only.now) : PASSED);
  if (now?.exitCode !== 0) {
    [now, only] = [whole === PASSED ? await check.run() : whole, undefined];
  }
  const before = only?.before.length === 0 ? PASSED : await runBaseline(check, now, only);
  return before && { variants, now, before, only };
}

function works(run: CheckRun): boolean {
  return hasPassed(run) || testsThat('passed', run).length > 0;
}
