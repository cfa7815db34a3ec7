import { expect, test } from 'vitest';
import { openHosted } from '../../../test/support/hosting.js';
import { lastJobIn } from '../../../test/support/jobs.js';
import { call } from '../../../test/support/runs.js';

test('a REPL works in a hosted thread, and what it writes is pushed', async (context) => {
  const typing = (input) => (request) => call('job', { id: lastJobIn(request), input });
  const { remote, ...thread } = await openHosted(context, [
    call('run_command', { command: 'node', tty: true }),
    typing('6 * 7'),
    typing("fs.writeFileSync('b.txt', 'typed')"),
    'Done.',
  ]);
  expect(await thread.run()).toMatchObject({ status: 'completed' });
  expect(thread.results()[1]).toMatch(/^> 6 \* 7\n42\n>\nJob \d+ is waiting for input.$/);
  expect(remote.git('show', `${await thread.branch()}:b.txt`)).toBe('typed');
});
