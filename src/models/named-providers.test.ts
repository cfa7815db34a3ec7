// biome-ignore-all lint/suspicious/noTemplateCurlyInString: headers name variables this way
import { afterEach, describe, expect, test } from 'vitest';
import { connect, serve, talkTo } from '../../test/support/wire/connect.js';
import { configureModels } from './model-settings.js';
import { parseProviders } from './named-providers.js';
import { resolveModel } from './resolve-model.js';

const HELLO = () => ({ text: 'Hello', usage: { input: 1_000_000, output: 1_000_000 } });
const OTHERS = Object.fromEntries(
  `ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_BASE_URL ANTHROPIC_CUSTOM_HEADERS OPENAI_API_KEY
  OPENAI_BASE_URL OPENAI_ORG_ID OPENAI_PROJECT_ID OPENAI_CUSTOM_HEADERS GOOGLE_API_KEY
  OPENAI_COMPATIBLE_API_KEY`
    .split(/\s+/)
    .map((name) => [name, 'x-other: of another provider']),
);

const open = (name, providers, env = {}) =>
  talkTo(resolveModel(name, { providers, env, limits: { retryDelayMs: 1 } }));

afterEach(() => configureModels({}));

describe.each([
  ['anthropic', '', 'claude-opus-5-6', 'x-api-key', 'corp-key'],
  ['openai', '/v1', 'gpt-5.5', 'authorization', 'Bearer corp-key'],
  ['google', '', 'gemini-3.8-flash', 'x-goog-api-key', 'corp-key'],
  ['openai-compatible', '/v1', 'claude-opus-5-6', 'authorization', 'Bearer corp-key'],
])('a provider with the api %s', (api, path, like, header, value) => {
  test('sends its own key and headers, and the id that it serves the model under', async () => {
    const server = await serve(HELLO);
    const corp = {
      api,
      url: server.url + path,
      keyVariable: 'CORP_KEY',
      headers: { 'X-Team': 'team ${TEAM}, ${SITE:-nowhere}' },
      models: { big: { like } },
    };
    const env = { ...OTHERS, CORP_KEY: 'corp-key', TEAM: '$& payments' };
    const { ask, model } = open('corp/big', { corp }, env);

    const reply = await ask();

    const [{ headers, body }] = server.requests;
    expect(headers).toMatchObject({ [header]: value, 'x-team': 'team $& payments, nowhere' });
    expect(JSON.stringify(headers)).not.toContain('another');
    expect([body.model, model.like, reply.model]).toEqual(['big', like, 'corp/big']);
    expect(reply.usage.cost).toBeGreaterThan(0);
    expect(await model.contextWindow()).toBeGreaterThan(200_000);
  });

  test('sends no key unless it has one', async () => {
    const server = await serve(HELLO);
    await open('corp/any', { corp: { api, url: server.url + path } }, OTHERS).ask();
    expect(Object.keys(server.requests[0].headers).join()).not.toMatch(/auth|key|openai|other/);
  });
});

test("the user's figures override the server's and the catalogue's", async () => {
  const listed = { id: 'big', context_window: 999, max_output_tokens: 999 };
  const server = await serve(HELLO, { routes: { '/v1/models': { data: [listed] } } });
  const big = { like: 'gpt-5.5', maxOutputTokens: 2000, price: { input: 1, output: 2 } };
  const models = { big: { ...big, contextWindow: 50_000 } };
  const { ask, model } = open('corp/big', {
    corp: { api: 'openai', url: `${server.url}/v1`, models },
  });
  await model.knownFacts();
  expect((await ask()).usage.cost).toBe(3);
  expect(server.requests[0].body.max_output_tokens).toBe(2000);
  expect(await model.contextWindow()).toBe(50_000);
});

test('falls back between gateways, skips those that are not set up, and shows no secret', async () => {
  const down = await serve(({ headers }) => ({
    status: 401,
    error: `No ${headers['x-api-key']} or ${headers['x-auth'].slice(7)}`,
  }));
  const up = await serve(HELLO);
  const headers = { 'x-auth': 'Bearer ${SIGNATURE}' };
  const providers = {
    unset: { api: 'openai', headers: { 'x-team': '${TEAM}' } },
    first: { api: 'anthropic', url: down.url, keyVariable: 'FIRST_KEY', headers },
    second: { api: 'anthropic', url: up.url },
  };
  const env = { FIRST_KEY: 'secret-of-the-key', SIGNATURE: 'secret-of-a-header' };
  const { ask, events } = open('unset/a,first/b,second/c', providers, env);

  expect((await ask()).model).toBe('second/c');
  const told = JSON.stringify(events);
  expect(told).toContain('unset/a needs a variable for its headers: set TEAM');
  expect(told).toContain('No [key] or [key]. Set FIRST_KEY to a valid key.');
  expect(JSON.stringify(up.requests[0].headers)).not.toContain('secret');
});

test('only an unknown model on a nearby server may write its calls as text', async () => {
  const text = '<tool_call>{"name": "read_file", "arguments": {"path": "a"}}</tool_call>';
  const server = await serve(() => ({ text }));
  const providers = {
    near: { api: 'openai-compatible', url: `${server.url}/v1` },
    far: { api: 'openai-compatible', url: 'http://gateway.invalid/v1' },
  };
  const kindOf = async (name) =>
    (await open(name, providers, { HTTP_PROXY: server.url }).ask()).content[0].type;
  expect(await kindOf('near/qwen3')).toBe('tool-call');
  expect(await kindOf('near/claude-opus-5-6')).toBe('text');
  expect(await kindOf('far/qwen3')).toBe('text');
});

test('configured providers apply everywhere, and supply the default model last', () => {
  configureModels({ providers: { corp: { api: 'openai', models: { big: {}, small: {} } } } });
  expect(resolveModel(undefined, { env: {} }).id).toBe('corp/big');
  expect(resolveModel(undefined, { env: { GEMINI_API_KEY: 'k' } }).id).toMatch(/^google/);
  expect(() => resolveModel('crop/big', { env: {} })).toThrow('Did you mean "corp"?');
});

test.each([
  [{ openai: { api: 'openai' } }, "providers.openai has a built-in provider's name"],
  [{ 'a/b': { api: 'openai' } }, 'needs a name of letters'],
  [{ a: {} }, 'providers.a.api must be one of openai-compatible, anthropic'],
  [{ a: { api: 'openai-compatible' } }, 'providers.a needs a url'],
  [{ a: { api: 'openai', url: 'sk-secret' } }, 'providers.a.url must be a URL'],
  [{ a: { api: 'openai', apiKey: 'sk-secret' } }, 'has no field "apiKey". Its fields are api, url'],
  [{ a: { api: 'openai', keyVariable: 'sk-secret' } }, 'must be the name of the variable'],
  [{ a: { api: 'openai', headers: { x: 'sk-secret\ny: 1' } } }, 'x must be one line'],
  [{ a: { api: 'openai', headers: { x: 'Bearer $KEY' } } }, 'must name a variable as ${NAME}'],
  [{ a: { api: 'openai', headers: { x: 7 } } }, 'Put it in quotes'],
  [{ a: { api: 'openai', models: { m: { like: 'opus' } } } }, 'must be the id of a Claude'],
  [{ a: { api: 'openai', models: { m: { contextWindow: 0 } } } }, 'must be a whole number'],
  [
    { a: { api: 'openai', models: { m: { price: { input: 1 } } } } },
    'price.output must be dollars',
  ],
])('refuses %j', (providers, message) => {
  expect(() => parseProviders(providers)).toThrow(message);
  expect(() => parseProviders(providers)).not.toThrow('sk-secret');
});

describe('custom headers', () => {
  test.each(['anthropic', 'openai'])('reach %s, also when a model is looked up', async (api) => {
    const lines = 'X-Workspace: a:b\r\n\n user-agent : mine \nanthropic-beta: one, two';
    const seen = [];
    const note = (request) => void seen.push(request.headers);
    const { ask, model, requests } = await connect(api, HELLO, {
      env: { [`${api.toUpperCase()}_CUSTOM_HEADERS`]: lines },
      routes: { '/v1/models': note, '/v1/models/claude-sonnet-5-6': note },
    });
    await ask();
    await model.contextWindow();
    const expected = { 'x-workspace': 'a:b', 'user-agent': 'mine' };
    expect([requests[0].headers, ...seen]).toMatchObject([expected, expected]);
    expect(requests[0].headers['anthropic-beta']).toContain('one,two');
  });

  test('that are malformed are refused without being shown', () => {
    const env = { OPENAI_API_KEY: 'k', OPENAI_CUSTOM_HEADERS: 'a: b\nsk-secret' };
    expect(() => resolveModel('gpt-5.5', { env })).toThrow(
      /^Line 2 of OPENAI_CUSTOM_HEADERS is not/,
    );
  });
});
