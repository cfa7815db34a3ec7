import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { eventually } from '../../test/support/command.js';
import {
  agentWith,
  anyTool,
  call,
  collect,
  deferred,
  ofType,
  resultsIn,
  textIn,
  untilStopped,
} from '../../test/support/runs.js';
import { pipeline } from '../compose/pipeline.js';
import { MemoryStore } from './memory-store.js';
import { threadHandle } from './thread-handle.js';

const root = (work) => pipeline().step(work).build();
const thread = () => ({ store: new MemoryStore(), threadId: 't' });
const spawn = (work) =>
  anyTool('spawn', (_input, { run }) => run.children.start(work, 'Go', 'kid'));

describe('an orchestrator', () => {
  test('counts its children, and counts, drains or awaits their events', async () => {
    const gate = deferred();
    await root(async (_input, { children, events }) => {
      children.start((n) => n * 2, 1, 'quick');
      children.start(() => Promise.reject(new Error('Lost')), 1, 'bad');
      children.start(() => gate.promise, 1, 'slow');
      expect(children.running).toBe(3);
      await eventually(async () =>
        expect([children.running, await events.count()]).toEqual([1, 2]),
      );
      expect((await events.drain()).sort((a, b) => a.id.localeCompare(b.id))).toMatchObject([
        { kind: 'child', id: 'bad', ok: false, error: { message: 'Lost' } },
        { kind: 'child', id: 'quick', ok: true, output: 2 },
      ]);
      expect(await events.next({ timeoutMs: 1 })).toBeUndefined();
      gate.resolve('Late');
      expect(await collect(events)).toMatchObject([{ id: 'slow', output: 'Late' }]);
    }).process(1);
  });

  test('that returns early stops its children', async () => {
    const events = await collect(
      root((_input, run) => run.children.start(untilStopped, 1)).stream(1),
    );
    expect(ofType(events, 'step.finished')).toMatchObject([
      { error: { code: 'stopped' } },
      { output: { value: 'untilStopped-1' } },
    ]);
  });

  test('that is resumed gets each event once more, and no finished child runs again', async () => {
    const [controller, options] = [new AbortController(), thread()];
    const quick = vi.fn(() => 'Quick');
    const slow = vi.fn().mockImplementationOnce(untilStopped).mockReturnValue('Slow');
    const orchestrator = root(async (_input, { children, events }) => {
      for (const work of [quick, slow]) children.start(work, 1);
      const outputs = [];
      for await (const { output } of events) controller.abort(outputs.push(output));
      return outputs;
    });
    await expect(
      orchestrator.process(1, { ...options, signal: controller.signal }),
    ).rejects.toThrow('stopped');
    expect(await orchestrator.resume(options)).toEqual(['Quick', 'Slow']);
    expect(quick).toHaveBeenCalledOnce();
  });

  test('that has failed tries its failed children again, and not the others', async () => {
    const good = vi.fn(() => 'A');
    const flaky = vi.fn().mockRejectedValueOnce(new Error('429')).mockReturnValue('B');
    const orchestrator = root(async (_input, { children, events }) => {
      for (const work of [good, flaky]) children.start(work, 1);
      const all = await collect(events);
      if (all.some(({ ok }) => !ok)) throw new Error('A child failed');
      return all.map(({ output }) => output).sort();
    });
    const options = thread();
    await expect(orchestrator.process(1, options)).rejects.toThrow('A child failed');
    expect(await orchestrator.resume(options)).toEqual(['A', 'B']);
    expect(good).toHaveBeenCalledOnce();
  });

  test('that is resumed drains the same batches as before', async () => {
    const [controller, options] = [new AbortController(), thread()];
    const orchestrator = root(async (_input, run) => {
      const batches = [await run.events.drain()];
      for (const id of ['a', 'b']) {
        run.children.start(String, id, id);
        await eventually(() => expect(run.children.running).toBe(0));
        batches.push((await run.events.drain()).map(({ output }) => output));
      }
      controller.abort();
      run.signal.throwIfAborted();
      return batches;
    });
    await expect(
      orchestrator.process(1, { ...options, signal: controller.signal }),
    ).rejects.toThrow();
    expect(await orchestrator.resume(options)).toEqual([[], ['a'], ['b']]);
  });

  test('that polls loses no result when it is resumed', async () => {
    const [controller, options] = [new AbortController(), thread()];
    const slow = vi.fn().mockImplementationOnce(untilStopped).mockReturnValue('b');
    const orchestrator = root(async (_input, run) => {
      const { children, events } = run;
      const gate = deferred();
      for (const work of [() => gate.promise, slow]) children.start(work, 1);
      const outputs = [];
      for (let polls = 0; children.running > 0 || (await events.count()) > 0; polls++) {
        if (polls === 20) gate.resolve('a');
        await sleep(1, undefined, { signal: run.signal });
        if (outputs.push(...(await events.drain()).map(({ output }) => output))) controller.abort();
      }
      return outputs;
    });
    await expect(
      orchestrator.process(1, { ...options, signal: controller.signal }),
    ).rejects.toThrow();
    expect(await orchestrator.resume(options)).toEqual(['a', 'b']);
  });

  test('hears of a child whose own timeout ended it', async () => {
    const impatient = () => agentWith('a', ['Late']).process('Go', { signal: AbortSignal.abort() });
    const events = await root(
      (_input, run) => run.children.start(impatient, 1) && collect(run.events),
    ).process(1);
    expect(events).toMatchObject([{ ok: false, error: { code: 'failed' } }]);
  });

  test('cannot use one id for two steps', async () => {
    const twice = async (_input, run) => [
      await run.step('a', String, 1),
      await run.step('a', String, 2),
    ];
    await expect(root(twice).process(1)).rejects.toThrow('"a" has run already');
  });
});

describe("an agent's loop", () => {
  test('waits for a child without calling the model, then tells it the report', async () => {
    const [gate, options] = [deferred(), thread()];
    const agent = agentWith('a', [call('spawn'), 'Waiting', 'Still waiting', 'All done'], {
      tools: [spawn(() => gate.promise)],
    });
    const answer = agent.process('Go', options);
    await eventually(() => expect(agent.model.requests).toHaveLength(2));
    await threadHandle(options.store, 't').send('STEER');
    await eventually(() => expect(textIn(agent.model.requests[2])).toContain('STEER'));
    gate.resolve('REPORT');
    expect(await answer).toBe('All done');
    expect(textIn(agent.model.requests[3])).toMatch(/child kid .* has finished.*\n> REPORT/);
  });

  class Order {
    units = 42;
  }
  const circular = { name: 'loop' };
  circular.self = circular;

  test.each([
    ['that no store could keep', new Order(), '> {"units":42}'],
    ['that is no JSON', circular, 'its report cannot be shown'],
  ])('tells the model of a report %s', async (_name, report, told) => {
    const gate = deferred();
    const waiting = () => gate.resolve(report) ?? 'Waiting';
    const agent = agentWith('a', [call('spawn'), waiting, 'Done'], {
      tools: [spawn(() => gate.promise)],
    });
    expect(await agent.process('Go')).toBe('Done');
    expect(textIn(agent.model.requests[2])).toContain(told);
  });

  test('hears at its next run of a child that a stop cut short', async () => {
    const options = thread();
    const agent = agentWith('a', [call('spawn'), 'Waiting', 'I see'], {
      tools: [spawn(untilStopped)],
    });
    const stopped = expect(agent.process('Go', options)).rejects.toMatchObject({ code: 'stopped' });
    await eventually(() => expect(agent.model.requests).toHaveLength(2));
    expect(await threadHandle(options.store, 't').stop()).toBe(true);
    await stopped;
    expect(await agent.process('And now?', options)).toBe('I see');
    expect(textIn(agent.model.requests[2])).toMatch(/child kid .* did not finish/);
  });

  test('runs the agents that one reply calls side by side', async () => {
    const both = deferred();
    const helper = agentWith('helper', [() => both.promise, () => both.resolve('One') ?? 'Two']);
    const calls = ['A', 'B'].map((input) => ({ name: 'helper', input: { input } }));
    const agent = agentWith('a', [{ calls }, 'Done'], { tools: { helper } });
    await agent.process('Go');
    expect(resultsIn(agent.model.requests[1]).map(({ text }) => text)).toEqual(['One', 'Two']);
    expect(helper.model.requests.map(textIn)).toEqual(['A', 'B']);
  });
});

describe('needsApproval', () => {
  function payer(needsApproval, ...amounts) {
    const paid = [];
    const pay = anyTool('pay', ({ amount }) => paid.push(amount), { needsApproval });
    const agent = agentWith('a', [...amounts.map((amount) => call('pay', { amount })), 'Done'], {
      tools: [pay],
    });
    return { agent, paid, told: () => resultsIn(agent.model.requests.at(-1)).at(-1).text };
  }

  test('a predicate decides which calls ask, and the model reads the reason for a no', async () => {
    const { agent, paid, told } = payer(async ({ amount }) => amount > 9, 1, 10);
    const onApproval = vi.fn(() => ({ decision: 'deny', reason: 'Too much' }));
    await agent.process('Go', { onApproval });
    expect(onApproval.mock.calls).toMatchObject([
      [{ action: 'Call pay', subject: '{"amount":10}' }],
    ]);
    expect([paid, told()]).toEqual([[1], expect.stringContaining('Too much')]);
  });

  test('with nobody to answer it is denied', async () => {
    const { agent, paid, told } = payer(true, 1);
    await agent.process('Go');
    expect([paid, told()]).toEqual([[], expect.stringContaining('nobody is here')]);
  });

  test('a predicate that throws denies', async () => {
    const { agent, paid } = payer(() => Promise.reject(new Error('Broken')), 1);
    await agent.process('Go');
    expect(paid).toEqual([]);
  });

  test('with a store it waits for an answer from outside', async () => {
    const [{ agent, paid }, options] = [payer(true, 5), thread()];
    const answer = agent.process('Go', options);
    const handle = threadHandle(options.store, 't');
    await eventually(async () => expect(await handle.approvals()).toHaveLength(1));
    await expect(handle.approve('other', { decision: 'allow' })).rejects.toThrow('not waiting');
    await handle.approve((await handle.approvals())[0].approvalId, { decision: 'allow' });
    expect([await handle.approvals(), await answer, paid]).toEqual([[], 'Done', [5]]);
  });
});
