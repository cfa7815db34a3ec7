import { describe, expect, test } from 'vitest';
import { APIS } from '../../test/support/model-server.js';
import {
  assistant,
  call,
  connect,
  modelAt,
  PNG,
  result,
  talkTo,
  turnOf,
  user,
} from '../../test/support/wire/connect.js';
import { callsOf, textOf } from '../core/messages.js';

const READ = { name: 'read_file', input: { path: 'a.txt' } };
const FAKE_IMAGE = { ...PNG, data: 'bm90IGFuIGltYWdl' };

const historyOf = ({ body }) =>
  JSON.stringify(body.messages ?? body.input ?? body.contents, (key, value) =>
    key === 'cache_control' ? undefined : value,
  );

describe.each(APIS)('%s', (api) => {
  test('streams reasoning, text and calls into one reply', async () => {
    const usage = { input: 900, output: 40 };
    const script = [{ reasoning: 'Hmm, so.', text: 'Reading 😀.', calls: [READ, READ], usage }];
    const { ask, eventsOf, model, requests } = await connect(api, script);
    const reply = await ask();

    expect(reply).toMatchObject({
      content: [
        { type: 'reasoning', text: 'Hmm, so.' },
        { type: 'text', text: 'Reading 😀.' },
        { type: 'tool-call', id: 'call_1_0', ...READ },
        { type: 'tool-call', id: 'call_1_1', ...READ },
      ],
      finish: 'stop',
      usage: { inputTokens: 900, outputTokens: 40 },
      model: model.id,
    });
    expect(eventsOf('text.delta').map(({ text }) => text)).toEqual(['Readi', 'ng 😀.']);
    expect(eventsOf('reasoning.delta').map(({ text }) => text)).toEqual(['Hmm,', ' so.']);
    expect(requests).toMatchObject([{ system: 'Be brief.', tools: ['read_file', 'list_all'] }]);
  });

  test('each request extends the one before, also in a new process', async () => {
    const { url, requests } = await connect(api, () => ({
      reasoning: `Thought ${requests.length}`,
      text: 'On it.',
      calls: requests.length % 2 ? [READ, READ] : [],
    }));
    const messages = [user('Fix it', PNG)];
    for (let step = 0; step < 4; step++) {
      messages.push(...turnOf(await talkTo(modelAt(api, url)).ask(messages)));
    }

    expect(requests.flatMap((request) => request.violations)).toEqual([]);
    for (const [index, request] of requests.slice(1).entries()) {
      const before = historyOf(requests[index]).slice(0, -1);
      expect(historyOf(request).slice(0, before.length)).toBe(before);
    }
    expect(historyOf(requests[3])).toMatch(/signed-|Thought 3/);
  });

  test('drops the reasoning and signatures of another model or an earlier context', async () => {
    const script = [
      { reasoning: 'Private', text: 'Hi', calls: [READ] },
      { text: 'A' },
      { text: 'B' },
    ];
    const { ask, requests } = await connect(api, script);
    const [message, ...results] = turnOf(await ask());
    for (const origin of ['other/model', undefined]) {
      await ask([user('Hello'), { ...message, origin }, ...results], { system: 'Changed' });
      expect(requests.at(-1).text).not.toMatch(/Private|signed-/);
    }
    expect(requests).toHaveLength(3);
  });

  test('reads empty arguments as {} and replays them as {}', async () => {
    const script = [{ calls: [{ name: 'list_all', json: '' }] }, { text: 'Done' }];
    const { ask, requests } = await connect(api, script);
    const reply = await ask();
    await ask([user('Hello'), ...turnOf(reply)]);

    expect(reply.content).toMatchObject([{ name: 'list_all' }]);
    expect(reply.content[0].input).toEqual({});
    expect(reply.content[0].problem).toBeUndefined();
    expect(historyOf(requests[1])).toMatch(/"(input|args|arguments)":"?\{\}/);
  });

  test('leaves out blank text and empty turns, and fills an empty result', async () => {
    const script = [{ reasoning: 'Only this' }, { text: ' \n' }, { text: 'Done' }];
    const { ask, requests } = await connect(api, script);
    const thought = await ask();
    const blank = await ask();
    const round = [assistant(' ', call('a')), result('a', '')];
    await ask([user('Hello', ''), ...turnOf(thought), ...turnOf(blank), ...round]);

    expect(blank.content).toEqual([]);
    expect(requests[2].toolResults).toEqual([{ id: 'a', text: '(no output)' }]);
    expect(requests[2].text).not.toContain('Only this');
  });

  test('sends a history with calls of tools that the request does not list', async () => {
    const { ask, requests } = await connect(api, [{ text: 'Done' }]);
    const name = 'rare_tool';
    await ask([user('Hi'), assistant({ ...call('a'), name }), { ...result('a', 'Ran'), name }]);
    expect(requests[0].toolResults).toMatchObject([{ id: 'a' }]);
    expect(historyOf(requests[0])).toContain(name);
  });

  test('shows the model images from the user and from tools', async () => {
    const { ask, requests } = await connect(api, [{ text: 'Three dots' }]);
    const failed = { ...result('b', 'Broken', PNG), isError: true };
    await ask([user(PNG), assistant(call('a'), call('b')), result('a', PNG), failed]);

    expect(requests[0].text.split(PNG.data)).toHaveLength(4);
    expect(requests[0].toolResults.map(({ id }) => id)).toEqual(['a', 'b']);
  });

  test('swaps a refused image for a note, from then on, and keeps the others', async () => {
    const { ask, requests, eventsOf } = await connect(api, [{ text: 'A' }, { text: 'B' }]);
    const messages = [user(PNG), assistant(call('a')), result('a', FAKE_IMAGE)];
    const reply = await ask(messages);
    await ask(structuredClone([...messages, ...turnOf(reply)]));

    expect(requests.map(({ violations }) => violations.length)).toEqual([1, 0, 0]);
    expect(requests[2].toolResults[0].text).toContain('the provider refused it');
    expect(requests[2].text).toContain(PNG.data);
    expect(eventsOf('model.retrying')).toHaveLength(1);
  });

  test('reports an overflow as such, and does not retry it', async () => {
    const { ask, requests } = await connect(api, [{ overflow: true }]);
    await expect(ask()).rejects.toMatchObject({ code: 'context-overflow' });
    expect(requests).toHaveLength(1);
  });

  test('says when the output limit cut the reply short', async () => {
    const { ask } = await connect(api, [{ text: 'Once upon', finish: 'length' }]);
    expect(await ask()).toMatchObject({ finish: 'length', content: [{ text: 'Once upon' }] });
  });

  test.each([
    ['an error event', { text: 'Partial', error: { message: 'Overloaded' } }],
    ['a bare JSON error', { raw: '{\n  "error": {"message": "Overloaded"}\n}' }],
    ['an end without a finish marker', { text: 'Partial', calls: [READ], end: 'early' }],
    ['a dropped connection', { text: 'Partial', calls: [READ], end: 'drop' }],
    ['an empty body', { raw: '' }],
  ])('discards the attempt and retries after %s in a 200 stream', async (_, failure) => {
    const { ask, events, eventsOf } = await connect(api, [failure, { text: 'Whole' }]);
    const reply = await ask();

    expect(textOf(reply.content)).toBe('Whole');
    expect(callsOf(reply.content)).toEqual([]);
    expect(eventsOf('model.retrying')).toHaveLength(1);
    const reset = events.findIndex(({ type }) => type === 'model.retrying');
    expect(events.slice(reset + 1).map(({ text }) => text)).toEqual(['Who', 'le']);
  });

  test('retries a stream that goes on sending only pings', async () => {
    const script = [{ text: 'Partial', end: 'stall' }, { text: 'Whole' }];
    const limits = { betweenTokensMs: 300 };
    const { ask, eventsOf } = await connect(api, script, { limits });

    expect(textOf((await ask()).content)).toBe('Whole');
    expect(eventsOf('model.retrying')[0].reason).toContain('sent nothing for 0.3 s');
  });

  test('stops with the abort reason in the middle of a stalled stream', async () => {
    const { ask, requests } = await connect(api, [{ text: 'Partial', end: 'stall' }]);
    const controller = new AbortController();
    const reason = new Error('Esc');
    const asking = ask(undefined, {
      signal: controller.signal,
      onEvent: () => controller.abort(reason),
    });

    await expect(asking).rejects.toBe(reason);
    expect(requests).toHaveLength(1);
  });
});

// Gemini and Ollama send arguments as objects, which cannot be cut off.
describe.each(['anthropic', 'openai', 'openrouter', 'openai-compatible'])('%s arguments', (api) => {
  test.each([
    ['{"path": "half a fi', 'length', 'truncated'],
    ['{"path": "half a fi', 'stop', 'truncated'],
    ['', 'length', 'truncated'],
    ["{'path': 'a.txt'}", 'stop', 'malformed'],
    ['["a.txt"]', 'stop', 'malformed'],
  ])('%s with finish %s are never repaired, and are %s', async (json, finish, problem) => {
    const script = [{ calls: [READ, { name: 'read_file', json }], finish }, { text: 'Sorry' }];
    const { ask, requests } = await connect(api, script);
    const reply = await ask();
    await ask([user('Hello'), ...turnOf(reply)]);

    expect(callsOf(reply.content).map((each) => [each.input, each.problem])).toEqual([
      [READ.input, undefined],
      [{}, problem],
    ]);
    expect(requests[1].violations).toEqual([]);
  });
});

describe.each(['anthropic', 'openai', 'google', 'openrouter'])('%s', (api) => {
  test('strips refused signatures once, and keeps later ones', async () => {
    const { ask, requests } = await connect(api, () => ({
      reasoning: `Thought ${requests.length}`,
      calls: [READ],
    }));
    const turn = JSON.stringify(turnOf(await ask())).replaceAll('signed-', 'signed-stale');
    const messages = [user('Hello'), ...JSON.parse(turn)];
    await ask([...messages, ...turnOf(await ask(messages))]);

    expect(requests.map(({ violations }) => violations.length)).toEqual([0, 1, 0, 0]);
    expect(requests[3].text).toContain('signed-');
    expect(requests[3].text).not.toContain('signed-stale');
  });

  test('does not send back reasoning whose signature never came', async () => {
    const { ask, requests, model } = await connect(api, [{ text: 'Done' }]);
    const cutOff = {
      ...assistant({ type: 'reasoning', text: 'Unsigned' }, 'Hi'),
      origin: model.id,
    };
    await ask([user('Hello'), cutOff, user('More')]);
    expect(requests[0].text).not.toContain('Unsigned');
  });

  test('says when the provider declined to go on', async () => {
    const { ask } = await connect(api, [{ finish: 'refusal' }]);
    expect(await ask()).toMatchObject({ finish: 'refusal', content: [] });
  });
});

describe('cost', () => {
  test('prices cached and uncached tokens apart', async () => {
    const usage = { input: 100_000, cacheRead: 80_000, cacheWrite: 10_000, output: 1000 };
    const { ask } = await connect('anthropic', [{ text: 'Hi', usage }]);
    expect((await ask()).usage).toEqual({
      inputTokens: 100_000,
      outputTokens: 1000,
      cacheReadTokens: 80_000,
      cacheWriteTokens: 10_000,
      cost: expect.closeTo(0.02 + 0.008 + 0.025 + 0.01, 6),
    });
  });

  test.each([
    ['has a higher rate for a long prompt', 'openai', undefined, { input: 300_000, output: 0 }, 3],
    ['is what OpenRouter charged', 'openrouter', undefined, { cost: 0.25 }, 0.25],
    ['is unknown for an unknown model', 'anthropic', 'kimi-k3', {}, null],
    ['is nothing in Ollama', 'ollama', undefined, {}, 0],
  ])('%s', async (_, api, id, usage, cost) => {
    const { ask } = await connect(api, [{ text: 'Hi', usage }], { id });
    expect((await ask()).usage.cost).toBe(cost);
  });
});

test('prices a model that is newer than the catalogue like its sibling, and says so once', async () => {
  const script = () => ({ text: 'Hi', usage: { input: 1000, output: 0 } });
  const { ask, eventsOf } = await connect('openai', script, { id: 'gpt-6.4-sol' });
  await ask();
  expect((await ask()).usage.cost).toBe(0.002);
  expect(eventsOf('warning')).toMatchObject([
    { text: expect.stringContaining('like gpt-6.2-sol, so its cost is an estimate') },
  ]);
});

test('estimates the tokens that a server does not report', async () => {
  const raw = [{ choices: [{ delta: { content: 'Hi there' }, finish_reason: 'stop' }] }];
  const { ask } = await connect('openai-compatible', [{ raw }]);
  const reply = await ask([user('word'.repeat(1000))], { system: '', tools: [] });
  expect(reply.usage).toMatchObject({ inputTokens: 1054, outputTokens: 3 });
});

test.each([
  ['openai-compatible', { status: 500, error: 'image input is not supported' }, false],
  ['openrouter', { status: 404, error: 'No endpoints found that support image input' }, false],
  ['openai', { status: 503, error: 'The image service is busy' }, true],
])('after %s answers %j, the image is sent again: %s', async (api, failure, isSent) => {
  const { ask, requests } = await connect(api, [failure, { text: 'Hi' }]);
  await ask([user('Look', PNG)]);
  expect(requests[1].text.includes(PNG.data)).toBe(isSent);
});

test.each(APIS.filter((api) => api !== 'ollama'))('%s keeps its connection open', async (api) => {
  const { ask, connections } = await connect(api, () => ({ text: 'Hi' }));
  for (let step = 0; step < 6; step++) await ask();
  // A step may begin while the response before it is still ending.
  expect(connections.length).toBeLessThanOrEqual(2);
});

test.each([
  [
    402,
    'This request requires more credits, or fewer max_tokens. You requested up to 128000 tokens, but can only afford 20000.',
    10_000,
  ],
  [400, 'max_tokens: 128000 > 64000, which is the maximum for claude-sonnet-5-6-20261201', 64_000],
  [400, 'max_tokens is too large', 64_000],
])('asks for the whole output limit, and for less after %i: %s', async (status, error, limit) => {
  const script = [{ status, error }, { text: 'A' }, { text: 'B', finish: 'length' }, { text: 'C' }];
  const { ask, requests } = await connect('openrouter', script);
  for (let step = 0; step < 3; step++) await ask();
  expect(requests.map(({ body }) => body.max_tokens)).toEqual([128_000, limit, limit, 128_000]);
});

test('a known model keeps its window and its output limit, whatever a gateway guesses', async () => {
  const id = 'claude-opus-5-6';
  const routes = { '/v1/models': { data: [{ id, max_output_tokens: 64_000 }] } };
  const { ask, model, requests } = await connect('openai-compatible', [{ text: 'Hi' }], {
    id,
    routes,
  });
  expect(await model.contextWindow()).toBe(1_000_000);
  await ask();
  expect(requests[0].body.max_tokens).toBe(128_000);
});

test('keeps the output limit inside the window', async () => {
  const { ask, requests } = await connect('anthropic', [{ text: 'Hi' }], { contextWindow: 30_000 });
  await ask([user('word'.repeat(20_000))], { system: '', tools: [] });
  expect(requests[0].body.max_tokens).toBe(4473);
});

test('cuts off a reply that has no end in sight', async () => {
  const script = [{ text: 'again '.repeat(1000), end: 'stall' }];
  const { ask } = await connect('openai-compatible', script, { limits: { replyCharacters: 2000 } });
  await expect(ask()).rejects.toThrow('the reply exceeded 2000 characters');
});
