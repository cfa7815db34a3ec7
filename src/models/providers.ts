// The providers, and the variables that set each one up. A variable means what it does in the vendor's SDK.
import { CLOUDS } from './clouds.js';
import type { Endpoint } from './driver.js';
import { missingVariables } from './headers.js';
import type { Provider, ProviderName } from './provider.js';

/** In the order in which they are tried when no model is named. */
export const PROVIDERS: readonly Provider[] = [
  {
    name: 'anthropic',
    api: 'anthropic',
    title: 'Anthropic',
    defaultModel: 'claude-sonnet-5-6',
    keyVariables: ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'],
    urlVariable: 'ANTHROPIC_BASE_URL',
    defaultUrl: 'https://api.anthropic.com',
    toBaseUrl: (url) => url.replace(/(\/v1)?$/, '/v1'),
    headersVariable: 'ANTHROPIC_CUSTOM_HEADERS',
  },
  {
    name: 'openai',
    api: 'openai',
    title: 'OpenAI',
    defaultModel: 'gpt-6.2-sol',
    keyVariables: ['OPENAI_API_KEY'],
    urlVariable: 'OPENAI_BASE_URL',
    defaultUrl: 'https://api.openai.com/v1',
    headersVariable: 'OPENAI_CUSTOM_HEADERS',
  },
  {
    name: 'google',
    api: 'google',
    title: 'Google Gemini',
    defaultModel: 'gemini-3.8-flash',
    keyVariables: ['GOOGLE_API_KEY', 'GEMINI_API_KEY'],
    urlVariable: 'GOOGLE_GEMINI_BASE_URL',
    defaultUrl: 'https://generativelanguage.googleapis.com',
    toBaseUrl: (url) => url.replace(/(\/v1beta)?$/, '/v1beta'),
  },
  {
    name: 'openrouter',
    api: 'openrouter',
    title: 'OpenRouter',
    defaultModel: 'anthropic/claude-sonnet-5.6',
    keyVariables: ['OPENROUTER_API_KEY'],
    urlVariable: 'OPENROUTER_BASE_URL',
    defaultUrl: 'https://openrouter.ai/api/v1',
  },
  {
    name: 'openai-compatible',
    api: 'openai-compatible',
    // A server that holds one model, as llama.cpp does, ignores the name.
    defaultModel: 'default',
    keyVariables: ['OPENAI_COMPATIBLE_API_KEY'],
    urlVariable: 'OPENAI_COMPATIBLE_BASE_URL',
    urlExample: 'http://127.0.0.1:8080/v1',
    selfHosted: true,
  },
  {
    name: 'ollama',
    api: 'ollama',
    defaultModel: 'qwen3-coder',
    keyVariables: ['OLLAMA_API_KEY'],
    urlVariable: 'OLLAMA_HOST',
    defaultUrl: 'http://127.0.0.1:11434',
    toBaseUrl: ollamaUrl,
    selfHosted: true,
  },
  ...CLOUDS,
];

export function providerNamed(name: ProviderName): Provider {
  return PROVIDERS.find((provider) => provider.name === name) as Provider;
}

/** The variables that may hold a built-in provider's key. */
export const KEY_VARIABLES: readonly string[] = PROVIDERS.flatMap((each) => each.keyVariables);
export const HEADER_VARIABLES = PROVIDERS.flatMap((each) => each.headersVariable ?? []);

/** The variable that supplies the key, if one does. */
export function keyVariableOf(provider: Provider, env: Endpoint['env']): string | undefined {
  return provider.keyVariables.find((name) => env[name]);
}

/** The variable that supplies the address, if one does. */
export function urlVariableOf(provider: Provider, env: Endpoint['env']): string | undefined {
  const { config, cloud, urlVariable } = provider;
  if (config && (config.url || !cloud)) return undefined;
  return [urlVariable, ...(cloud?.urlVariables ?? [])].find((name) => env[name]);
}

/** Whether the provider may be chosen when no model is named. A cloud's variables are often stray. */
export function isSetUp(provider: Provider, env: Endpoint['env']): boolean {
  const { config, cloud, selfHosted, urlVariable } = provider;
  if (config) return Object.keys(config.models ?? {}).length > 0 && !missingFor(provider, env);
  return !cloud && Boolean(selfHosted ? env[urlVariable] : keyVariableOf(provider, env));
}

/** What to set before the provider can be used, or undefined if it is usable. */
export function missingFor(provider: Provider, env: Endpoint['env']): string | undefined {
  const { config, cloud, selfHosted, keyVariables, urlVariable, urlExample } = provider;
  if (urlExample && !config?.url && !urlVariableOf(provider, env)) {
    return `the server's address: set ${urlVariable}, such as ${urlExample}`;
  }
  const needsKey = config ? config.keyVariable : !cloud && !selfHosted;
  if (needsKey && !keyVariableOf(provider, env)) return `a key: set ${keyVariables.join(' or ')}`;
  const [variable] = missingVariables(config?.headers ?? {}, env);
  return variable && `a variable for its headers: set ${variable}`;
}

/** `OLLAMA_HOST` may be `host`, `host:port` or `:port`. Only these forms default to port 11434. */
function ollamaUrl(value: string): string {
  if (value.includes('://')) return value;
  const [, host, port = ':11434', path = ''] = /^([^/]*?)(:\d+)?(\/.*)?$/.exec(value) ?? [];
  // To the server, 0.0.0.0 means every interface of this machine.
  return `http://${host && host !== '0.0.0.0' ? host : '127.0.0.1'}${port}${path}`;
}
