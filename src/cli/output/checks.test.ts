import { expect, test } from 'vitest';
import { unchecked, WHY_NONE } from '../../core/checks.js';
import { isPlainPass } from './checks.js';

const passed = { status: 'passed', verdict: 'passed' };

test.each([
  [passed, true],
  [unchecked(WHY_NONE.prose), true],
  [unchecked(WHY_NONE.off), true],
  [{ ...passed, reason: 'The run removed this check.' }, false],
  [unchecked('It found no tests.'), false],
  [unchecked('The user skipped them.'), false],
  [unchecked(WHY_NONE.unlisted), false],
  [unchecked(undefined), false],
])('a quiet run leaves out %j: %s', (report, isLeftOut) => {
  expect(isPlainPass(report)).toBe(isLeftOut);
});
