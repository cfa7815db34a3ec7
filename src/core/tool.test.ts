import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import * as z from 'zod';
import { anyTool, call, deferred, never, resultsIn } from '../../test/support/runs.js';
import { scriptedModel } from '../testing/scripted-model.js';
import { Agent } from './agent.js';
import { MemoryStore } from './memory-store.js';
import { tool } from './tool.js';

async function resultsOf(reply, tools, options = {}) {
  const model = scriptedModel([reply, 'Done']);
  await Agent.create({ name: 'a', model, tools, ...options }).process('Go', { threadId: 't' });
  return resultsIn(model.requests[1]);
}

const add = tool({
  name: 'add',
  description: 'Adds',
  inputSchema: z.object({ a: z.number().describe('The first term'), b: z.number().default(1) }),
  execute: ({ a, b }) => a + b,
});

test('an unknown tool gets an error that lists the real ones', async () => {
  expect(await resultsOf(call('sum'), [add])).toMatchObject([
    { isError: true, text: 'There is no tool named "sum". Use one of: add.' },
  ]);
});

test('bad arguments get an error that names each', async () => {
  const [{ isError, text }] = await resultsOf(call('add', { b: 'two' }), [add]);
  expect(isError).toBe(true);
  expect(text).toContain('- a: required, but missing. The first term');
  expect(text).toContain('- b: Invalid input: expected number, received string');
});

test('null stands for an optional argument that was left out', async () => {
  expect(await resultsOf(call('add', { a: 2, b: null }), [add])).toMatchObject([{ text: '3' }]);
});

test('a plain JSON Schema is sent as written, and enforced', async () => {
  const inputSchema = { type: 'object', properties: { n: { type: 'integer' } }, required: ['n'] };
  const double = tool({ name: 'double', description: '', inputSchema, execute: ({ n }) => n * 2 });
  const calls = [
    { name: 'double', input: { n: 4 } },
    { name: 'double', input: { n: 0.5 } },
  ];
  expect(double.inputSchema).toEqual(inputSchema);
  expect(await resultsOf({ calls }, [double])).toMatchObject([{ text: '8' }, { isError: true }]);
});

test('an exception goes to the model, and the run goes on', async () => {
  const fail = anyTool('fail', () => {
    throw new Error('The warehouse is closed');
  });
  expect(await resultsOf(call('fail'), [fail])).toMatchObject([
    { isError: true, text: 'The warehouse is closed' },
  ]);
});

test('a tool that outlasts its deadline is aborted', async () => {
  let signal: AbortSignal;
  const execute = (_input, context) => {
    signal = context.signal;
    return never();
  };
  const [{ text }] = await resultsOf(call('slow'), [anyTool('slow', execute, { timeoutMs: 10 })]);
  expect(text).toContain('did not finish within 0.01 s');
  expect(signal.aborted).toBe(true);
});

test('the wait for an approval does not count against the deadline', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  const pay = anyTool('pay', async (_input, { approve }) => (await approve({})).decision);
  const onApproval = () =>
    vi.advanceTimersByTimeAsync(3_600_000).then(() => ({ decision: 'allow' }));
  expect(await resultsOf(call('pay'), [pay], { onApproval })).toMatchObject([{ text: 'allow' }]);
});

test('the deadline holds again after a question that failed', async () => {
  const execute = (_input, { approve }) => approve({}).catch(never);
  const onApproval = () => Promise.reject(new Error('Offline'));
  const pay = anyTool('pay', execute, { timeoutMs: 10 });
  const [{ text }] = await resultsOf(call('pay'), [pay], { onApproval });
  expect(text).toContain('did not finish');
});

test('an answer that comes after the call has ended leaves no timer', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  const answer = deferred();
  let asked: Promise<unknown>;
  const pay = anyTool('pay', (_input, { approve }) => {
    asked = approve({});
  });
  const wait = anyTool('wait', () => answer.resolve({ decision: 'allow' }) ?? asked);
  const calls = [{ name: 'pay' }, { name: 'wait' }];
  await resultsOf({ calls }, [pay, wait], { onApproval: () => answer.promise });
  await vi.advanceTimersByTimeAsync(0);
  expect(vi.getTimerCount()).toBe(0);
});

test("a tool's time stands still until the last of its questions is answered", async () => {
  const ask = async (_input, { approve }) => {
    await Promise.all([approve({ subject: 'quick' }), approve({ subject: 'slow' })]);
    return 'Paid';
  };
  const onApproval = ({ subject }) => sleep(subject === 'slow' ? 600 : 0, { decision: 'allow' });
  const pay = anyTool('pay', ask, { timeoutMs: 300 });
  expect(await resultsOf(call('pay'), [pay], { onApproval })).toMatchObject([{ text: 'Paid' }]);
});

test('maps, sets, dates and thrown objects keep their content', async () => {
  const tools = [
    anyTool('map', ({ on }) => new Map([['years', new Set([on.getUTCFullYear()])]]), {
      inputSchema: z.object({ on: z.coerce.date() }),
    }),
    anyTool('fail', () => Promise.reject({ status: 503 })),
  ];
  const calls = [{ name: 'map', input: { on: '2030-06-01' } }, { name: 'fail' }];
  expect((await resultsOf({ calls }, tools)).map(({ text }) => text)).toEqual([
    '{"years":[2030]}',
    '{"status":503}',
  ]);
});

test('a huge result keeps its start and its end', async () => {
  const huge = anyTool('huge', () => `START${'😀'.repeat(1_000_000)}END`);
  const [{ text }] = await resultsOf(call('huge'), [huge]);
  expect(text.length).toBeLessThan(100_100);
  expect(text).toMatch(/^START.*characters omitted.*END$/s);
  expect(text.isWellFormed()).toBe(true);
});

test.each([
  ['truncated', 'Split the work'],
  ['malformed', 'not a valid JSON object'],
])('a call with %s arguments never runs', async (problem, advice) => {
  const execute = vi.fn();
  const spoil = {
    name: 'spoil',
    afterInference: (reply) => ({
      ...reply,
      content: reply.content.map((it) => (it.type === 'tool-call' ? { ...it, problem } : it)),
    }),
  };
  const results = await resultsOf(call('write'), [anyTool('write', execute)], {
    processors: [spoil],
  });
  expect(results[0].text).toContain(advice);
  expect(execute).not.toHaveBeenCalled();
});

test('read-only calls overlap, the others wait their turn, and results keep call order', async () => {
  const order = [];
  const secondStarted = deferred();
  const track = (name, readOnly, work) =>
    anyTool(
      name,
      async () => {
        order.push(`${name} starts`);
        await work?.();
        order.push(`${name} ends`);
        return name;
      },
      { readOnly },
    );
  const tools = [
    track('first', true, () => secondStarted.promise.then(() => new Promise(setImmediate))),
    track('second', true, () => secondStarted.resolve()),
    track('write', false, () => new Promise(setImmediate)),
    track('third', true),
  ];
  const results = await resultsOf({ calls: tools.map(({ name }) => ({ name })) }, tools);

  expect(order).toEqual([
    ...['first starts', 'second starts', 'second ends', 'first ends'],
    ...['write starts', 'write ends', 'third starts', 'third ends'],
  ]);
  expect(results.map(({ text }) => text)).toEqual(['first', 'second', 'write', 'third']);
});

test('a call is stored before it runs', async () => {
  const store = new MemoryStore();
  const peek = anyTool('peek', async () => (await store.read('t', 0)).at(-1).type);
  expect(await resultsOf(call('peek'), [peek], { store })).toMatchObject([
    { text: 'tool.started' },
  ]);
});

test('ids that a server reuses, in one reply or across replies, are made unique', async () => {
  const twice = { calls: [1, 2].map((a) => ({ name: 'add', id: 'call_0', input: { a } })) };
  const model = scriptedModel([twice, twice, 'Done']);
  await Agent.create({ name: 'a', model, tools: [add] }).process('Go');
  const results = resultsIn(model.requests[2]);
  expect(results.map(({ text }) => text)).toEqual(['2', '3', '2', '3']);
  expect(new Set(results.map(({ callId }) => callId)).size).toBe(4);
});

test('a request for approval goes to onApproval, and is denied without one', async () => {
  const request = { action: 'Pay', subject: '$5', reason: 'It costs money' };
  const pay = anyTool('pay', async (_input, { approve }) => (await approve(request)).decision);
  const onApproval = vi.fn(() => ({ decision: 'allow' }));
  expect(await resultsOf(call('pay'), [pay], { onApproval })).toMatchObject([{ text: 'allow' }]);
  expect(onApproval).toHaveBeenCalledWith(request);
  expect(await resultsOf(call('pay'), [pay])).toMatchObject([{ text: 'unattended' }]);
});

test('a tool that no provider would take is refused where it is defined', () => {
  expect(() => anyTool('has space', never)).toThrow('cannot name a tool');
  expect(() => anyTool('text', never, { inputSchema: z.string() })).toThrow('describe an object');
  expect(() => Agent.create({ name: 'a', tools: [add, add] })).toThrow('Two tools are named add');
  expect(() => Agent.create({ name: 'a', tools: { never } })).toThrow('made with tool(');
});
