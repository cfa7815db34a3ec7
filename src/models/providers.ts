// The providers, and the variables that set each one up. A variable means what it does in the vendor's SDK.
import { TenonError } from '../core/errors.js';
import { authHeaders } from './auth-headers.js';
import type { Driver, Endpoint, ProviderName } from './driver.js';

export interface Provider {
  name: ProviderName;
  /** The vendor's name. `tenon setup` offers only the providers that have a title. */
  title?: string;
  defaultModel: string;
  /** In order of precedence. */
  keyVariables: readonly string[];
  urlVariable: string;
  defaultUrl?: string;
  /** Turns the variable's value into the root of the API. */
  toBaseUrl?(value: string): string;
  /** Often a small model on the user's machine: it needs no key, and may be slow. */
  selfHosted?: boolean;
  load(): Promise<{ createDriver(endpoint: Endpoint): Driver }>;
}

/** In the order in which they are tried when no model is named. */
export const PROVIDERS: readonly Provider[] = [
  {
    name: 'anthropic',
    title: 'Anthropic',
    defaultModel: 'claude-sonnet-5-6',
    keyVariables: ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'],
    urlVariable: 'ANTHROPIC_BASE_URL',
    defaultUrl: 'https://api.anthropic.com',
    toBaseUrl: (url) => url.replace(/(\/v1)?$/, '/v1'),
    load: () => import('./drivers/anthropic.js'),
  },
  {
    name: 'openai',
    title: 'OpenAI',
    defaultModel: 'gpt-6.2-sol',
    keyVariables: ['OPENAI_API_KEY'],
    urlVariable: 'OPENAI_BASE_URL',
    defaultUrl: 'https://api.openai.com/v1',
    load: () => import('./drivers/openai.js'),
  },
  {
    name: 'google',
    title: 'Google Gemini',
    defaultModel: 'gemini-3.8-flash',
    keyVariables: ['GOOGLE_API_KEY', 'GEMINI_API_KEY'],
    urlVariable: 'GOOGLE_GEMINI_BASE_URL',
    defaultUrl: 'https://generativelanguage.googleapis.com',
    toBaseUrl: (url) => url.replace(/(\/v1beta)?$/, '/v1beta'),
    load: () => import('./drivers/google.js'),
  },
  {
    name: 'openrouter',
    title: 'OpenRouter',
    defaultModel: 'anthropic/claude-sonnet-5.6',
    keyVariables: ['OPENROUTER_API_KEY'],
    urlVariable: 'OPENROUTER_BASE_URL',
    defaultUrl: 'https://openrouter.ai/api/v1',
    load: () => import('./drivers/openrouter.js'),
  },
  {
    name: 'openai-compatible',
    // A server that holds one model, as llama.cpp does, ignores the name.
    defaultModel: 'default',
    keyVariables: ['OPENAI_COMPATIBLE_API_KEY'],
    urlVariable: 'OPENAI_COMPATIBLE_BASE_URL',
    selfHosted: true,
    load: () => import('./drivers/openai-compatible.js'),
  },
  {
    name: 'ollama',
    defaultModel: 'qwen3-coder',
    keyVariables: ['OLLAMA_API_KEY'],
    urlVariable: 'OLLAMA_HOST',
    defaultUrl: 'http://127.0.0.1:11434',
    toBaseUrl: ollamaUrl,
    selfHosted: true,
    load: () => import('./drivers/ollama.js'),
  },
];

export function providerNamed(name: ProviderName): Provider {
  return PROVIDERS.find((provider) => provider.name === name) as Provider;
}

/** Every variable that may hold a provider's secret. */
export const KEY_VARIABLES: readonly string[] = PROVIDERS.flatMap((each) => each.keyVariables);

/** The variable that supplies the key, if one does. */
export function keyVariableOf(provider: Provider, env: Endpoint['env']): string | undefined {
  return provider.keyVariables.find((name) => env[name]);
}

export function isSetUp(provider: Provider, env: Endpoint['env']): boolean {
  return Boolean(provider.selfHosted ? env[provider.urlVariable] : keyVariableOf(provider, env));
}

/** What to set before the provider can be used, or undefined if it is usable. */
export function missingFor(provider: Provider, env: Endpoint['env']): string | undefined {
  if (isSetUp(provider, env)) return undefined;
  if (!provider.selfHosted) return `a key: set ${provider.keyVariables.join(' or ')}`;
  if (provider.defaultUrl) return undefined;
  return `the server's address: set ${provider.urlVariable}, such as http://127.0.0.1:8080/v1`;
}

export function endpointOf(provider: Provider, modelId: string, env: Endpoint['env']): Endpoint {
  const { urlVariable, defaultUrl = '' } = provider;
  const value = (env[urlVariable] ?? defaultUrl).replace(/\/+$/, '');
  const baseUrl = provider.toBaseUrl?.(value) ?? value;
  // Neither message quotes the value, which may be a key set in the wrong variable.
  if (!/^https?:\/\//i.test(baseUrl) || !URL.canParse(baseUrl)) {
    throw new TenonError('usage', `${urlVariable} must be a URL that starts with http(s)://.`);
  }
  const { username, password } = new URL(baseUrl);
  if (username || password) {
    const fix = `Put the key in ${provider.keyVariables[0]}.`;
    throw new TenonError('usage', `${urlVariable} must not hold a user name or password. ${fix}`);
  }
  const keyVariable = keyVariableOf(provider, env);
  const key = keyVariable && env[keyVariable];
  if (key && /[^ -~]/.test(key)) {
    const problem = `${keyVariable} holds a line break or another character that no key has`;
    throw new TenonError('usage', `${problem}. Copy the key again.`);
  }
  const headers = authHeaders(provider.name, { key, env });
  return { modelId, baseUrl, key: key ?? 'none', headers, env };
}

/** `OLLAMA_HOST` may be `host`, `host:port` or `:port`. Only these forms default to port 11434. */
function ollamaUrl(value: string): string {
  if (value.includes('://')) return value;
  const [, host, port = ':11434', path = ''] = /^([^/]*?)(:\d+)?(\/.*)?$/.exec(value) ?? [];
  // To the server, 0.0.0.0 means every interface of this machine.
  return `http://${host && host !== '0.0.0.0' ? host : '127.0.0.1'}${port}${path}`;
}
