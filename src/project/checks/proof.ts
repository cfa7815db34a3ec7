// Runs the new tests on the old code, to see whether they show that the change works.
import type { TestLists } from '../../core/checks.js';
import { isSource } from '../toolchains/toolchains.js';
import type { ChangedTests } from './baseline.js';
import {
  couldNotStart,
  droppedTests,
  fixedTests,
  hasPassed,
  idsOf,
  sortProofs,
  testsThat,
} from './compare.js';
import type { Trial } from './trial.js';

export async function prove(
  { runOn, changedTests }: Trial,
  { variants, now, before, only }: ChangedTests,
): Promise<TestLists> {
  const files = changedTests.some(isSource) ? changedTests.filter(isSource) : changedTests;
  const fixed = idsOf(fixedTests(now, before));
  const removed = idsOf(droppedTests(now, before, { allowsRenames: false }));
  if (variants.oldCode.size === 0 || files.length === 0 || only?.now.length === 0)
    return { fixed, removed };
  const onOldCode = await runOn(variants.oldCode, only?.now);
  if (!onOldCode || couldNotStart(onOldCode)) return { fixed, removed };
  if (now.tests.length > 0) {
    // A runner that told of no test before has not shown which ones are new.
    if (!hasPassed(before) && before.tests.length === 0) return { fixed, removed };
    const { proven, passEitherWay } = sortProofs(now, before, onOldCode);
    // Tests that were only changed cannot be told from the others in a file that does not compile.
    const isUnloaded =
      testsThat('failed', onOldCode).some(({ name }) => !name) || onOldCode.tests.length === 0;
    const isByFile =
      proven.length === 0 && hasPassed(before) && !hasPassed(onOldCode) && isUnloaded;
    const idle = idsOf(passEitherWay);
    return {
      fixed: fixed.filter((id) => !idle.includes(id)),
      removed,
      proven: isByFile ? files : idsOf(proven),
      passEitherWay: idle,
    };
  }
  if (!hasPassed(now) || !hasPassed(before)) return {};
  return hasPassed(onOldCode) ? { passEitherWay: files } : { proven: files };
}
