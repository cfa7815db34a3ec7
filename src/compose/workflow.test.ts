import { expect, test, vi } from 'vitest';
import * as z from 'zod';
import { agentWith, call, resultsIn, textIn, untilStopped } from '../../test/support/runs.js';
import { MemoryStore } from '../core/memory-store.js';
import { Workflow } from './workflow.js';

const giving = (id, data, more) => ({
  id,
  execute: vi.fn(() => ({ success: true, data })),
  ...more,
});
const workflow = (...steps) => new Workflow({ name: 'w', steps });
const thread = () => ({ store: new MemoryStore(), threadId: 't' });

test('data reaches later steps, through parallel, conditional and repeated ones', async () => {
  const grow = ({ n }) => ({ success: true, data: { n: n + 1 } });
  const flow = workflow(
    { id: 'both', parallel: [giving('a', { a: 1 }), { id: 'b', execute: grow }] },
    giving('skipped', { no: 1 }, { when: ({ a }) => a > 1 }),
    { id: 'grow', while: ({ n }) => n < 4, execute: grow },
  ).step(giving('last', { a: 2 }));
  expect(await flow.process({ n: 0 })).toEqual({ n: 4, a: 2 });
});

test.each([
  [() => ({ success: false, error: 'Declined' }), 'Declined'],
  [() => Promise.reject(new Error('Offline')), 'Offline'],
  [() => ({ units: 1 }), 'It must return { success, data }.'],
  [() => ({ success: true, data: 'text' }), 'Its data must be an object'],
])('a failure stops it and names the step (%#)', async (execute, reason) => {
  const later = giving('later');
  await expect(workflow({ id: 'pay', execute }, later).process({})).rejects.toMatchObject({
    path: '/pay',
    message: expect.stringContaining(`Step "pay" failed: ${reason}`),
  });
  expect(later.execute).not.toHaveBeenCalled();
});

test('a step is retried as often as it says, without what had finished inside it', async () => {
  const [inner, tries] = [vi.fn(), vi.fn(() => tries.mock.calls.length > 2)];
  const execute = async (_ctx, run) => ({ data: await run.step('inner', inner), success: tries() });
  const flaky = (retries) => workflow({ id: 'flaky', execute, retries, retryDelayMs: 1 });
  await flaky(2).process({});
  expect([tries.mock.calls.length, inner.mock.calls.length]).toEqual([3, 1]);
  tries.mockClear();
  await expect(flaky(1).process({})).rejects.toThrow('"flaky" failed');
});

test('an abort ends the wait for a retry', async () => {
  const controller = new AbortController();
  const execute = vi.fn(() => ({ success: Boolean(void setTimeout(() => controller.abort())) }));
  const flow = workflow({ id: 'a', execute, retries: 1, retryDelayMs: 1e9 });
  await expect(flow.process({}, controller)).rejects.toMatchObject({ code: 'stopped' });
  expect(execute).toHaveBeenCalledOnce();
});

test('a failing parallel step stops the others, and two cannot give the same key', async () => {
  const steps = [
    { id: 'slow', execute: untilStopped },
    { id: 'bad', execute: () => ({ success: false }) },
  ];
  await expect(workflow({ id: 'p', parallel: steps }).process({})).rejects.toMatchObject({
    path: '/p/bad',
  });
  const same = workflow({ id: 'p', parallel: [giving('a', { x: 1 }), giving('b', { x: 2 })] });
  await expect(same.process({})).rejects.toThrow('Two parallel steps gave "x"');
});

test('a repeated step has a cap', async () => {
  const step = giving('again', {}, { while: () => true, max: 3 });
  await expect(workflow(step).process({})).rejects.toMatchObject({ code: 'limit', path: '/again' });
  expect(step.execute).toHaveBeenCalledTimes(3);
});

test('a faulty definition or input is refused before any step runs', async () => {
  expect(() => workflow(giving('a'), giving('a'))).toThrow('"a" has the id of another');
  expect(() => workflow(giving('a', {}, { retry: 1 }))).toThrow('has the field "retry"');
  expect(() => workflow({ id: 'a' })).toThrow('needs either execute or parallel');
  const typed = new Workflow({ name: 'w', inputSchema: z.object({ n: z.number() }), steps: [] });
  await expect(typed.process({ n: '1' })).rejects.toThrow(/input of w.*\n- n: /);
});

test('after a failure, the same input goes on at that step, with values as they were', async () => {
  const data = {
    bytes: Buffer.from('hi'),
    due: new Date(0),
    seen: new Map([[1n, new Set([undefined])]]),
  };
  const [first, when] = [giving('first', data), vi.fn(() => false)];
  const second = {
    id: 'second',
    execute: vi.fn().mockReturnValueOnce({ success: false }).mockReturnValue({ success: true }),
  };
  const [flow, options] = [workflow(first, giving('maybe', { no: 1 }, { when }), second), thread()];
  await expect(flow.process({ n: 1 }, options)).rejects.toThrow('second');
  expect(await flow.process({ n: 1 }, options)).toStrictEqual({ n: 1, ...data });
  expect([first.execute.mock.calls.length, when.mock.calls.length]).toEqual([1, 1]);
});

test('another input, or a thread whose run completed, starts afresh', async () => {
  const first = giving('first');
  const [flow, options] = [
    workflow(first, { id: 'even', execute: ({ n }) => ({ success: n % 2 === 0 }) }),
    thread(),
  ];
  await expect(flow.process({ n: 1 }, options)).rejects.toThrow();
  await flow.process({ n: 2 }, options);
  await expect(flow.resume(options)).rejects.toThrow('no run of w to resume');
  await flow.process({ n: 2 }, options);
  expect(first.execute).toHaveBeenCalledTimes(3);
});

test.each([
  ['an empty list is not an empty object', {}, [], 2],
  ['bytes are the same wherever they lie', Uint8Array.of(1, 2).subarray(1), Uint8Array.of(2), 1],
])('in an input, %s', async (_name, before, after, times) => {
  const first = giving('first');
  const flow = workflow(first, { id: 'fail', execute: () => ({ success: false }) });
  const options = thread();
  for (const value of [before, after]) {
    await expect(flow.process({ value }, options)).rejects.toThrow('fail');
  }
  expect(first.execute).toHaveBeenCalledTimes(times);
});

test('a resumed agent goes on with its conversation, and is not told its task twice', async () => {
  const writer = agentWith('writer', [call('look'), new Error('Overloaded'), 'Written']);
  const execute = async ({ topic }, run) => ({
    success: true,
    data: { text: await run.step('writer', writer, topic) },
  });
  const [flow, options] = [workflow({ id: 'write', execute }), thread()];
  await expect(flow.process({ topic: 'TASK' }, options)).rejects.toThrow('Overloaded');
  expect(await flow.resume(options)).toEqual({ topic: 'TASK', text: 'Written' });
  expect(writer.model.requests[2]).toEqual(writer.model.requests[1]);
  expect(textIn(writer.model.requests[2])).toMatch(/^TASK\n/);
});

test('as a tool it takes what its schema says', async () => {
  const inputSchema = z.object({ n: z.string().transform(Number) });
  const restock = new Workflow({ name: 'w', inputSchema, steps: [giving('a', { ok: true })] });
  const agent = agentWith('a', [call('restock', { n: '2' }), 'Done'], { tools: { restock } });
  await agent.process('Go');
  expect(resultsIn(agent.model.requests[1])).toMatchObject([{ text: '{"n":2,"ok":true}' }]);
});

test('a stopped agent resumes the workflow that it had called', async () => {
  const [controller, options] = [new AbortController(), thread()];
  const charge = giving('charge');
  const stop = (ctx, run) => untilStopped(controller.abort(ctx), run);
  const ship = {
    id: 'ship',
    execute: vi.fn().mockImplementationOnce(stop).mockReturnValue({ success: true }),
  };
  const agent = agentWith('a', [call('w', { input: 'Go' }), 'Shipped'], {
    tools: [workflow(charge, ship)],
  });
  await expect(agent.process('Go', { ...options, signal: controller.signal })).rejects.toThrow(
    'stopped',
  );
  expect(await agent.resume(options)).toBe('Shipped');
  expect(resultsIn(agent.model.requests[1])).toMatchObject([{ isError: false }]);
  expect([charge, ship].map(({ execute }) => execute.mock.calls.length)).toEqual([1, 2]);
});

test.each([
  ['looked at its signal runs again', (run) => run.signal.aborted, 2],
  [
    'caught the stop of an inner step runs again',
    (run) =>
      run.step('in', String).then(
        () => false,
        () => true,
      ),
    2,
  ],
  ['never looked has finished', () => false, 1],
])('a step that returns after a stop and %s', async (_name, look, times) => {
  const [controller, options] = [new AbortController(), thread()];
  const execute = vi.fn(async (_ctx, run) => ({
    success: true,
    data: { cut: controller.abort() ?? (await look(run)) },
  }));
  const flow = workflow({ id: 'a', execute }, giving('b'));
  await expect(flow.process({}, { ...options, signal: controller.signal })).rejects.toThrow(
    'stopped',
  );
  expect(await flow.resume(options)).toEqual({ cut: false });
  expect(execute).toHaveBeenCalledTimes(times);
});

test("a resume keeps the schema's defaults, whatever the order of the input's keys", async () => {
  const seen = [];
  const inputSchema = z.looseObject({ key: z.number().default(Math.random) });
  const execute = (ctx) => ({ success: seen.push(ctx.key, ctx.list.push(1)) > 2 });
  const first = giving('first', { list: [] });
  const flow = new Workflow({ name: 'w', inputSchema, steps: [first, { id: 'second', execute }] });
  const options = thread();
  await expect(flow.process({ a: 1, b: { c: 2, d: 3 } }, options)).rejects.toThrow();
  expect(await flow.process({ b: { d: 3, c: 2 }, a: 1 }, options)).toMatchObject({
    key: seen[0],
    list: [],
  });
  expect(first.execute).toHaveBeenCalledOnce();
});

test('a retry asks afresh under the number of its attempt', async () => {
  const writer = agentWith('writer', ['Bad', 'Good']);
  const execute = async (_ctx, run) => ({
    success: (await run.step(`draft-${run.attempt}`, writer, 'Go')) === 'Good',
  });
  await workflow({ id: 'a', execute, retries: 1, retryDelayMs: 0 }).process({});
  writer.model.assertDone();
});
