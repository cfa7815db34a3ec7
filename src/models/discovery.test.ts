import { expect, test, vi } from 'vitest';
import { APIS } from '../../test/support/model-server.js';
import { connect, PNG, talkTo, user } from '../../test/support/wire/connect.js';
import { Failure } from './failure.js';
import { HOSTED_LIMITS } from './limits.js';
import { ProviderModel } from './provider-model.js';

const listing = (fields, id = 'test-model') => ({
  data: [null, { id: 'other', max_model_len: 1 }, { id, ...fields }],
});
const trainedFor = (window, more) => ({ model_info: { 'qwen3.context_length': window }, ...more });
const studio = (id) => ({ id, config: { context_length: 7000 } });

test.each([
  ['Anthropic', 'anthropic', { '/v1/models/claude-sonnet-5-6': { max_input_tokens: 7000 } }],
  ['Gemini', 'google', { '/v1beta/models/gemini-3.8-flash': { inputTokenLimit: 7000 } }],
  [
    'OpenRouter',
    'openrouter',
    { '/api/v1/models': listing({ context_length: 7000 }, 'anthropic/claude-sonnet-5.6') },
  ],
  ['vLLM', 'openai-compatible', { '/v1/models': listing({ max_model_len: 7000 }) }],
  ['DeepSeek', 'openai-compatible', { '/v1/models': listing({ context_window: 7000 }) }],
  [
    'llama.cpp',
    'openai-compatible',
    {
      '/v1/models': listing({ meta: { n_ctx_train: 99_000 } }),
      '/props': { default_generation_settings: { n_ctx: 7000 } },
    },
  ],
  [
    'LM Studio',
    'openai-compatible',
    { '/api/v1/models': { models: [{ key: 'test-model', loaded_instances: [studio('one')] }] } },
  ],
  ['a small Ollama model', 'ollama', { '/api/show': trainedFor(7000) }],
  ['a Modelfile', 'ollama', { '/api/show': trainedFor(99_000, { parameters: 'num_ctx   7000' }) }],
])('takes the window from %s, and asks once', async (_, api, routes) => {
  const { model, lookups } = await connect(api, [], { routes });
  expect(await Promise.all([model.contextWindow(), model.contextWindow()])).toEqual([7000, 7000]);
  expect(lookups).toEqual([...new Set(lookups)]);
});

test.each([
  ['anthropic', 'claude-haiku-4-5-20251001', 200_000],
  ['anthropic', 'kimi-k3', 128_000],
  ['openai-compatible', 'anything', 32_768],
])('without an answer, %s/%s has a window of %i', async (api, id, window) => {
  const routes = { '/v1/models': { data: 'nonsense' } };
  const { model } = await connect(api, [], { id, routes });
  expect(await model.contextWindow()).toBe(window);
});

test('stops waiting for a list that does not come', async () => {
  const routes = { '/v1/models/claude-sonnet-5-6': () => new Promise(() => {}) };
  const { model } = await connect('anthropic', [], { routes, limits: { discoveryMs: 50 } });
  expect(await model.contextWindow()).toBe(1_000_000);
});

test("asks nothing when it has the user's own figure", async () => {
  const { model, lookups } = await connect('anthropic', [], { contextWindow: 5000 });
  expect(await model.contextWindow()).toBe(5000);
  expect(lookups).toEqual([]);
});

test.each(APIS.filter((api) => api !== 'ollama'))('%s asks nothing before a reply', async (api) => {
  const { ask, lookups } = await connect(api, [{ text: 'Hi' }]);
  await ask();
  expect(lookups).toEqual([]);
});

test('keeps the larger window that Ollama has already loaded', async () => {
  const loaded = { models: [{ name: 'test-model:latest', context_length: 65_536 }] };
  const routes = { '/api/show': trainedFor(262_144), '/api/ps': loaded };
  const { model } = await connect('ollama', [], { routes });
  expect(await model.contextWindow()).toBe(65_536);
});

test.each([
  ['ollama', { '/api/show': { capabilities: ['tools'] } }],
  [
    'openai-compatible',
    { '/props': { default_generation_settings: {}, modalities: { vision: false } } },
  ],
])('a model in %s that has no vision gets a note in place of an image', async (api, routes) => {
  const { ask, requests } = await connect(api, [{ text: 'Hi' }], { routes });
  await ask([user('Look', PNG)]);
  expect(requests[0].text).toContain('cannot see images');
  expect(requests[0].text).not.toContain(PNG.data);
});

test('a server that could not be reached is asked again', async () => {
  const discover = vi.fn().mockResolvedValueOnce({}).mockResolvedValue({ window: 7000 });
  const load = () => Promise.reject(new Failure('unreachable', 'refused'));
  const limits = { ...HOSTED_LIMITS, retryDelayMs: 1 };
  const model = new ProviderModel({ id: 'own', limits, listed: {}, load, discover });
  expect(await model.contextWindow()).toBe(128_000);
  await expect(talkTo(model).ask()).rejects.toThrow('refused');
  expect(await model.contextWindow()).toBe(7000);
});
