import { expect, test } from 'vitest';
import { coding, write } from '../../test/support/coding.js';
import { git, writeFiles } from '../../test/support/folders.js';
import { call, ofType, textIn } from '../../test/support/runs.js';
import { createCoder } from './coder.js';
import { createTeam } from './team.js';

const team = (scripts, options) =>
  coding(
    { planner: ['PLAN'], tester: ['TESTS'], ...scripts },
    { create: createTeam, policy: { checks: ['echo OUTPUT; grep -q good a.js'] }, ...options },
  );
const rewrite = (text) => [
  call('run_command', { command: `echo ${text} > a.js` }),
  `Wrote ${text}`,
];

test('each member has its own context, and only the developer and the test writer can write', async () => {
  const { run, requestsOf, cwd } = team({
    planner: [write('plan.md'), 'PLAN'],
    developer: rewrite('good'),
    tester: [write('a.test.js'), 'TESTS'],
    verifier: [write('notes.md'), 'SUMMARY'],
  });
  expect((await run('TASK')).at(-1)).toMatchObject({
    text: 'SUMMARY',
    checks: { status: 'passed' },
  });
  expect(git(cwd, 'status', '--porcelain')).toBe('?? a.js\n?? a.test.js\n');
  expect(textIn(requestsOf('verifier')[0])).toMatch(
    /TASK.*PLAN.*Wrote good.*TESTS.*Checks passed/s,
  );
  expect(requestsOf('verifier')[0].messages.map(({ role }) => role)).not.toContain('tool');
});

test('a failure goes back to the developer, whatever the verifier says', async () => {
  const developer = [...rewrite('bad'), ...rewrite('good')];
  const { run, requestsOf } = team({ developer, verifier: ['All is well', 'Mended'] });
  expect((await run()).at(-1)).toMatchObject({ text: 'Mended', checks: { status: 'passed' } });
  expect(textIn(requestsOf('developer')[2])).toMatch(/Wrote bad.*All is well.*> OUTPUT/s);
});

test.each([
  ['three repairs', [1, 2, 3, 4].flatMap(rewrite), 4],
  ['a repair that changes nothing', [...rewrite('bad'), 'Not my fault'], 2],
])('after %s the failure stands', async (_name, developer, rounds) => {
  const events = await team({ developer, verifier: Array(4).fill('Passed!') }).run();
  expect(events.at(-1).checks.status).toBe('failed');
  expect(ofType(events, 'check.finished')).toHaveLength(rounds);
});

test('the verifier hears of a failure, though the user skipped the next check', async () => {
  const { agent, thread, requestsOf } = team(
    { developer: rewrite('bad'), verifier: ['SUMMARY'] },
    { policy: { checks: ['exit 1', 'sleep 600'] } },
  );
  for await (const { type, command, callId } of agent.stream('Go', thread)) {
    if (type === 'check.started' && command === 'sleep 600')
      await thread.store.post(thread.threadId, { id: 'skip', kind: 'skip', callId });
  }
  expect(textIn(requestsOf('verifier')[0])).toContain('## The checks\nChecks still fail');
});

test('a member that runs out of steps is named, and a resume goes on with it', async () => {
  const developer = [call('list_directory'), ...rewrite('good')];
  const { run, agent, thread, requestsOf } = team(
    { developer, verifier: ['SUMMARY'] },
    { maxSteps: 2 },
  );
  expect((await run()).at(-1)).toMatchObject({
    status: 'limit',
    error: { message: expect.stringContaining('develop/developer') },
  });
  expect(await agent.resume(thread)).toBe('SUMMARY');
  expect(requestsOf('planner')).toHaveLength(1);
});

test('the team knows what was said before it, and the next agent knows its report', async () => {
  const scripts = {
    '/': ['EARLIER-PLAN', 'Fine'],
    developer: rewrite('good'),
    verifier: ['SUMMARY'],
  };
  const { run, project, model, thread, requestsOf } = team(scripts);
  const alone = createCoder({ project, model });
  await alone.process('How?', thread);
  await run('Go ahead');
  await alone.process('And?', thread);
  expect(textIn(requestsOf('planner')[0])).toMatch(/How\?.*EARLIER-PLAN.*The task:\nGo ahead/s);
  expect(textIn(requestsOf('/')[1])).toMatch(/Go ahead.*SUMMARY.*And\?/s);
});

test('a verdict from before a resume is not trusted once the files have changed', async () => {
  const { run, agent, thread, cwd } = team({
    developer: rewrite('good'),
    verifier: [new Error('503'), 'SUMMARY'],
  });
  await run();
  writeFiles(cwd, { 'a.js': 'bad' });
  await expect(agent.resume(thread)).rejects.toMatchObject({ code: 'checks' });
});
