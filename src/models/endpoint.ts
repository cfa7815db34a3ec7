// Works out the address and the headers of one model's requests from its provider's settings.
import { TenonError } from '../core/errors.js';
import type { Endpoint } from './driver.js';
import { expandHeaders, headersIn, headerValueOf } from './headers.js';
import type { Provider } from './provider.js';
import { keyVariableOf, urlVariableOf } from './providers.js';

type Variables = Endpoint['env'];

const OPENAI_ACCOUNT = {
  'openai-organization': 'OPENAI_ORG_ID',
  'openai-project': 'OPENAI_PROJECT_ID',
};

export function endpointOf(provider: Provider, modelId: string, variables: Variables): Endpoint {
  const { config, cloud } = provider;
  const like = config?.models?.[modelId]?.like ?? cloud?.makersId?.(modelId);
  // Claude Code's address and headers for a cloud are not for the cloud's other models.
  const isForeign = cloud && !like?.startsWith('claude-');
  const env = isForeign ? without(/^ANTHROPIC_.*(URL|HEADERS)$/, variables) : variables;

  const baseUrl = baseUrlOf(provider, env);
  const keyVariable = keyVariableOf(provider, env);
  const key = keyVariable && headerValueOf(keyVariable, env);
  const custom = config
    ? expandHeaders(config.headers ?? {}, variables)
    : headersIn(provider.headersVariable ?? '', env);
  const headers = { ...vendorHeaders(provider, key, env), ...custom };
  const signsIn = !key && signsInAt(baseUrl, provider, headers);
  return { modelId, like, baseUrl, key: key ?? 'none', headers, env, signsIn };
}

/** What must not appear in a message about `endpoint`, whole or as a word of a header. */
export function secretsOf(provider: Provider, { headers, env }: Endpoint): string[] {
  const { 'anthropic-version': _version, 'anthropic-beta': _betas, ...others } = headers;
  return [
    ...provider.keyVariables.flatMap((variable) => env[variable] ?? []),
    ...Object.values(others).flatMap((value) => [value, ...value.split(/[\s=;,]+/)]),
  ];
}

function without(names: RegExp, env: Variables): Variables {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !names.test(name)));
}

/** Empty for a cloud at its own address, which depends on a region that its driver looks up. */
function baseUrlOf(provider: Provider, env: Variables): string {
  const { name, config, keyVariables } = provider;
  const variable = urlVariableOf(provider, env);
  const given = config?.url ?? (variable ? env[variable] : provider.defaultUrl);
  if (!given) return '';
  const value = given.replace(/\/+$/, '');
  const baseUrl = provider.toBaseUrl?.(value) ?? value;
  // No message quotes the value, which may be a key that was put in the wrong place.
  const fault = (problem: string): TenonError =>
    new TenonError('usage', `${variable ?? `providers.${name}.url`} ${problem}.`);
  if (!/^https?:\/\//i.test(baseUrl) || !URL.canParse(baseUrl)) {
    throw fault('must be a URL that starts with http(s)://');
  }
  const { username, password, search } = new URL(baseUrl);
  if (username || password) {
    const place = keyVariables[0] ?? "a named provider's keyVariable";
    throw fault(`must not hold a user name or password. Put the key in ${place}`);
  }
  if (search && provider.api !== 'azure') throw fault('must end before its "?"');
  return baseUrl;
}

/** The key in the header that the vendor reads it from, and what else the vendor's SDK would send. */
function vendorHeaders(provider: Provider, key: string | undefined, env: Variables): Variables {
  // A named provider gets nothing from the variables of the built-in one.
  const own = provider.config ? {} : env;
  const bearer = (token?: string): Variables => (token ? { authorization: `Bearer ${token}` } : {});
  const keyIn = (name: string): Variables => (key ? { [name]: key } : {});
  switch (provider.api) {
    case 'anthropic': {
      // Anthropic's own SDK sends both when both are set.
      const token = headerValueOf('ANTHROPIC_AUTH_TOKEN', own);
      return {
        'anthropic-version': '2023-06-01',
        ...((own.ANTHROPIC_API_KEY || !token) && keyIn('x-api-key')),
        ...bearer(token),
      };
    }
    case 'openai': {
      const account = Object.entries(OPENAI_ACCOUNT).filter(([, variable]) => own[variable]);
      const values = account.map(([name, variable]) => [name, headerValueOf(variable, own)]);
      return { ...bearer(key), ...Object.fromEntries(values) };
    }
    case 'google':
      return keyIn('x-goog-api-key');
    case 'azure':
      return key === own.AZURE_OPENAI_AD_TOKEN ? bearer(key) : keyIn('api-key');
    default:
      return bearer(key);
  }
}

/** The user's cloud account is used for a named provider only at the cloud's own address. */
function signsInAt(baseUrl: string, { cloud, config }: Provider, headers: Variables): boolean {
  if (!cloud) return false;
  if (!config) return true;
  if (headers.authorization || headers['api-key']) return false;
  return !config.url || cloud.hosts.test(new URL(baseUrl).hostname);
}
