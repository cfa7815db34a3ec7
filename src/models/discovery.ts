// Asks a server for a model's context window and abilities. A missing or invalid field stays unknown.
import * as z from 'zod';
import { send } from '../system/http.js';
import { readText } from '../system/http-body.js';
import type { Endpoint } from './driver.js';
import type { ModelFacts } from './facts.js';
import { tryParse } from './json-text.js';
import type { ProviderName } from './provider.js';

const LIST_CHARACTERS = 16_000_000;
/** A model's own maximum can need more memory than the machine has. */
const OLLAMA_WINDOW = 32_768;

/** Returns the parsed response, or undefined on any failure. With a `body`, it sends a POST. */
type FetchJson = <T>(url: string, schema: z.ZodType<T>, body?: object) => Promise<T | undefined>;

const lenient = <T>(schema: z.ZodType<T>): z.ZodType<T | undefined> =>
  schema.optional().catch(undefined);
const tokens = lenient(z.number().int().positive());

export async function discover(
  provider: ProviderName,
  endpoint: Endpoint,
  signal: AbortSignal,
): Promise<ModelFacts> {
  const fetchJson: FetchJson = async (url, schema, body) => {
    const response = await send(url, {
      env: endpoint.env,
      method: body ? 'POST' : 'GET',
      headers: { 'content-type': 'application/json', ...endpoint.headers },
      body: body && JSON.stringify(body),
      signal,
    });
    const answer = tryParse(await readText(response.body, LIST_CHARACTERS));
    return response.status === 200 ? schema.safeParse(answer).data : undefined;
  };
  const tolerant: FetchJson = (...args) => fetchJson(...args).catch(() => undefined);
  const facts = (await SOURCES[provider]?.(tolerant, endpoint)) ?? {};
  return Object.fromEntries(Object.entries(facts).filter(([, value]) => value !== undefined));
}

/** The clouds do not say what their models can do. */
const SOURCES: Partial<
  Record<ProviderName, (fetchJson: FetchJson, endpoint: Endpoint) => Promise<ModelFacts>>
> = {
  anthropic: fromAnthropic,
  // OpenAI's model list has no context windows, but another server at OPENAI_BASE_URL may list them.
  openai: async (fetchJson, endpoint) =>
    endpoint.baseUrl.startsWith('https://api.openai.com/') ? {} : fromList(fetchJson, endpoint),
  google: fromGemini,
  openrouter: fromList,
  'openai-compatible': fromCompatible,
  ollama: fromOllama,
};

async function fromAnthropic(
  fetchJson: FetchJson,
  { baseUrl, modelId }: Endpoint,
): Promise<ModelFacts> {
  const schema = z.object({ max_input_tokens: tokens, max_tokens: tokens });
  const model = await fetchJson(`${baseUrl}/models/${modelId}`, schema);
  return { window: model?.max_input_tokens, maxOutput: model?.max_tokens };
}

async function fromGemini(
  fetchJson: FetchJson,
  { baseUrl, modelId }: Endpoint,
): Promise<ModelFacts> {
  const schema = z.object({ inputTokenLimit: tokens, outputTokenLimit: tokens });
  const model = await fetchJson(`${baseUrl}/models/${modelId}`, schema);
  return { window: model?.inputTokenLimit, maxOutput: model?.outputTokenLimit };
}

const listedModel = z.object({
  id: z.string(),
  // vLLM
  max_model_len: tokens,
  // DeepSeek
  context_window: tokens,
  max_output_tokens: tokens,
  // OpenRouter
  context_length: tokens,
  top_provider: lenient(z.object({ context_length: tokens, max_completion_tokens: tokens })),
  architecture: lenient(z.object({ input_modalities: z.array(z.string()) })),
});

async function fromList(fetchJson: FetchJson, { baseUrl, modelId }: Endpoint): Promise<ModelFacts> {
  const list = await fetchJson(
    `${baseUrl}/models`,
    z.object({ data: z.array(lenient(listedModel)) }),
  );
  // A suffix such as ":nitro" picks a route to the same model.
  const model = [modelId, modelId.replace(/:\w+$/, '')]
    .map((id) => list?.data.find((each) => each?.id === id))
    .find(Boolean);
  if (!model) return {};
  const { top_provider: route } = model;
  return {
    window:
      route?.context_length ?? model.context_length ?? model.context_window ?? model.max_model_len,
    maxOutput: route?.max_completion_tokens ?? model.max_output_tokens,
    vision: model.architecture?.input_modalities.includes('image'),
  };
}

const llamaProps = z.object({
  default_generation_settings: z.object({ n_ctx: tokens }),
  modalities: lenient(z.object({ vision: z.boolean() })),
});

const studioModel = z.object({
  key: z.string(),
  loaded_instances: z.array(
    z.object({ id: lenient(z.string()), config: z.object({ context_length: tokens }) }),
  ),
});

/** llama.cpp and LM Studio report the window of the loaded model on routes of their own. */
async function fromCompatible(fetchJson: FetchJson, endpoint: Endpoint): Promise<ModelFacts> {
  const listed = await fromList(fetchJson, endpoint);
  if (listed.window) return listed;
  const { baseUrl, modelId } = endpoint;
  const root = baseUrl.replace(/\/v1$/, '');
  const [llama, studio] = await Promise.all([
    fetchJson(`${root}/props?model=${encodeURIComponent(modelId)}`, llamaProps),
    fetchJson(`${root}/api/v1/models`, z.object({ models: z.array(lenient(studioModel)) })),
  ]);
  const [instance] = (studio?.models ?? []).flatMap(
    (model) => model?.loaded_instances.filter(({ id }) => [id, model.key].includes(modelId)) ?? [],
  );
  const window = llama?.default_generation_settings.n_ctx ?? instance?.config.context_length;
  return { ...listed, window, vision: llama?.modalities?.vision };
}

const ollamaModel = z.object({
  capabilities: lenient(z.array(z.string())),
  parameters: lenient(z.string()),
  model_info: lenient(z.record(z.string(), tokens)),
});

const ollamaLoaded = z.object({
  models: z.array(z.object({ name: z.string(), context_length: tokens })),
});

/** With Ollama the client chooses the window: the user's setting, or else at least `OLLAMA_WINDOW`. */
async function fromOllama(
  fetchJson: FetchJson,
  { baseUrl, modelId, env }: Endpoint,
): Promise<ModelFacts> {
  const [model, running] = await Promise.all([
    fetchJson(`${baseUrl}/api/show`, ollamaModel, { model: modelId }),
    fetchJson(`${baseUrl}/api/ps`, ollamaLoaded),
  ]);
  const { capabilities, parameters = '', model_info: info = {} } = model ?? {};
  const [, trained] =
    Object.entries(info).find(([key]) => /^[^.]+\.context_length$/.test(key)) ?? [];
  const loaded = running?.models.find(({ name }) => [modelId, `${modelId}:latest`].includes(name));
  const chosen = Number(/^num_ctx\s+(\d+)/m.exec(parameters)?.[1] ?? env.OLLAMA_CONTEXT_LENGTH);
  const wanted = chosen > 0 ? chosen : Math.max(OLLAMA_WINDOW, loaded?.context_length ?? 0);
  return {
    window: Math.min(wanted, trained ?? wanted),
    vision: capabilities?.includes('vision'),
    efforts: capabilities?.includes('thinking') ? ['none', 'low', 'medium', 'high'] : [],
  };
}
