import { expect, test } from 'vitest';
import { groupsOf } from './groups.js';

const callOf =
  (toolKind, kind = 'tool') =>
  (status, rest = {}) => ({
    type: 'step',
    kind,
    toolKind,
    subject: 'a.js',
    locations: [],
    status,
    ...rest,
  });
const [check, command, edit] = [callOf('execute', 'check'), callOf('execute'), callOf('edit')];

test.each([
  ['Ran 1 check', [check('done', { exitCode: 0 })]],
  [
    'Ran 3 checks, 2 not passed',
    [check('done'), check('failed', { exitCode: 1 }), check('failed', { exitCode: null })],
  ],
  ['1 check denied', [check('denied')]],
  [
    'Ran 2 commands, 1 failed, 1 denied',
    [command('done'), command('denied'), command('failed', { exitCode: 2 })],
  ],
  ['2 commands denied, 1 not run', [command('denied'), command('not-run'), command('denied')]],
  ['Edited 1 file, 1 failed', [edit('done'), edit('failed'), edit('done')]],
  ['1 edit not run', [edit('not-run')]],
])('calls are summed up as "%s"', (title, calls) => {
  expect(groupsOf(calls)).toMatchObject([{ title }]);
});
