import * as z from 'zod';
import { send } from '../system/http.js';
import { readText } from '../system/http-body.js';
import { listedIds, makerOf } from './catalogue.js';
import { withCredentials } from './credentials.js';
import type { Endpoint } from './driver.js';
import { endpointOf } from './endpoint.js';
import { tryParse } from './json-text.js';
import { modelSettings } from './model-settings.js';
import { allProviders } from './named-providers.js';
import type { Provider } from './provider.js';
import { isSetUp } from './providers.js';
import { withoutBlanks } from './resolve-model.js';

const ANSWER_MS = 2_000;
const LIST_CHARACTERS = 4_000_000;

const modelList = z.union([
  z
    .object({ data: z.array(z.object({ id: z.string() })) })
    .transform((it) => it.data.map(({ id }) => id)),
  z
    .object({ models: z.array(z.object({ name: z.string() })) })
    .transform((it) => it.models.map(({ name }) => name.replace(/^models\//, ''))),
]);

/** The models of each provider that is set up, or that `current` belongs to, as `provider/id`. */
export async function findUsableModels(current: string): Promise<string[]> {
  const env = withoutBlanks(withCredentials(process.env));
  const used = allProviders(modelSettings().providers).filter(
    (it) => isSetUp(it, env) || current.startsWith(`${it.name}/`),
  );
  const lists = used.map(async (provider) => {
    const ids = await modelsOf(provider, env);
    return (ids ?? []).map((id) => `${provider.name}/${id}`);
  });
  return (await Promise.all(lists)).flat();
}

async function modelsOf(provider: Provider, env: Endpoint['env']): Promise<string[] | undefined> {
  const { api, config, cloud } = provider;
  if (config?.models) return Object.keys(config.models);
  // Only a cloud's account knows which models it has enabled or deployed.
  if (cloud) return [];
  return provider.selfHosted || config?.url
    ? servedModels(provider, env)
    : hostedModels(api, provider.defaultModel);
}

/** The provider's default model, followed by its models in the catalogue. */
function hostedModels(name: string, defaultModel: string): string[] {
  const listed = listedIds().filter((id) => makerOf(id) === name);
  return [...new Set([defaultModel, ...listed.toReversed()])];
}

/** The chat models on a server of the user's own, or undefined if the server does not answer. */
export async function servedModels(
  provider: Provider,
  env: Endpoint['env'],
): Promise<string[] | undefined> {
  try {
    const endpoint = endpointOf(provider, '', env);
    const path = provider.api === 'ollama' ? 'api/tags' : 'models';
    const { headers } = endpoint;
    const signal = AbortSignal.timeout(ANSWER_MS);
    const { body } = await send(`${endpoint.baseUrl}/${path}`, { env, headers, signal });
    const ids = modelList.parse(tryParse(await readText(body, LIST_CHARACTERS)));
    return ids.filter((id) => !/embed/i.test(id));
  } catch {
    return undefined;
  }
}
