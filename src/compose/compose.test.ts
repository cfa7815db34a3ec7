import { describe, expect, test, vi } from 'vitest';
import * as z from 'zod';
import {
  agentWith,
  anyTool,
  call,
  collect,
  deferred,
  never,
  ofType,
  textIn,
  untilStopped,
} from '../../test/support/runs.js';
import { MemoryStore } from '../core/memory-store.js';
import { threadHandle } from '../core/thread-handle.js';
import { loop } from './loop.js';
import { parallel } from './parallel.js';
import { pipeline } from './pipeline.js';
import { router } from './router.js';

const double = (n) => n * 2;
const fail = () => Promise.reject(new Error('No stock'));
const priced = (text) => ({ text, usage: { inputTokens: 10, cost: 1 } });

describe('pipeline', () => {
  test("each step gets the last one's output, and an agent reads data as JSON", async () => {
    const buyer = agentWith('buyer', ['{"units": 3}'], {
      outputSchema: z.object({ units: z.number() }),
    });
    const risk = agentWith('risk', ['Low']);
    const review = pipeline()
      .step(buyer)
      .step(parallel({ risk, twice: (it) => it.units * 2 }))
      .build();
    expect(await review.process('A-17')).toEqual({ risk: 'Low', twice: 6 });
    expect(textIn(risk.model.requests[0])).toBe('{"units":3}');
  });

  test('a builder can be shared, and one step used twice', async () => {
    const start = pipeline().step(double);
    const [four, text] = [start.step(double).build(), start.step(String).build()];
    expect([await four.process(1), await text.process(1)]).toEqual([4, '2']);
  });

  test('a failure names its step, and no later one runs', async () => {
    const later = vi.fn();
    const inner = pipeline().step(fail).build({ name: 'inner' });
    await expect(pipeline().step(inner).step(later).build().process(1)).rejects.toMatchObject({
      path: '/1-inner/1-fail',
      message: 'Step "1-inner/1-fail" failed: No stock',
    });
    expect(later).not.toHaveBeenCalled();
  });

  test('without a store, any value passes; with one, only what it can keep', async () => {
    const links = pipeline()
      .step(() => new (class Link {})())
      .step((it) => it.constructor.name)
      .build();
    expect(await links.process(1)).toBe('Link');
    await expect(links.process(1, { store: new MemoryStore() })).rejects.toThrow(
      /cannot keep its output/,
    );
  });
});

describe('parallel', () => {
  test('branches run at the same time, more than a signal has room for listeners', async () => {
    const [all, warned] = [deferred(), vi.spyOn(process, 'emitWarning')];
    let started = 0;
    const branch = () => (++started === 50 ? all.resolve() : all.promise);
    const branches = Object.fromEntries(Array.from({ length: 50 }, (_, n) => [`b/${n}`, branch]));
    expect(Object.keys(await parallel(branches).process(1))).toEqual(Object.keys(branches));
    expect(warned).not.toHaveBeenCalled();
  });

  test('a failing branch stops its siblings, and its error is the one reported', async () => {
    const slow = pipeline()
      .step(agentWith('slow', [never]))
      .build();
    const events = await collect(parallel({ slow, untilStopped, fail }).stream('Go'));
    expect(events.at(-1).error.message).toBe('Step "fail" failed: No stock');
    const ends = ofType(events, 'step.finished').map(({ path, error }) => `${path} ${error.code}`);
    expect(ends.sort()).toEqual([
      '/fail failed',
      '/slow stopped',
      '/slow/1-slow stopped',
      '/untilStopped stopped',
    ]);
  });
});

describe('router', () => {
  const routes = { big: double, small: String };

  test('a function picks the route', async () => {
    const sorted = router({ by: (n) => (n > 9 ? 'big' : 'small'), routes });
    expect([await sorted.process(10), await sorted.process(1)]).toEqual([20, '1']);
  });

  test('an agent is shown the routes, and its answer is read as it is meant', async () => {
    const by = agentWith('triage', ['**Billing**.']);
    const billing = agentWith('billing', ['Refunded'], { goal: 'Settle invoices' });
    expect(await router({ by, routes: { billing, other: fail } }).process('Twice!')).toBe(
      'Refunded',
    );
    expect(textIn(by.model.requests[0])).toMatch(/- billing: Settle invoices\n- other\n.*Twice!/s);
    expect(textIn(billing.model.requests[0])).toBe('Twice!');
  });

  test('an answer that is no route is an error, unless there is a route for that', async () => {
    const by = () => 'constructor';
    await expect(router({ by, routes }).process(1)).rejects.toThrow(
      'not one of the routes: big, small',
    );
    expect(await router({ by, routes, otherwise: 'big' }).process(1)).toBe(2);
  });
});

describe('loop', () => {
  test('it feeds each output back until the condition holds', async () => {
    expect(await loop(double, { until: (n) => n > 9, max: 4 }).process(1)).toBe(16);
  });

  test('its cap is a limit, not a success', async () => {
    await expect(loop(double, { until: () => false, max: 3 }).process(1)).rejects.toMatchObject({
      code: 'limit',
    });
    expect(() => loop(double, { until: () => true })).toThrow('max must be a whole number');
  });
});

describe('through any nesting', () => {
  test("one stream has each agent's events under its path, and all of their usage", async () => {
    const clerk = agentWith('clerk', [priced('Three')]);
    const buyer = agentWith(
      'buyer',
      [{ ...call('ask_clerk', { input: 'Units?' }), ...priced('') }, priced('Buy')],
      { tools: { ask_clerk: clerk } },
    );
    const events = await collect(
      parallel({ buyer, other: agentWith('other', [priced('Fine')]) }).stream('Go'),
    );
    const said = ofType(events, 'text.delta').map(({ path, text }) => `${path} ${text}`);
    expect(said.sort()).toEqual(['/buyer Buy', '/buyer/ask_clerk-call_1_1 Three', '/other Fine']);
    expect(ofType(events, 'run.finished')).toMatchObject([
      { path: '/', usage: { inputTokens: 40, cost: 4 } },
    ]);
  });

  test('the budget is shared', async () => {
    const agent = agentWith('a', () => priced('More'));
    const endless = pipeline()
      .step(loop(agent, { until: () => false, max: 9 }))
      .build();
    await expect(endless.process('Go', { maxCost: 2 })).rejects.toMatchObject({
      code: 'limit',
      partial: { text: 'More' },
    });
    expect(agent.model.requests).toHaveLength(2);
  });

  test("an abort reaches a grandchild's tool, and the run ends once", async () => {
    const controller = new AbortController();
    const wait = anyTool('wait', (input, context) =>
      untilStopped(controller.abort(input), context),
    );
    const inner = agentWith('inner', [call('wait')], { tools: [wait] });
    const outer = agentWith('outer', [call('inner', { input: 'Go' })], { tools: [inner] });
    const events = await collect(parallel({ outer }).stream('Go', { signal: controller.signal }));
    expect(ofType(events, 'run.finished')).toMatchObject([{ status: 'stopped' }]);
    expect(ofType(events, 'tool.finished').map(({ name }) => name)).toEqual(['wait']);
  });

  test("approvals come to the root's callback, each with an id of its own", async () => {
    const pay = anyTool('pay', () => 'Paid', { needsApproval: true });
    const payer = () => agentWith('payer', [call('pay'), 'Done'], { tools: [pay] });
    const onApproval = () => ({ decision: 'allow' });
    const events = await collect(parallel({ a: payer(), b: payer() }).stream('Go', { onApproval }));
    expect(ofType(events, 'approval.answered').map(({ approvalId }) => approvalId)).toEqual([
      '/a:call_1_1',
      '/b:call_1_1',
    ]);
  });

  test('steps that nest without end meet a limit', async () => {
    const again = (input, run) => run.step('again', again, input);
    await expect(pipeline().step(again).build().process(1)).rejects.toThrow('more than 64 deep');
  });
});

test("a step's own budget holds within the run's", async () => {
  const agent = agentWith('a', () => priced('More'));
  const capped = loop(agent, { until: () => false, max: 9, maxCost: 2 });
  await expect(pipeline().step(agent).step(capped).build().process('Go')).rejects.toThrow(
    '"2-loop" reached its budget',
  );
  expect(agent.model.requests).toHaveLength(3);
});

test('a message reaches one agent of a composition, and not its child', async () => {
  const [options, gate] = [{ store: new MemoryStore(), threadId: 't' }, deferred()];
  const child = agentWith('child', [
    async () => {
      await threadHandle(options.store, 't').send('STEER');
      return 'Report';
    },
  ]);
  const first = agentWith(
    'first',
    [call('child', { input: 'Go' }), () => gate.resolve('Too') ?? 'Done'],
    { tools: [child] },
  );
  const second = agentWith('second', [() => gate.promise]);
  await parallel({ first, second }).process('Go', options);
  expect(textIn(first.model.requests[1])).toContain('STEER');
});

test('an output that JSON cannot hold still ends the run', async () => {
  const ring = {};
  ring.ring = ring;
  expect(
    await pipeline()
      .step(() => ring)
      .build()
      .process(1),
  ).toBe(ring);
});
