import { expect, test } from 'vitest';
import { reportOf } from './check-report.js';

const PLAN = { checks: [], changedTests: ['a.test.js'], changedCommands: [] };
const passed = (lists) => ({ outcome: 'passed', findings: { verdict: 'passed', ...lists } });
const namesNoTests = passed({ passEitherWay: ['a.test.js'] });

test('a type check beside the tests does not say that they pass without the change', () => {
  const report = reportOf(PLAN, [passed({ proven: ['adds'] }), namesNoTests]);
  expect([report.proven, report.passEitherWay]).toEqual([['adds'], undefined]);
});

test('the only check may say so of a whole file', () => {
  expect(reportOf(PLAN, [namesNoTests]).passEitherWay).toEqual(['a.test.js']);
});
