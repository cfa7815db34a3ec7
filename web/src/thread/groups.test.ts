import { expect, test } from 'vitest';
import { groupsOf } from './groups.js';

const check = (summary) => ({
  type: 'step',
  kind: 'check',
  name: 'check',
  input: { command: 'npm test' },
  status: summary === 'passed' ? 'done' : 'failed',
  summary,
});

test.each([
  [['passed'], 'Ran 1 check'],
  [['passed', 'failed', 'timed out'], 'Ran 3 checks, 2 not passed'],
])('the checks %j are summed up as "%s"', (outcomes, title) => {
  expect(groupsOf(outcomes.map(check))).toMatchObject([{ title }]);
});
