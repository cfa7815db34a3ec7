import type { Credentials } from '../../models/credentials.js';
import { servedModels } from '../../models/find-models.js';
import { modelSettings } from '../../models/model-settings.js';
import { allProviders } from '../../models/named-providers.js';
import { isSetUp, keyVariableOf, PROVIDERS, providerNamed } from '../../models/providers.js';
import { withoutBlanks } from '../../models/resolve-model.js';
import { withoutKeys } from '../../threads/open-project.js';

/** The default addresses of local model servers. */
const DEFAULT_ADDRESSES = [
  ['LM Studio', 'http://127.0.0.1:1234/v1'],
  ['llama.cpp', 'http://127.0.0.1:9931/v1'],
  ['llama.cpp', 'http://127.0.0.1:8080/v1'],
] as const;

/** A provider or server, its models, and the credentials to save in order to use them. */
export interface ModelSource {
  kind: 'key' | 'server';
  title: string;
  /** For display: where the key was found, or the server's address. */
  where: string;
  /** Each as `provider/id`. */
  models: string[];
  credentials?: Credentials;
}

/** Finds the providers that have a key in `variables`, and the model servers that respond. */
export async function findSources(variables: NodeJS.ProcessEnv): Promise<ModelSource[]> {
  const env = withoutBlanks(variables);
  const keys = PROVIDERS.flatMap((provider): ModelSource[] => {
    const variable = !provider.selfHosted && !provider.cloud && keyVariableOf(provider, env);
    if (!variable) return [];
    const { name, title = name, defaultModel } = provider;
    const where =
      process.env[variable] === variables[variable] ? `in ${variable}` : 'that is stored';
    return [
      {
        kind: 'key',
        title,
        where: `the key ${where}`,
        models: [`${name}/${defaultModel}`],
      },
    ];
  });
  const named = allProviders(modelSettings().providers).flatMap((provider): ModelSource[] => {
    const { name, config } = provider;
    if (!config || !isSetUp(provider, env)) return [];
    const models = Object.keys(config.models ?? {}).map((id) => `${name}/${id}`);
    return [{ kind: 'server', title: name, where: 'from your settings', models }];
  });
  const own = env.OPENAI_COMPATIBLE_BASE_URL;
  const servers = await Promise.all([
    listModels('Ollama', 'ollama', env, env.OLLAMA_HOST ?? '127.0.0.1:11434'),
    own ? listModels('Your server', 'openai-compatible', env, own) : [],
    // Never send a key to a guessed port, since any program could be listening there.
    ...DEFAULT_ADDRESSES.filter(([, url]) => url !== own).map(([title, url]) =>
      serverAt(title, { url }, withoutKeys(env)),
    ),
  ]);
  return [...keys, ...named, ...servers.flat()];
}

/** Probes `url` for an OpenAI-compatible server. Returns an empty list if none responds. */
export async function serverAt(
  title: string,
  { url, key }: { url: string; key?: string },
  env: NodeJS.ProcessEnv,
): Promise<ModelSource[]> {
  const own = { ...env, OPENAI_COMPATIBLE_BASE_URL: url, OPENAI_COMPATIBLE_API_KEY: key };
  const found = await listModels(title, 'openai-compatible', withoutBlanks(own), url);
  return found.map((it) => ({ ...it, credentials: { 'openai-compatible': { url, key } } }));
}

async function listModels(
  title: string,
  name: 'ollama' | 'openai-compatible',
  env: ReturnType<typeof withoutBlanks>,
  where: string,
): Promise<ModelSource[]> {
  const ids = await servedModels(providerNamed(name), env);
  return ids ? [{ kind: 'server', title, where, models: ids.map((id) => `${name}/${id}`) }] : [];
}
