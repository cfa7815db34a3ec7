import { describe, expect, expectTypeOf, test, vi } from 'vitest';
import * as z from 'zod';
import {
  anyTool,
  call,
  collect,
  deferred,
  extendsRequest,
  never,
  resultsIn,
  textIn,
} from '../../test/support/runs.js';
import { scriptedModel } from '../testing/scripted-model.js';
import { Agent } from './agent.js';
import { TenonError } from './errors.js';
import { MemoryStore } from './memory-store.js';
import { RunError } from './processable.js';
import { tool } from './tool.js';

const stock = tool({
  name: 'stock_level',
  description: 'Units of a product',
  inputSchema: z.object({ sku: z.string() }),
  execute: ({ sku }) => ({ sku, units: 3 }),
});

const endless = (extra = {}) =>
  scriptedModel((_request, n) => ({ text: `Step ${n}`, ...call('echo', { n }), ...extra }));
const echo = anyTool('echo', (input) => input);

describe('a run', () => {
  test('calls tools until the model answers', async () => {
    const model = scriptedModel([call('stock_level', { sku: 'A-17' }), 'Three left.']);
    const agent = Agent.create({ name: 'buyer', goal: 'Reorder', model, tools: { stock } });

    expect(await agent.process('Are we short?')).toBe('Three left.');
    expect(model.requests[0].system).toBe('You are buyer. Your goal: Reorder');
    expect(model.requests[0].tools.map(({ name }) => name)).toEqual(['stock_level']);
    expect(resultsIn(model.requests[1])).toMatchObject([{ text: '{"sku":"A-17","units":3}' }]);
  });

  test('streams numbered events that end with one run.finished, and stores no delta', async () => {
    const store = new MemoryStore();
    const model = scriptedModel([call('echo'), { reasoning: 'Hm.', text: 'All done now.' }]);
    const agent = Agent.create({ name: 'a', model, tools: [echo], store });
    const events = await collect(agent.stream('Go', { threadId: 't' }));

    const stored = events.filter(({ seq }) => seq);
    expect(stored.map(({ type }) => type)).toEqual([
      ...['run.started', 'context.started', 'message.received', 'reply.finished'],
      ...['tool.started', 'tool.finished', 'reply.finished', 'run.finished'],
    ]);
    expect(stored.map(({ seq }) => seq)).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
    expect(await store.read('t', 0)).toEqual(stored);
    const deltas = events.filter(({ type }) => type === 'text.delta');
    expect(deltas.map(({ text }) => text)).toEqual(['All ', 'done ', 'now.']);
    for (const event of events) {
      expect(event).toMatchObject({ threadId: 't', runId: events[0].runId, path: '/' });
    }
    expect(events.at(-1)).toMatchObject({
      status: 'completed',
      text: 'All done now.',
      checks: { status: 'not-run' },
    });
  });

  test('sums tokens, cache hits and cost', async () => {
    const usage = { inputTokens: 100, outputTokens: 7, cacheReadTokens: 60, cost: 0.25 };
    const model = scriptedModel([
      { ...call('echo'), usage },
      { text: 'Done', usage },
    ]);
    const events = await collect(Agent.create({ name: 'a', model, tools: [echo] }).stream('Go'));
    const total = { inputTokens: 200, outputTokens: 14, cacheReadTokens: 120, cost: 0.5 };
    expect(events.at(-1).usage).toMatchObject(total);
  });

  test('remembers a thread by its id, and each request extends the one before', async () => {
    const model = scriptedModel([call('echo'), 'One', 'Two', 'Fresh']);
    const agent = Agent.create({ name: 'a', model, tools: [echo] });
    await agent.process('First', { threadId: 't' });
    await agent.process('Second', { threadId: 't' });
    await agent.process('Elsewhere');

    expect(extendsRequest(model.requests[1], model.requests[0])).toBe(true);
    expect(extendsRequest(model.requests[2], model.requests[1])).toBe(true);
    expect(textIn(model.requests[3])).toBe('Elsewhere');
  });

  test('starts a new context when the prompt changes, and unsigns what it carries over', async () => {
    const store = new MemoryStore();
    const model = scriptedModel([{ reasoning: 'Bound', text: 'One' }, 'Two', 'Three']);
    const ask = (instructions) =>
      Agent.create({ name: 'a', model, instructions, store }).process('Go', { threadId: 't' });
    await ask('Be brief');
    await ask('Be brief');
    await ask('Be thorough');

    expect(model.requests[1].messages[1].origin).toBe(model.id);
    expect(model.requests[2].system).toBe('Be thorough');
    expect(model.requests[2].messages).toHaveLength(5);
    expect(model.requests[2].messages[1].origin).toBeUndefined();
  });

  test('refuses a second run on a thread that is busy', async () => {
    const [started, gate] = [deferred(), deferred()];
    const model = scriptedModel(() => {
      started.resolve();
      return gate.promise;
    });
    const agent = Agent.create({ name: 'a', model });
    const first = agent.process('One', { threadId: 't' });
    await started.promise;
    await expect(agent.process('Two', { threadId: 't' })).rejects.toThrow('Thread t is in use');
    gate.resolve('Done');
    expect(await first).toBe('Done');
  });

  test('ends with run.finished even when the store has stopped taking events', async () => {
    const store = new MemoryStore();
    const fill = anyTool('fill', () => {
      store.append = () => Promise.reject(new TenonError('store', 'The disk is full.'));
    });
    const agent = Agent.create({ name: 'a', model: scriptedModel([call('fill')]), tools: [fill] });
    const events = await collect(agent.stream('Go', { store }));
    expect(events.at(-1)).toMatchObject({ type: 'run.finished', error: { code: 'store' } });
  });

  test('logs each step, call and result preview when asked to, without control codes', async () => {
    const log = vi.spyOn(console, 'error').mockImplementation(() => undefined);
    const loud = anyTool('loud', () => `\x1b[2J${'x'.repeat(5000)}`);
    const model = scriptedModel([call('loud', { n: 1 }), 'Done']);
    await Agent.create({ name: 'a', model, tools: [loud], enableLogging: true }).process('Go');
    const lines = log.mock.calls.flat();
    log.mockRestore();

    expect(lines).toEqual([
      expect.stringMatching(/^\[a\] step 1 /),
      '[a] call loud {"n":1}',
      expect.stringMatching(/^\[a\] result loud: \\u001b\[2Jx{100,160}…$/),
      expect.stringMatching(/^\[a\] step 2 .* Done$/),
      '[a] completed',
    ]);
  });

  test.each([
    ['', 'The message is empty'],
    ['x'.repeat(4_000_001), 'the limit is 4000000'],
  ])('refuses a bad message before it calls the model (%#)', async (input, message) => {
    const model = scriptedModel([]);
    await expect(Agent.create({ name: 'a', model }).process(input)).rejects.toThrow(message);
    expect(model.requests).toEqual([]);
  });
});

describe('limits', () => {
  test('20 steps by default, and the error holds the partial result', async () => {
    const model = endless();
    const agent = Agent.create({ name: 'a', model, tools: [echo] });
    const error = await agent.process('Go').catch((it) => it);

    expect(error).toBeInstanceOf(RunError);
    expect(error).toMatchObject({ code: 'limit', partial: { status: 'limit', text: 'Step 19' } });
    expect(model.requests).toHaveLength(20);
  });

  test('no request starts once the budget is spent', async () => {
    const model = endless({ usage: { cost: 0.4 } });
    const agent = Agent.create({ name: 'a', model, tools: [echo], maxCost: 1 });
    await expect(agent.process('Go')).rejects.toThrow('budget of $1 ($1.2000 spent)');
    expect(model.requests).toHaveLength(3);
  });

  test('a budget that cannot be enforced, as after a fallback, is reported once', async () => {
    const usage = (n) => ({ cost: n === 0 ? 0.01 : null });
    const model = scriptedModel((_request, n) => ({ ...call('echo', { n }), usage: usage(n) }));
    const agent = Agent.create({ name: 'a', model, tools: [echo], maxSteps: 4 });
    const events = await collect(agent.stream('Go', { maxCost: 1 }));
    const warnings = events.filter(({ type }) => type === 'warning.raised');
    expect(warnings).toMatchObject([{ text: expect.stringContaining('price is unknown') }]);
  });

  test('stopWhen ends the run after the step it picks', async () => {
    const stopWhen = ({ calls, results }) => calls[0].input.n === 2 && results.length === 1;
    const agent = Agent.create({ name: 'a', model: endless(), tools: [echo], stopWhen });
    expect(await agent.process('Go')).toBe('Step 2');
  });
});

describe('abort', () => {
  test('in the middle of text keeps that text, and the thread goes on', async () => {
    const controller = new AbortController();
    const store = new MemoryStore();
    const model = {
      ...scriptedModel([]),
      async generate(_request, { signal, onEvent }) {
        onEvent({ type: 'text.delta', text: 'Discarded' });
        onEvent({ type: 'model.retrying', reason: 'Overloaded', delayMs: 0 });
        onEvent({ type: 'text.delta', text: 'Half a tho' });
        controller.abort();
        signal.throwIfAborted();
      },
    };
    const options = { threadId: 't', store };
    const agent = Agent.create({ name: 'a', model });
    await expect(
      agent.process('Go', { ...options, signal: controller.signal }),
    ).rejects.toMatchObject({
      code: 'stopped',
      partial: { status: 'stopped', text: 'Half a tho' },
    });

    const next = scriptedModel(['Done']);
    await Agent.create({ name: 'a', model: next }).process('More', options);
    expect(textIn(next.requests[0])).toBe('Go\nHalf a tho\nMore');
  });

  test('in a tool that ignores its signal ends the run, and later calls never start', async () => {
    const controller = new AbortController();
    const later = vi.fn();
    const hang = anyTool('hang', () => {
      controller.abort();
      return never();
    });
    const model = scriptedModel([{ calls: [{ name: 'hang' }, { name: 'later' }] }, 'Done']);
    const agent = Agent.create({ name: 'a', model, tools: [hang, anyTool('later', later)] });
    const events = await collect(agent.stream('Go', { threadId: 't', signal: controller.signal }));
    await agent.process('More', { threadId: 't' });

    expect(events.filter(({ type }) => type === 'run.finished')).toMatchObject([
      { status: 'stopped' },
    ]);
    expect(later).not.toHaveBeenCalled();
    expect(resultsIn(model.requests[1]).map(({ text }) => text)).toEqual([
      expect.stringContaining('outcome is unknown'),
      expect.stringContaining('did not run'),
    ]);
  });

  test('leaving the stream early stops the run and frees the thread', async () => {
    const store = new MemoryStore();
    const model = scriptedModel([call('hang'), 'Done']);
    const agent = Agent.create({ name: 'a', model, tools: [anyTool('hang', never)], store });
    for await (const event of agent.stream('Go', { threadId: 't' })) {
      if (event.type === 'tool.started') break;
    }
    expect((await store.read('t', 0)).at(-1).status).toBe('stopped');
    expect(await agent.process('More', { threadId: 't' })).toBe('Done');
  });
});

describe('a reply that is no answer', () => {
  const run = (script) => Agent.create({ name: 'a', model: scriptedModel(script) }).process('Go');

  test('is asked for again when it is blank or only reasoning', async () => {
    expect(await run([{ reasoning: 'Hm' }, ' \n', 'Here'])).toBe('Here');
  });

  test('fails the run when it stays blank', async () => {
    await expect(run(['', '', ''])).rejects.toThrow('empty reply 3 times in a row');
  });

  test('is continued when the output limit cut it, and the pieces are joined', async () => {
    expect(await run([{ text: 'The first ha', finish: 'length' }, 'lf'])).toBe('The first half');
  });

  test('fails the run when it is a refusal', async () => {
    await expect(run([{ text: 'No', finish: 'refusal' }])).rejects.toThrow('refused');
  });
});

describe('outputSchema', () => {
  const outputSchema = z.object({ sku: z.string(), units: z.number() });

  test('keeps the tools, and retries with the validation errors', async () => {
    const model = scriptedModel([
      call('stock_level', { sku: 'A-17' }),
      '{"sku": "A-17", "units": "many"}',
      'Here it is:\n```json\n{"sku": "A-17", "units": 7}\n```',
    ]);
    const agent = Agent.create({ name: 'a', model, tools: { stock }, outputSchema });
    const order = await agent.process('Order');

    expectTypeOf(order).toEqualTypeOf<{ sku: string; units: number }>();
    expect(order).toEqual({ sku: 'A-17', units: 7 });
    expect(model.requests[2].tools).toHaveLength(1);
    expect(model.requests[2].system).toContain('"required":["sku","units"]');
    expect(textIn(model.requests[2])).toContain('units: Invalid input: expected number');
  });

  test('puts the value in run.finished', async () => {
    const model = scriptedModel(['{"sku": "B", "units": 1}']);
    const events = await collect(Agent.create({ name: 'a', model, outputSchema }).stream('Order'));
    expect(events.at(-1).output).toEqual({ sku: 'B', units: 1 });
  });

  test('gives up after three retries', async () => {
    const model = scriptedModel(() => 'Seven, I think');
    const answer = Agent.create({ name: 'a', model, outputSchema }).process('Order');
    await expect(answer).rejects.toMatchObject({ code: 'invalid-output' });
    expect(model.requests).toHaveLength(4);
  });
});
