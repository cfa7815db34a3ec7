import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { environmentFor } from '../../test/support/model-server.js';
import { serve, talkTo } from '../../test/support/wire/connect.js';
import { textOf } from '../core/messages.js';
import { listedFacts } from './catalogue.js';
import { endpointOf } from './endpoint.js';
import { KEY_VARIABLES, PROVIDERS } from './providers.js';
import { resolveModel } from './resolve-model.js';

const KEYS = { ANTHROPIC_API_KEY: 'a', OPENAI_API_KEY: 'o', GEMINI_API_KEY: 'g' };
const limits = { retryDelayMs: 1 };

test.each([
  [undefined, KEYS, 'anthropic/claude-sonnet-5-6'],
  [undefined, { ANTHROPIC_API_KEY: ' ', GOOGLE_API_KEY: 'g' }, 'google/gemini-3.8-flash'],
  [undefined, { ...KEYS, TENON_MODEL: ' openai/gpt-5.5 , ollama/x' }, 'openai/gpt-5.5'],
  [[], { OLLAMA_HOST: 'box' }, 'ollama/qwen3-coder'],
  ['claude-haiku-4-5', { ...KEYS, TENON_MODEL: 'ollama/x' }, 'anthropic/claude-haiku-4-5'],
  ['gpt-9', KEYS, 'openai/gpt-9'],
  ['ollama/hf.co/Qwen/Qwen3:Q4', {}, 'ollama/hf.co/Qwen/Qwen3:Q4'],
])('%j with %j is %s', (choice, env, id) => {
  expect(resolveModel(choice, { env }).id).toBe(id);
});

test.each([
  [undefined, {}, /No model is set up.*export ANTHROPIC_API_KEY=.*ollama\/NAME/s],
  ['antropic/claude-opus-5', KEYS, /Unknown provider "antropic". Did you mean "anthropic"\?/],
  ['gemini/gemini-4-argon', KEYS, /Did you mean "google"\?/],
  ['cluade-opus-5', KEYS, /Unknown model "cluade-opus-5". Did you mean "claude-opus-5"\?/],
  ['qwen3', KEYS, /Unknown model "qwen3". Write a model as PROVIDER\/ID/],
  ['openai/', KEYS, /names no model/],
  ['openrouter/a/b', KEYS, /needs a key: set OPENROUTER_API_KEY/],
  ['openai-compatible/x', {}, /set OPENAI_COMPATIBLE_BASE_URL/],
  ['gpt-5.5', { ...KEYS, OPENAI_BASE_URL: 'localhost:80' }, /OPENAI_BASE_URL must be a URL/],
  ['gpt-5.5', { OPENAI_API_KEY: 'sec\nret' }, /^OPENAI_API_KEY holds a line break(?!.*sec)/s],
  [{ specificationVersion: 'v2' }, {}, /specification v3/],
])('%j with %j is a usage error that says what to do', (choice, env, message) => {
  expect(() => resolveModel(choice, { env })).toThrow(
    expect.objectContaining({ code: 'usage', message: expect.stringMatching(message) }),
  );
});

test.each([
  ['anthropic', 'https://gateway.test/claude/', 'https://gateway.test/claude/v1'],
  ['anthropic', 'https://gateway.test/v1', 'https://gateway.test/v1'],
  ['google', 'https://gateway.test', 'https://gateway.test/v1beta'],
  ['openai', 'https://gateway.test/v1//', 'https://gateway.test/v1'],
  ['ollama', 'box', 'http://box:11434'],
  ['ollama', ':9000', 'http://127.0.0.1:9000'],
  ['ollama', '0.0.0.0', 'http://127.0.0.1:11434'],
  ['ollama', '[::1]:9000/llm', 'http://[::1]:9000/llm'],
  ['ollama', 'https://box.test/', 'https://box.test'],
])('the address for %s, %s, means %s', (name, value, baseUrl) => {
  const provider = PROVIDERS.find((each) => each.name === name);
  expect(endpointOf(provider, 'm', { [provider.urlVariable]: value }).baseUrl).toBe(baseUrl);
});

test.each([
  ['anthropic', { ANTHROPIC_API_KEY: ' key\r' }, { 'x-api-key': 'key' }],
  [
    'anthropic',
    { ANTHROPIC_API_KEY: '', ANTHROPIC_AUTH_TOKEN: 't' },
    { authorization: 'Bearer t' },
  ],
  ['openai', { OPENAI_ORG_ID: 'org' }, { 'openai-organization': 'org' }],
  ['google', { GOOGLE_API_KEY: 'first' }, { 'x-goog-api-key': 'first' }],
  ['ollama', { OLLAMA_API_KEY: 'k\n' }, { authorization: 'Bearer k' }],
])('%s sends %j as %j', async (api, variables, headers) => {
  const { url, requests } = await serve([{ text: 'Hi' }]);
  const { model, env } = environmentFor(api, url);
  await talkTo(resolveModel(model, { env: { ...env, ...variables } })).ask();
  expect(requests[0].headers).toMatchObject(headers);
});

test('reads keys and proxies only from the environment it is given', async () => {
  const [server, proxy] = [await serve([{ text: 'Hi' }]), await serve([])];
  for (const name of KEY_VARIABLES) vi.stubEnv(name, 'ambient');
  vi.stubEnv('HTTP_PROXY', proxy.url);
  onTestFinished(() => vi.unstubAllEnvs());
  const env = { ANTHROPIC_BASE_URL: server.url, ANTHROPIC_AUTH_TOKEN: 'given' };
  await talkTo(resolveModel(undefined, { env })).ask();

  expect(JSON.stringify(server.requests[0].headers)).not.toContain('ambient');
  expect(proxy.requests).toEqual([]);
});

test('reaches a model through HTTP_PROXY, unless NO_PROXY lists it', async () => {
  const [server, proxy] = [await serve([{ text: 'Direct' }]), await serve([{ text: 'Proxied' }])];
  const { model, env } = environmentFor('openai', server.url);
  const answerWith = async (more) => {
    const options = { env: { ...env, HTTP_PROXY: proxy.url, ...more } };
    return textOf((await talkTo(resolveModel(model, options)).ask()).content);
  };
  expect(await answerWith({})).toBe('Proxied');
  expect(await answerWith({ NO_PROXY: '127.0.0.1' })).toBe('Direct');
});

test('the catalogue knows the default model of each hosted provider', () => {
  for (const { name, defaultModel } of PROVIDERS.filter((each) => !each.selfHosted)) {
    expect(listedFacts(name, defaultModel).rates, name).toBeDefined();
  }
});

test('gives an AI SDK model the same retries and errors', async () => {
  const script = [
    { status: 503 },
    { text: 'P', error: 'Busy' },
    { text: 'Hi' },
    { overflow: true },
  ];
  const { url } = await serve(script);
  const theirs = createOpenAICompatible({ name: 'acme', baseURL: `${url}/v1` })('big');
  const { ask, eventsOf } = talkTo(resolveModel(theirs, { env: {}, limits }));

  expect(await ask()).toMatchObject({ model: 'acme/big', content: [{ text: 'Hi' }] });
  expect(eventsOf('model.retrying')).toHaveLength(2);
  await expect(ask()).rejects.toMatchObject({ code: 'context-overflow' });
});

test("takes a Model as it is, but for the user's own window", async () => {
  const own = { id: 'my/own', contextWindow: async () => 1, generate: async () => 'reply' };
  expect(resolveModel(own, { env: {} })).toBe(own);
  const resized = resolveModel(own, { env: {}, contextWindow: 9 });
  expect([await resized.contextWindow(), await resized.generate()]).toEqual([9, 'reply']);
});

describe('a list of models', () => {
  const [FIRST, SECOND] = ['anthropic/claude-sonnet-5-6', 'openai/gpt-5.5'];

  async function listOf(script, names = [FIRST, SECOND]) {
    const { url, requests } = await serve(script);
    const env = { ...environmentFor('anthropic', url).env, ...environmentFor('openai', url).env };
    const asked = () => requests.map(({ api }) => api);
    return { asked, ...talkTo(resolveModel(names, { env, limits })) };
  }

  test('stays on the one that worked until that one fails, and says so', async () => {
    const script = [{ status: 401 }, { text: 'A' }, { text: 'B' }, { status: 403 }, { text: 'C' }];
    const { ask, asked, model, eventsOf } = await listOf(script);

    expect([(await ask()).model, (await ask()).model]).toEqual([SECOND, SECOND]);
    expect(await model.contextWindow()).toBe(listedFacts('openai', 'gpt-5.5').window);
    expect(eventsOf('model.retrying')[0].reason).toMatch(/HTTP 401.*Trying openai/);
    expect(eventsOf('warning')).toHaveLength(1);
    expect((await ask()).model).toBe(FIRST);
    expect(asked()).toEqual(['anthropic', 'openai', 'openai', 'openai', 'anthropic']);
  });

  test('does not fall back on an overflow or an abort', async () => {
    const { ask, asked } = await listOf([{ overflow: true }, { text: 'Par', end: 'stall' }]);
    const controller = new AbortController();
    const stopping = { signal: controller.signal, onEvent: () => controller.abort('stop') };

    await expect(ask()).rejects.toMatchObject({ code: 'context-overflow' });
    await expect(ask(undefined, stopping)).rejects.toBe('stop');
    expect(asked()).toEqual(['anthropic', 'anthropic']);
  });

  test('gives every reason when all fail', async () => {
    const { ask } = await listOf([{ status: 401 }, { status: 404 }]);
    await expect(ask()).rejects.toThrow(/Every model failed.*HTTP 401.*HTTP 404/s);
  });

  test('skips one without its key, and warns once', async () => {
    const { ask, eventsOf } = await listOf(() => ({ text: 'Hi' }), ['gemini-4-argon', SECOND]);
    expect([(await ask()).model, (await ask()).model]).toEqual([SECOND, SECOND]);
    expect(eventsOf('warning')).toMatchObject([
      { text: expect.stringContaining('GEMINI_API_KEY') },
    ]);
  });
});
