import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { APIS, startModelServer } from '../../test/support/model-server.js';
import { connect, modelAt, talkTo } from '../../test/support/wire/connect.js';
import { textOf } from '../core/messages.js';
import { failureFrom } from './failure.js';
import { HOSTED_LIMITS } from './limits.js';
import { Retries } from './retries.js';

const OK = { text: 'Hi' };
const geminiQuota = (quotaId) => ({
  status: 'RESOURCE_EXHAUSTED',
  message: 'You exceeded your current quota.',
  details: [{ violations: [{ quotaId }] }, { retryDelay: '0.02s' }],
});

test.each([
  ['openai', { status: 429, error: { type: 'insufficient_quota' } }],
  ['openai', { status: 429, error: { code: 'project_spend_limit_exceeded' } }],
  ['openai', { text: 'Par', error: { code: 'credit_balance_exhausted', message: 'No credit' } }],
  [
    'anthropic',
    { status: 429, error: { details: { error_code: 'enforced_spend_limit_reached' } } },
  ],
  ['google', { status: 429, error: geminiQuota('GenerateRequestsPerDayPerProject') }],
  [
    'anthropic',
    { status: 429, error: 'Too many tokens per day, please wait before trying again.' },
  ],
  ['anthropic', { error: { type: 'billing_error' } }],
  ['openai-compatible', { status: 429, error: { type: 'budget_exceeded' } }],
  ['openrouter', { status: 402, error: 'Insufficient credits' }],
])('does not retry exhausted quota: %s %j', async (api, failure) => {
  const { ask, requests } = await connect(api, [failure, OK]);
  await expect(ask()).rejects.toThrow("Check the account's credit");
  expect(requests).toHaveLength(1);
});

test.each([
  ['openai', { status: 429, error: 'Quota per minute', headers: { 'retry-after': '0.03' } }, 30],
  ['anthropic', { status: 529, headers: { 'retry-after-ms': '15', 'retry-after': '9' } }, 15],
  ['anthropic', { status: 503, headers: { 'retry-after': new Date(0).toUTCString() } }, 1],
  ['openai', { status: 429, error: 'Rate limit reached. Please try again in 25ms.' }, 25],
  ['openai', { status: 429, error: 'Please retry after 0.04 seconds.' }, 40],
  ['google', { status: 429, error: geminiQuota('GenerateRequestsPerMinute') }, 20],
])(
  'waits as long as a passing throttle asks, and says so: %s %j',
  async (api, failure, delayMs) => {
    const { ask, eventsOf } = await connect(api, [failure, OK]);
    await ask();
    const reason = expect.stringContaining(`HTTP ${failure.status}`);
    expect(eventsOf('model.retrying')).toMatchObject([{ delayMs, reason }]);
  },
);

test('retries an endless 503 until its time is up, after longer and longer waits', async () => {
  const page = '<html><title>Service Unavailable</title><img src="/image.png"></html>';
  const script = () => ({ status: 503, raw: page });
  const { ask, eventsOf } = await connect('openai', script);

  await expect(ask()).rejects.toMatchObject({
    code: 'model',
    message: expect.stringMatching(/failed after 1\d attempts: HTTP 503, Service Unavailable\./),
  });
  const waits = eventsOf('model.retrying');
  expect(waits.slice(1).every((it, index) => it.delayMs > waits[index].delayMs)).toBe(true);
  expect(waits.slice(0, 2).map((it) => it.waitLeftMs)).toEqual([500, 499]);
});

test('by default an outage is retried for ten minutes, at least every 30 s', () => {
  const retries = new Retries(HOSTED_LIMITS);
  const next = () => retries.delayAfter(failureFrom('Overloaded', 529), true);
  const delays = [];
  for (let delay = next(); delay; delay = next()) delays.push(delay);

  expect(delays.reduce((sum, delay) => sum + delay)).toBeGreaterThanOrEqual(600_000);
  expect(Math.max(...delays)).toBeLessThanOrEqual(30_000);
  expect(delays.length).toBeLessThan(35);
});

test.each([
  ['a reply that breaks off', 'anthropic', { text: 'Par', error: 'Overloaded' }],
  ["a local server's 500", 'ollama', { status: 500, error: 'out of memory' }],
  ['an unknown error inside a stream', 'ollama', { error: 'error parsing tool call' }],
  [
    "a gateway's 500 for a bad request",
    'openai',
    { status: 500, error: 'litellm.BadRequestError' },
  ],
  [
    "a gateway's 503 for a wrong name",
    'openai',
    { status: 503, error: { code: 'model_not_found' } },
  ],
  ['a server that has no POST', 'openai', { status: 501, raw: 'Unsupported method' }],
])('%s is retried only six times', async (_, api, failure) => {
  const { ask } = await connect(api, () => failure);
  await expect(ask()).rejects.toThrow('failed after 7 attempts');
});

test.each(APIS)(
  '%s outlasts an overload that is reported after the stream has opened',
  async (api) => {
    const overloads = Array(8).fill({ error: { type: 'overloaded_error', message: 'Overloaded' } });
    const { ask } = await connect(api, [...overloads, OK]);
    expect(textOf((await ask()).content)).toBe('Hi');
  },
);

test('the time that failed attempts take counts towards the ten minutes', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const timesOut = () => {
    vi.setSystemTime(Date.now() + 300_000);
    return { status: 504 };
  };
  const { ask } = await connect('openai', timesOut, { limits: { longestWaitMs: 600_000 } });
  await expect(ask()).rejects.toThrow('failed after 3 attempts');
});

test('says how to reach a model that takes tools only through the Responses API', async () => {
  const error =
    'Function tools are not supported in /v1/chat/completions. Please use /v1/responses.';
  const { ask } = await connect('openai-compatible', [{ status: 400, error }], { id: 'gpt-6-sol' });
  await expect(ask()).rejects.toThrow('Use openai/gpt-6-sol, with this address in OPENAI_BASE_URL');
});

test('waits for a server that has answered before to come back', async () => {
  const first = await startModelServer([OK]);
  const { ask, eventsOf } = talkTo(modelAt('anthropic', first.url));
  await ask();
  await first.close();

  await expect(ask()).rejects.toThrow(/failed after 1\d attempts: cannot reach/);
  expect(eventsOf('model.retrying')[0].waitLeftMs).toBe(500);
});

describe.each([[[]], [[{ type: 'response.output_text.delta', item_id: 'm', delta: 'Par' }]]])(
  'response.failed after %j',
  (before) => {
    const failed = (error) => ({
      raw: [...before, { type: 'response.failed', sequence_number: 1, response: { error } }],
    });

    test('waits as long as its message asks', async () => {
      const error = { code: 'rate_limit_exceeded', message: 'Please try again in 0.045s.' };
      const { ask, eventsOf } = await connect('openai', [failed(error), OK]);
      await ask();
      const reason = 'openai/gpt-5.5: Please try again in 0.045s.';
      expect(eventsOf('model.retrying')).toMatchObject([{ delayMs: 45, reason }]);
    });

    test('is final for a fault in the request', async () => {
      const { ask, requests } = await connect('openai', [
        failed({ code: 'invalid_image', message: 'No' }),
        OK,
      ]);
      await expect(ask()).rejects.toThrow('failed: No.');
      expect(requests).toHaveLength(1);
    });

    test('is final for a policy', async () => {
      const error = { code: 'cyber_policy', message: 'This content was flagged.' };
      const { ask } = await connect('openai', [failed(error), OK]);
      await expect(ask()).rejects.toThrow(/^openai\/gpt-5.5 failed: This content was flagged\.$/);
    });
  },
);

test.each([
  'Input is too long for requested model.',
  'Your request exceeded model token limit: 262144',
  "The input (9 tokens) is longer than the model's context length (8 tokens).",
  'invalid params, context window exceeds limit',
  'Range of input length should be [1, 129024]',
  'Prompt exceeds max length',
])('"%s" is an overflow', async (error) => {
  const { ask } = await connect('openai-compatible', [{ status: 400, error }]);
  await expect(ask()).rejects.toMatchObject({ code: 'context-overflow' });
});

test('does not wait for an hour', async () => {
  const { ask } = await connect('openai', [{ status: 429, headers: { 'retry-after': '3600' } }]);
  await expect(ask()).rejects.toThrow('asks for a wait of 3600 s');
});

test.each([
  [{ status: 400 }, 1],
  [{ status: 403 }, 1],
  [{ status: 408 }, 2],
  [{ status: 500, headers: { 'x-should-retry': 'false' } }, 1],
  [{ status: 400, headers: { 'x-should-retry': 'true' } }, 2],
  [{ text: 'Par', error: { type: 'invalid_request_error', message: 'No' } }, 1],
  [{ text: '{"a', finish: 'schema_enforcement_failed' }, 2],
])('%j is tried %i time(s)', async (failure, attempts) => {
  const { ask, requests } = await connect('anthropic', [failure, OK]);
  await ask().catch(() => {});
  expect(requests).toHaveLength(attempts);
});

test('an abort ends the wait between attempts', async () => {
  const { ask } = await connect('openai', [{ status: 429, headers: { 'retry-after': '100' } }], {
    limits: HOSTED_LIMITS,
  });
  const controller = new AbortController();
  const onEvent = () => setImmediate(() => controller.abort('stop'));
  await expect(ask(undefined, { signal: controller.signal, onEvent })).rejects.toBe('stop');
});

test('waits longer for the first token than between tokens', async () => {
  const limits = { betweenTokensMs: 200 };
  const { ask, requests } = await connect('ollama', () => sleep(500, OK), { limits });
  expect(textOf((await ask()).content)).toBe('Hi');
  expect(requests).toHaveLength(1);
});

test('gives up on a server that never answers', async () => {
  const limits = { firstTokenMs: 50 };
  const { ask } = await connect('openai-compatible', () => new Promise(() => {}), { limits });
  await expect(ask()).rejects.toThrow('failed after 3 attempts: the model sent nothing for 0.05 s');
});

test.each([
  ['ollama', '/api/chat', 'Start Ollama with `ollama serve`'],
  ['openai-compatible', '/v1/chat/completions', 'correct OPENAI_COMPATIBLE_BASE_URL'],
  ['anthropic', '/v1/messages', 'Check your network and ANTHROPIC_BASE_URL'],
])('names the URL, the cause and the fix when %s refuses to connect', async (api, path, fix) => {
  const { url, close } = await startModelServer([]);
  await close();
  const error = await talkTo(modelAt(api, url))
    .ask()
    .catch((thrown) => thrown);

  expect(error.message).toContain(`3 attempts: cannot reach ${url}${path} (connection refused`);
  expect(error.message).toContain(fix);
});

test.each(APIS)('%s never shows a key that the server quotes', async (api) => {
  const key = 'test-key-0123456789';
  const env = { OLLAMA_API_KEY: key, OPENAI_COMPATIBLE_API_KEY: key };
  const script = [500, 401].map((status) => ({ status, error: `Incorrect key ${key}` }));
  const { ask, events } = await connect(api, script, { env });
  const error = await ask().catch((thrown) => thrown);

  expect(error.message).toMatch(/HTTP 401, Incorrect key \[key\]\. Set \w+_API_KEY to a valid key/);
  expect(JSON.stringify([events, error.stack, error.cause])).not.toContain(key);
});

test('says so when the address serves a web page', async () => {
  const { ask } = await connect('openai-compatible', [{ raw: '<html><title>My app</title>' }]);
  await expect(ask()).rejects.toThrow(/not an event stream: My app.*is the root of the API/);
});

test('says how to download a model that Ollama lacks', async () => {
  const script = [{ status: 404, error: "model 'llama-vision' not found" }];
  const { ask } = await connect('ollama', script, { id: 'llama-vision' });
  await expect(ask()).rejects.toThrow('`ollama pull llama-vision`');
});
