// What a server says about a model. Each answer is read loosely: whatever is absent stays unknown.
import * as z from 'zod';
import { send } from '../system/http.js';
import { readText } from '../system/http-body.js';
import { authHeaders } from './auth-headers.js';
import type { Endpoint } from './driver.js';
import type { ModelFacts } from './facts.js';
import { tryParse } from './json-text.js';
import type { ProviderName } from './providers.js';

const LIST_CHARACTERS = 16_000_000;
/** A model's own maximum can need more memory than the machine has. */
const OLLAMA_WINDOW = 32_768;

/** The parsed answer, or nothing. It is a POST when there is a `body`. */
type Ask = <T>(url: string, schema: z.ZodType<T>, body?: object) => Promise<T | undefined>;

const lenient = <T>(schema: z.ZodType<T>): z.ZodType<T | undefined> =>
  schema.optional().catch(undefined);
const tokens = lenient(z.number().int().positive());

export async function discover(
  provider: ProviderName,
  endpoint: Endpoint,
  signal: AbortSignal,
): Promise<ModelFacts> {
  const ask: Ask = async (url, schema, body) => {
    const response = await send(url, {
      env: endpoint.env,
      method: body ? 'POST' : 'GET',
      headers: { 'content-type': 'application/json', ...authHeaders(provider, endpoint) },
      body: body && JSON.stringify(body),
      signal,
    });
    const answer = tryParse(await readText(response.body, LIST_CHARACTERS));
    return response.status === 200 ? schema.safeParse(answer).data : undefined;
  };
  const patient: Ask = (...question) => ask(...question).catch(() => undefined);
  const facts = await SOURCES[provider](patient, endpoint);
  return Object.fromEntries(Object.entries(facts).filter(([, value]) => value !== undefined));
}

const SOURCES: Record<ProviderName, (ask: Ask, endpoint: Endpoint) => Promise<ModelFacts>> = {
  anthropic: fromAnthropic,
  // OpenAI's list has no windows, but that of a server in its place may.
  openai: async (ask, endpoint) => (endpoint.env.OPENAI_BASE_URL ? fromList(ask, endpoint) : {}),
  google: fromGemini,
  openrouter: fromList,
  'openai-compatible': fromCompatible,
  ollama: fromOllama,
};

async function fromAnthropic(ask: Ask, { baseUrl, modelId }: Endpoint): Promise<ModelFacts> {
  const schema = z.object({ max_input_tokens: tokens, max_tokens: tokens });
  const model = await ask(`${baseUrl}/models/${modelId}`, schema);
  return { window: model?.max_input_tokens, maxOutput: model?.max_tokens };
}

async function fromGemini(ask: Ask, { baseUrl, modelId }: Endpoint): Promise<ModelFacts> {
  const schema = z.object({ inputTokenLimit: tokens, outputTokenLimit: tokens });
  const model = await ask(`${baseUrl}/models/${modelId}`, schema);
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

async function fromList(ask: Ask, { baseUrl, modelId }: Endpoint): Promise<ModelFacts> {
  const list = await ask(`${baseUrl}/models`, z.object({ data: z.array(lenient(listedModel)) }));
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

/** llama.cpp and LM Studio list what a model was trained for, and tell elsewhere what is loaded. */
async function fromCompatible(ask: Ask, endpoint: Endpoint): Promise<ModelFacts> {
  const listed = await fromList(ask, endpoint);
  if (listed.window) return listed;
  const { baseUrl, modelId } = endpoint;
  const root = baseUrl.replace(/\/v1$/, '');
  const [llama, studio] = await Promise.all([
    ask(`${root}/props?model=${encodeURIComponent(modelId)}`, llamaProps),
    ask(`${root}/api/v1/models`, z.object({ models: z.array(lenient(studioModel)) })),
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

/** Ollama's window is ours to choose: the user's own setting, or else one that an agent needs. */
async function fromOllama(ask: Ask, { baseUrl, modelId, env }: Endpoint): Promise<ModelFacts> {
  const [model, running] = await Promise.all([
    ask(`${baseUrl}/api/show`, ollamaModel, { model: modelId }),
    ask(`${baseUrl}/api/ps`, ollamaLoaded),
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
