import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeFolder } from '../../test/support/folders.js';
import { localProject } from './local-project.js';
import { problemWithRule } from './policy.js';

test.each([
  ['Bash(touch:*)', /Claude Code.*such as "touch"/],
  ['Read(.env)', /Claude Code/],
  ['“npm test”', /curly quotes/],
  ['touch, rm', /comma/],
  ['git push,npm publish', /comma/],
  ['rm -rf, git push', /comma/],
  ['npm test && npm run lint', /operator "&&"/],
  ['npm test > log', /operator ">"/],
  ['npm test"', /not closed/],
  [' ', /blank/],
  ['""', /blank/],
])('names what is wrong with the rule %j', (rule, problem) => {
  expect(problemWithRule(rule)).toMatch(problem);
});

test.each(['"npm test"', 'npm run test:*', './scripts/*', 'cut -d, -f1,2', `grep "a|b, it's"`])(
  'accepts the rule %j',
  (rule) => expect(problemWithRule(rule)).toBeUndefined(),
);

const folder = makeFolder({ file: '' });

test.each([
  [{ permissions: 'readonly' }, /"readonly".*read-only/],
  [{ allow: 'npm test' }, /allow must be a list/],
  [{ deny: [1] }, /deny must be a list/],
  [{ deny: ['touch, rm'] }, /deny: .*comma/],
  [{ cwd: join(folder, 'file') }, /not a folder/],
  [{ cwd: join(folder, 'gone') }, /not a folder/],
])('opens no project with bad options: %#', ({ cwd = folder, ...given }, message) => {
  const policy = { permissions: 'workspace', allow: [], deny: [], ...given };
  expect(() => localProject({ cwd, home: folder, policy, env: {} })).toThrow(
    expect.objectContaining({ code: 'usage', message: expect.stringMatching(message) }),
  );
});
