// Runs a check on the project as it was.
import type { CheckRun } from './check-runner.js';
import { hasPassed, isEmpty, testsThat } from './compare.js';
import { PASSED, type Trial } from './trial.js';
import type { Variants } from './variants.js';

/** The changed tests as they are and as they were, each on its own code. */
export interface ChangedTests {
  variants: Variants;
  now: CheckRun;
  before: CheckRun;
  only?: Trial['only'];
}

/** Nothing, if it cannot be compared with `now`. `only` are the test files to run. */
export async function runBaseline(
  { variants, runOn }: Trial,
  now: CheckRun,
  only?: Trial['only'],
): Promise<CheckRun | undefined> {
  const before = variants && (await runOn(variants.before, only?.before));
  if (!before || works(before) || !works(now)) return before;
  // Either the change has mended it, or nothing works in the place where old code runs.
  const control = await runOn(new Map(), only?.now);
  return control && works(control) ? before : undefined;
}

/** Nothing, unless there is a sign that other tests run now than before. */
export async function runChangedTests(
  trial: Trial,
  whole: CheckRun,
): Promise<ChangedTests | undefined> {
  const { variants, oldDefinition, changedTests } = trial;
  const { tests } = whole;
  const skipsAll = tests.length > 0 ? tests.every((it) => it.status === 'skipped') : isEmpty(whole);
  if (!variants || (changedTests.length === 0 && !oldDefinition && !skipsAll)) return undefined;
  // After a failure, the whole baseline is at hand.
  let only = hasPassed(whole) && !oldDefinition && !skipsAll ? trial.only : undefined;
  let now = only && (only.now.length > 0 ? await trial.run(only.now) : PASSED);
  if (now?.exitCode !== 0) {
    [now, only] = [whole === PASSED ? await trial.run() : whole, undefined];
  }
  const before = only?.before.length === 0 ? PASSED : await runBaseline(trial, now, only);
  return before && { variants, now, before, only };
}

function works(run: CheckRun): boolean {
  return hasPassed(run) || testsThat('passed', run).length > 0;
}
