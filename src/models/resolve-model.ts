import { closest, distance } from 'fastest-levenshtein';
import { TenonError } from '../core/errors.js';
import type { AiSdkModel, Model, ModelChoice } from '../core/model.js';
import { adviceFor } from './advice.js';
import { listedFacts, listedIds, makerOf } from './catalogue.js';
import { withCredentials } from './credentials.js';
import type { Endpoint } from './driver.js';
import { endpointOf, secretsOf } from './endpoint.js';
import { withFallbacks } from './fallbacks.js';
import { HOSTED_LIMITS, type Limits, SELF_HOSTED_LIMITS } from './limits.js';
import { loadDriver } from './load-driver.js';
import { isLocal } from './local/choice.js';
import { localModel } from './local/local-model.js';
import { type ModelSettings, modelSettings } from './model-settings.js';
import { allProviders, ownFacts, parseProviders } from './named-providers.js';
import type { Provider } from './provider.js';
import { ProviderModel } from './provider-model.js';
import { isSetUp, missingFor } from './providers.js';

/** `providers` and `webSearch` default to what `configureModels` has set. */
interface ResolveOptions extends ModelSettings {
  /**
   * The source of keys, addresses and proxies. By default, `process.env` and the stored keys. A
   * cloud's own library, which signs in when there is no key, always reads `process.env`.
   */
  env?: Record<string, string | undefined>;
  /** Overrides what the server and the catalogue say. */
  contextWindow?: number;
  /** Overrides deadlines, delays and caps. */
  limits?: Partial<Limits>;
}

const NO_MODEL = `No model is set up. Run \`tenon setup\`, or set one of these and run again:
  export ANTHROPIC_API_KEY=...
  export OPENAI_API_KEY=...
  export GEMINI_API_KEY=...
  export OPENROUTER_API_KEY=...
For Amazon Bedrock, Google Vertex AI or Azure OpenAI, with the account that you are signed in to:
  export TENON_MODEL=bedrock/ID    # or vertex/ID, or azure/DEPLOYMENT
For a small model on this machine, with no key (it downloads 2.5 GB):
  export TENON_MODEL=local
For a model in Ollama (\`ollama list\` shows yours):
  export TENON_MODEL=ollama/NAME
For llama.cpp, LM Studio, vLLM or another OpenAI-compatible server:
  export OPENAI_COMPATIBLE_BASE_URL=http://127.0.0.1:8080/v1 TENON_MODEL=openai-compatible/NAME`;

/**
 * Turns a name, a model or a list of them into one `Model`. Without a choice it takes
 * `TENON_MODEL`, or else the first provider that is set up. It loads no provider and sends nothing.
 */
export function resolveModel(choice?: ModelChoice, options: ResolveOptions = {}): Model {
  const env = withoutBlanks(options.env ?? withCredentials(process.env));
  const defaults = modelSettings();
  const { providers: named, webSearch = defaults.webSearch } = options;
  const providers = allProviders(named ? parseProviders(named) : defaults.providers);
  const models: Model[] = [];
  const unusable: string[] = [];
  /** The other models' drivers say for themselves whether they can search. */
  const searchless: string[] = [];

  for (const entry of entriesOf(choice, providers, env)) {
    if (typeof entry !== 'string') {
      models.push(fromObject(entry, options));
      if (webSearch && !isModel(entry)) searchless.push(entry.modelId);
      continue;
    }
    if (isLocal(entry)) {
      const limits = { ...SELF_HOSTED_LIMITS, ...options.limits };
      if (webSearch) searchless.push(entry);
      models.push(localModel(entry, env, limits, options.contextWindow));
      continue;
    }
    const { provider, id } = parseName(entry, providers);
    const missing = missingFor(provider, env);
    if (missing) unusable.push(`${provider.name}/${id} needs ${missing}.`);
    else {
      const endpoint = { ...endpointOf(provider, id, env), webSearch };
      models.push(fromEndpoint(provider, endpoint, options));
    }
  }
  const [first, ...rest] = models;
  if (!first) throw new TenonError('usage', unusable.join('\n'));
  const warnings = [
    ...unusable.map((reason) => `Skipped a model. ${reason}`),
    ...searchless.map((id) => `${id} has no web search of its own, and goes without.`),
  ];
  return rest.length + warnings.length === 0 ? first : withFallbacks([first, ...rest], warnings);
}

/** Whether there is a provider to use when no model is named. */
export function isAnySetUp(): boolean {
  const env = withoutBlanks(withCredentials(process.env));
  return allProviders(modelSettings().providers).some((provider) => isSetUp(provider, env));
}

/** The model that is used when none is named, if there is one. */
export function defaultModels(providers: ModelSettings['providers']): string[] {
  try {
    return [resolveModel(undefined, { providers }).id];
  } catch {
    return [];
  }
}

/** Values are often pasted with spaces, or come from a file with CRLF endings. */
export function withoutBlanks(env: Record<string, string | undefined>): Record<string, string> {
  const trimmed = Object.entries(env).map(([name, value = '']) => [name, value.trim()]);
  return Object.fromEntries(trimmed.filter(([, value]) => value));
}

function entriesOf(
  choice: ModelChoice | undefined,
  providers: Provider[],
  env: Endpoint['env'],
): (string | Model | AiSdkModel)[] {
  const entries = [choice ?? env.TENON_MODEL ?? []]
    .flat()
    .flatMap<string | Model | AiSdkModel>((entry) =>
      typeof entry === 'string' ? entry.split(',').map((name) => name.trim()) : entry,
    )
    .filter((entry) => entry !== '');
  if (entries.length > 0) return entries;
  if (choice !== undefined) return entriesOf(undefined, providers, env);
  const provider = providers.find((each) => isSetUp(each, env));
  if (!provider) throw new TenonError('usage', NO_MODEL);
  return [`${provider.name}/${provider.defaultModel}`];
}

function parseName(name: string, providers: Provider[]): { provider: Provider; id: string } {
  const maker = name.includes('/') ? undefined : makerOf(name);
  const [prefix = '', ...rest] = maker ? [maker, name] : name.split('/');
  const provider = providers.find((each) => each.name === prefix);
  const id = rest.join('/');
  if (provider && id) return { provider, id };

  if (provider) {
    const example = `${prefix}/${provider.defaultModel}`;
    throw new TenonError('usage', `"${name}" names no model. Add its id, as in ${example}.`);
  }
  const names = [...providers.map((each) => each.name), 'local'];
  const form = `Write a model as PROVIDER/ID. The providers are ${names.join(', ')}.`;
  // For "claude/…" or "gemini/…", suggest the vendor of that family.
  const guess = id
    ? (makerOf(`${prefix}-`) ?? nearest(prefix, names))
    : nearest(name, [...listedIds(), 'local']);
  const problem = id ? `Unknown provider "${prefix}".` : `Unknown model "${name}".`;
  throw new TenonError('usage', `${problem} ${guess ? `Did you mean "${guess}"? ` : ''}${form}`);
}

function nearest(word: string, known: string[]): string | undefined {
  const guess = closest(word.toLowerCase(), known);
  return distance(word.toLowerCase(), guess) <= word.length / 2 ? guess : undefined;
}

function fromEndpoint(provider: Provider, endpoint: Endpoint, options: ResolveOptions): Model {
  const { name, api, config } = provider;
  const { modelId, like } = endpoint;
  const own = ownFacts(config?.models?.[modelId]);
  const known = listedFacts(api, like ?? modelId);
  // Without a limit GPT may use all of its own. Azure would count one against the minute's quota.
  const needsNoLimit = (api === 'openai' || api === 'azure') && known.listedAs?.startsWith('gpt');
  const listed = { ...known, ...(needsNoLimit && { maxOutput: undefined }), ...own };
  // A server that offers Claude, GPT or Gemini is a gateway, wherever it runs.
  const selfHosted = provider.selfHosted && !listed.listedAs;
  return new ProviderModel({
    id: `${name}/${modelId}`,
    like,
    selfHosted,
    window: options.contextWindow ?? own.window,
    limits: { ...(selfHosted ? SELF_HOSTED_LIMITS : HOSTED_LIMITS), ...options.limits },
    listed,
    load: () => loadDriver(api, endpoint),
    async discover(signal) {
      const { discover } = await import('./discovery.js');
      return { ...(await discover(api, endpoint, signal)), ...own };
    },
    // Each request tells Ollama which window to allocate.
    discoversFirst: api === 'ollama',
    secrets: secretsOf(provider, endpoint),
    advise: (failure) => adviceFor(failure, provider, endpoint),
  });
}

function fromObject(model: Model | AiSdkModel, options: ResolveOptions): Model {
  const { contextWindow: window } = options;
  if (isModel(model)) {
    if (window === undefined) return model;
    const generate = model.generate.bind(model);
    return { id: model.id, like: model.like, contextWindow: async () => window, generate };
  }
  if (model?.specificationVersion !== 'v3') {
    const accepted = 'a name, a Model, or an AI SDK language model of specification v3';
    throw new TenonError('usage', `A model must be ${accepted}.`);
  }
  const [vendor = ''] = model.provider.split('.');
  return new ProviderModel({
    id: `${vendor}/${model.modelId}`,
    window,
    limits: { ...HOSTED_LIMITS, ...options.limits },
    listed: listedFacts(vendor, model.modelId),
    load: async () => (await import('./drivers/ai-sdk.js')).createDriver(model),
  });
}

function isModel(model: Model | AiSdkModel): model is Model {
  return typeof Object(model).generate === 'function';
}
