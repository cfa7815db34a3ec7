import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { hosted } from '../../test/support/code-agent.js';
import { agentWith, call, never, resultsIn } from '../../test/support/runs.js';
import { defineActionBlock, pipeline, tool } from '../index.js';
import { numberedItems } from './numbered-items.js';

const block = (name, execute, more) =>
  defineActionBlock({ name, description: name, execute, ...more });
const double = block('double', ({ n }) => ({ n: 2 * n }), {
  inputSchema: z.object({ n: z.number() }),
});

test('a block is a step, a tool and a root', async () => {
  expect(await pipeline().step(double).step(double).build().process({ n: 1 })).toEqual({ n: 4 });
  const agent = agentWith('a', [call('double', { n: 3 }), 'Done'], { tools: [double] });
  await agent.process('Go');
  expect(resultsIn(agent.model.requests[1])[0].text).toBe('{"n":6}');
});

test('blocks are listed and started by name, from each other too, and every failure is a result', async () => {
  const actionBlocks = [
    double,
    block(
      'nested',
      async (_input, host) => (await host.actionBlocks.start('double', { n: 5 })).result,
    ),
    block('throws', () => Promise.reject(new Error('No disk'))),
    block('wrong', () => 1, { outputSchema: z.string() }),
    block('slow', never, { timeoutMs: 20 }),
  ];
  const starts = [['double', { n: 'x' }], ['nested'], ['throws'], ['wrong'], ['slow'], ['nobody']];
  const { ask } = hosted(
    async (_message, { actionBlocks: blocks }) => [
      await blocks.list(),
      ...(await Promise.all(starts.map((it) => blocks.start(...it)))),
    ],
    { actionBlocks },
  );
  const [list, ...results] = await ask();
  expect(list).toHaveLength(7);
  expect(list[0]).toMatchObject({ name: 'double', inputSchema: { required: ['n'] } });
  const failed = (pattern) => ({ success: false, error: expect.stringMatching(pattern) });
  expect(results).toEqual([
    failed(/input of double.*\n- n: /),
    { success: true, result: { n: 10 } },
    failed(/^No disk$/),
    failed(/result of wrong/),
    failed(/^slow did not finish within 0.02 s/),
    failed(/no action block "nobody"/),
  ]);
});

test('the deadline ends the command of a block, and does not count the wait for a person', async () => {
  const stuck = block('stuck', (_input, { terminal }) => terminal.run('sleep 600'), {
    timeoutMs: 500,
  });
  const asking = block('asking', (_input, { chat }) => chat.ask('Well?'), { timeoutMs: 1_000 });
  const { ask } = hosted(async (_message, { actionBlocks }) => [
    await actionBlocks.start(stuck, {}),
    await actionBlocks.start(asking, {}),
  ]);
  const onApproval = () => sleep(1_200, { decision: 'answer', text: 'Yes' });
  expect(await ask('Go', { onApproval })).toMatchObject([
    { error: expect.stringMatching(/did not finish/) },
    { result: 'Yes' },
  ]);
});

test('the clock stands still until the last of the open questions is answered', async () => {
  const confirm = tool({
    name: 'confirm',
    description: 'Asks the user',
    inputSchema: z.object({ subject: z.string() }),
    readOnly: true,
    execute: ({ subject }, { approve }) => approve({ action: 'Confirm', subject, reason: '' }),
  });
  const calls = ['quick', 'slow'].map((subject) => ({ name: 'confirm', input: { subject } }));
  const agent = agentWith('a', [{ calls }, 'Done'], { tools: [confirm] });
  const asking = block('asking', () => agent.process('Go'), { timeoutMs: 1_000 });
  const onApproval = ({ subject }) => sleep(subject === 'slow' ? 1_300 : 50, { decision: 'allow' });
  expect(await asking.process({}, { onApproval })).toBe('Done');
});

test('questions that nobody answers do not put off the deadline', async () => {
  const nagging = async (_input, { chat }) => {
    for (;;) await chat.ask('Well?').then(() => sleep(5));
  };
  await expect(block('nagging', nagging, { timeoutMs: 100 }).process({})).rejects.toThrow(
    'did not finish',
  );
});

test('a plan is made without changing anything, is stored, and becomes jobs in another thread', async () => {
  const script = [
    call('write_file', { path: 'a', content: '' }),
    'Plan:\n1. **Add** a.js\n   with care\n2. Test it',
  ];
  const { ask, model } = hosted(
    ({ text }, { actionBlocks }) =>
      text === 'Add a cache'
        ? actionBlocks.start('create-plan-for-given-task', { task: text })
        : actionBlocks.start('create-jobs-from-plan', { planId: text }),
    { script },
  );
  const { result } = await ask('Add a cache');
  expect(resultsIn(model.requests[1])[0].text).toMatch(/read-only/);
  expect((await ask(result.planId, { threadId: 'u' })).result.jobs).toEqual([
    {
      id: 1,
      title: 'Add a.js',
      task: expect.stringMatching(/step 1.*with care.*Add a cache.*2\. Test it/s),
    },
    { id: 2, title: 'Test it', task: expect.stringMatching(/^Do step 2 .*\nTest it/) },
  ]);
  expect((await ask('nothing')).error).toMatch(/There is no plan nothing/);
});

test.each([
  ['What do you mean?', []],
  ['1. A finding\n\nSteps:\n1) A\n2) B\n\n1. A risk', ['A', 'B']],
  ['## Step 1: A\n```\n2. code\n```\n## Step 2: B', ['A\n```\n2. code\n```', 'B']],
  ['**1. A**\r\n   1. inner\r\n**2.** B', ['**A**\n   1. inner', 'B']],
])('the steps of %j', (text, steps) => {
  expect(numberedItems(text)).toEqual(steps);
});

test('any numbered list gives back its items', () => {
  const item = fc.stringMatching(/^[a-z][a-z\d .]{0,20}[a-z](\n {3}- [a-z]{1,9}){0,2}$/);
  fc.assert(
    fc.property(
      fc.array(item, { minLength: 1, maxLength: 15 }),
      fc.constantFrom('\n', '\n\n'),
      (items, gap) => {
        expect(
          numberedItems(`Intro\n${items.map((it, n) => `${n + 1}. ${it}`).join(gap)}`),
        ).toEqual(items);
      },
    ),
  );
});
