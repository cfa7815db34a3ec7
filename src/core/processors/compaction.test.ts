import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { anyTool, call, collect, count, resultsIn, textIn } from '../../../test/support/runs.js';
import { scriptedModel } from '../../testing/scripted-model.js';
import { Agent } from '../agent.js';
import { TenonError } from '../errors.js';
import { MemoryStore } from '../memory-store.js';
import { callsOf } from '../messages.js';
import { estimateMessages, estimatePreamble } from '../tokens.js';

const read = anyTool('read', ({ n, size = 1200 }) => `file-${n} ${'word '.repeat(size / 5)}`);

const sizeOf = (request) => estimatePreamble(request) + estimateMessages(request.messages);
const isSummary = (request) => request.system.includes('handover');

/** A model that refuses more than `limit` tokens, and any call that lacks its result. */
function strictModel({ limit, claimed = limit, work, summary = () => 'SUMMARY', density = 1 }) {
  let steps = 0;
  const answered = [];
  const respond = (request) => {
    const inputTokens = Math.ceil(sizeOf(request) * density);
    if (inputTokens > limit) return new TenonError('context-overflow', 'The prompt is too long.');
    if (isSummary(request)) return summary(request);
    const ids = request.messages.flatMap(({ content }) => callsOf(content).map(({ id }) => id));
    expect(resultsIn(request).map(({ callId }) => callId)).toEqual(ids);
    answered.push(request);
    const reply = work(steps++);
    return { ...(typeof reply === 'string' ? { text: reply } : reply), usage: { inputTokens } };
  };
  return Object.assign(scriptedModel(respond, { contextWindow: claimed }), { answered });
}

const reads = (total, size) => (n) => (n < total ? call('read', { n, size }) : 'Finished');
const agentOn = (model, options) =>
  Agent.create({ name: 'a', model, tools: [read], maxSteps: 1000, ...options });
const compactions = (events) => events.filter((it) => it.type === 'context.started' && it.messages);

describe('one request and sixty rounds', () => {
  test('are cut between rounds, and the request survives word for word', async () => {
    const model = strictModel({ limit: 6000, work: reads(60) });
    const events = await collect(agentOn(model).stream('THE-TASK'));

    expect(events.at(-1)).toMatchObject({ status: 'completed', text: 'Finished' });
    expect(compactions(events).length).toBeGreaterThan(2);
    expect(model.requests.every((request) => sizeOf(request) <= 6000)).toBe(true);
    for (const request of model.answered) expect(count(textIn(request), 'THE-TASK')).toBe(1);
    expect(textIn(model.answered.at(-1))).toMatch(/SUMMARY.*file-59/s);
  });

  test.each([
    ['says nothing', () => ' '],
    ['alone fails', () => new TenonError('model', 'Bad request')],
  ])('keep an excerpt when the summariser %s', async (_name, summary) => {
    const model = strictModel({ limit: 6000, work: reads(60), summary });
    const events = await collect(agentOn(model).stream('THE-TASK'));

    expect(events.at(-1).status).toBe('completed');
    expect(events.some(({ type }) => type === 'warning.raised')).toBe(true);
    const [notice] = compactions(events).at(-1).messages;
    expect(notice.content[0].text).toMatch(/THE-TASK.*Result of read: file-\d\d/s);
  });

  test('count the summaries in the cost of the run', async () => {
    const summary = () => ({ text: 'SUMMARY', usage: { cost: 1 } });
    const model = strictModel({ limit: 6000, work: reads(60), summary });
    const events = await collect(agentOn(model).stream('Go'));
    expect(events.at(-1).usage.cost).toBe(model.requests.filter(isSummary).length);
  });
});

test.each([2, 10])('a history of %i times what the server takes is summarised', async (times) => {
  const store = new MemoryStore();
  const roomy = strictModel({ limit: 1e6, work: reads(times * 15) });
  await agentOn(roomy, { store }).process('THE-TASK', { threadId: 't' });
  expect(sizeOf(roomy.requests.at(-1))).toBeGreaterThan(times * 5000);

  const summarised = [];
  const summary = (request) => `SUMMARY-${summarised.push(textIn(request))}`;
  const tight = strictModel({ limit: 5000, claimed: 1e6, work: () => 'Yes', summary });
  expect(await agentOn(tight, { store }).process('Still there?', { threadId: 't' })).toBe('Yes');

  const kept = textIn(tight.answered[0]);
  expect(kept).toMatch(new RegExp(`THE-TASK.*SUMMARY-${summarised.length}\\b.*Still there`, 's'));
  expect(summarised[1]).toContain('SUMMARY-1');
  for (let n = 0; n < times * 15; n++) expect(summarised.join() + kept).toContain(`file-${n} `);
});

test('an outage when a summary is due costs none of the history', async () => {
  const store = new MemoryStore();
  const roomy = strictModel({ limit: 1e6, work: reads(15) });
  await agentOn(roomy, { store }).process('Go', { threadId: 't' });
  const down = scriptedModel(() => new TenonError('model', 'No credit'), { contextWindow: 5000 });
  await expect(agentOn(down, { store }).process('More', { threadId: 't' })).rejects.toThrow(
    'No credit',
  );
  expect(compactions(await store.read('t', 0))).toEqual([]);
});

test('a finished task is not restarted, however full the window', async () => {
  const model = scriptedModel([{ text: 'Done', usage: { inputTokens: 7900 } }], {
    contextWindow: 8000,
  });
  expect(await agentOn(model).process('Go')).toBe('Done');
  expect(model.requests).toHaveLength(1);
});

test('a window barely larger than the fixed prompt ends the run with the cause', async () => {
  const model = strictModel({ limit: 3000, work: reads(60) });
  const answer = agentOn(model, { instructions: 'rule '.repeat(2100) }).process('Go');
  await expect(answer).rejects.toThrow(/does not fit .* Use a larger window/);
  expect(model.requests.length).toBeLessThan(4);
});

test('a model that cycles between rereading and compacting is stopped', async () => {
  const model = strictModel({ limit: 4000, work: (n) => call('read', { n: n % 7, size: 3000 }) });
  await expect(agentOn(model).process('Go')).rejects.toThrow('keeps rereading');
  expect(model.answered.length).toBeLessThan(25);
});

test('one result larger than the window is shortened, not dropped', async () => {
  const model = strictModel({ limit: 4000, work: reads(1, 80_000) });
  expect(await agentOn(model).process('THE-TASK')).toBe('Finished');
  expect(resultsIn(model.answered[1])[0].text).toMatch(/^file-0 .*Shortened to fit/s);
});

test('a message larger than the window fails its run, and not the thread', async () => {
  const agent = agentOn(strictModel({ limit: 4000, work: () => 'Hello' }));
  const huge = agent.process('word '.repeat(20_000), { threadId: 't' });
  await expect(huge).rejects.toMatchObject({ code: 'context-overflow' });
  expect(await agent.process('Hi', { threadId: 't' })).toBe('Hello');
});

test('pins come back at their latest text, once, whatever the summary says', async () => {
  const pin = {
    name: 'pin',
    async beforeInference(_inference, run) {
      await run.pin('rule', run.conversation.callIds.size < 3 ? 'OLD-RULE' : 'NEW-RULE');
      await run.pin('known', 'QUIET-FACT', { quiet: true });
    },
  };
  const model = strictModel({ limit: 6000, work: reads(40) });
  await agentOn(model, { processors: [pin] }).process('Go');

  expect(textIn(model.answered[4])).not.toContain('QUIET-FACT');
  const last = textIn(model.answered.at(-1));
  expect(['OLD-RULE', 'NEW-RULE', 'QUIET-FACT'].map((it) => count(last, it))).toEqual([0, 1, 1]);
});

test('any thread stays inside any workable window, and keeps its latest request', async () => {
  const turns = fc.array(fc.array(fc.integer({ min: 0, max: 30_000 }), { maxLength: 12 }), {
    minLength: 1,
    maxLength: 5,
  });
  const windows = fc.integer({ min: 3000, max: 20_000 });
  const densities = fc.constantFrom(0.8, 1, 1.5);
  const property = fc.asyncProperty(turns, windows, densities, async (sizes, limit, density) => {
    const script = sizes.flatMap((turn, t) => [
      ...turn.map((size, n) => call('read', { n: `${t}-${n}`, size: size - (size % 5) })),
      'Done',
    ]);
    const summary = () => 'A long summary. '.repeat(2000);
    const model = strictModel({ limit, density, summary, work: (n) => script[n] });
    const agent = agentOn(model);
    for (const turn of sizes.keys()) {
      expect(await agent.process(`TASK-${turn}.`, { threadId: 't' })).toBe('Done');
      expect(textIn(model.answered.at(-1))).toContain(`TASK-${turn}.`);
    }
  });
  await fc.assert(property, { numRuns: 150 });
});
