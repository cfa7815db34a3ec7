import { expect, test } from 'vitest';
import { anyTool, call, resultsIn } from '../../../test/support/runs.js';
import { scriptedModel } from '../../testing/scripted-model.js';
import { Agent } from '../agent.js';

function run(script, execute, processors = [], options = {}) {
  const model = scriptedModel(script);
  const tools = [anyTool('look', execute, options)];
  const agent = Agent.create({ name: 'a', model, tools, processors, maxSteps: 40 });
  return { model, answer: agent.process('Go') };
}

const tenLooks = (_request, n) => (n < 10 ? call('look') : 'Done');
const wasTold = (request) => resultsIn(request).at(-1).text.includes('same result');

test('a model that repeats a call is told at the third, and stopped at the fifth', async () => {
  const { model, answer } = run(tenLooks, () => 'Nothing');
  await expect(answer).rejects.toMatchObject({
    code: 'limit',
    message: expect.stringContaining('kept calling look'),
  });
  expect(model.requests.slice(1).map(wasTold)).toEqual([false, false, true, true]);
});

test('a cycle of different calls is a loop too', async () => {
  const { model, answer } = run(
    (_request, n) => call('look', { at: n % 3 }),
    () => 'Nothing',
  );
  await expect(answer).rejects.toThrow('kept calling');
  expect(model.requests).toHaveLength(15);
});

test('a duration does not make the same failure new', async () => {
  let ms = 0;
  await expect(run(tenLooks, () => `1 failed in 0.0${ms++}s`).answer).rejects.toThrow('kept');
});

test('a tool that says it is polled may keep giving the same answer, but not the same error', async () => {
  const polled = (execute) => run(tenLooks, execute, [], { isPolled: true }).answer;
  expect(await polled(() => 'pending')).toBe('Done');
  await expect(polled(() => Promise.reject(new Error('No such job')))).rejects.toThrow('kept');
});

test('polling that shows progress is left alone', async () => {
  let percent = 0;
  expect(await run(tenLooks, () => `${percent++}% built`).answer).toBe('Done');
});

test('a call that only waits is left alone', async () => {
  const isWait = { toResult: () => ({ content: [], isWait: true }) };
  const tools = [anyTool('look', () => 'Slept', isWait)];
  const agent = Agent.create({ name: 'a', model: scriptedModel(tenLooks), tools });
  expect(await agent.process('Go')).toBe('Done');
});

test('a stream of notices does not hide a loop', async () => {
  const news = { name: 'news', beforeInference: (_inference, run) => run.notify('More output') };
  await expect(run(tenLooks, () => 'Nothing', [news]).answer).rejects.toThrow('kept calling');
});

test('a model is never stopped before it could read the warning', async () => {
  const burst = { calls: Array(8).fill({ name: 'look' }) };
  expect(await run([burst, 'Sorry'], () => 'Nothing').answer).toBe('Sorry');
});

test('the order of its arguments does not make a call new', async () => {
  const script = (_request, n) => call('look', n % 2 ? { a: 1, b: 2 } : { b: 2, a: 1 });
  const { model, answer } = run(script, () => 'Nothing');
  await expect(answer).rejects.toThrow('kept calling');
  expect(model.requests).toHaveLength(5);
});
