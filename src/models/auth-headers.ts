import type { Endpoint, ProviderName } from './driver.js';

/** The headers that a provider wants on every request. */
export function authHeaders(
  provider: ProviderName,
  { key, env }: Pick<Endpoint, 'env'> & { key?: string },
): Record<string, string> {
  if (!key) return {};
  if (provider === 'google') return { 'x-goog-api-key': key };
  if (provider !== 'anthropic') return { authorization: `Bearer ${key}` };
  // Anthropic's own SDK sends both when both are set.
  const { ANTHROPIC_API_KEY: apiKey, ANTHROPIC_AUTH_TOKEN: token } = env;
  return {
    'anthropic-version': '2023-06-01',
    ...(apiKey && { 'x-api-key': apiKey }),
    ...(token && { authorization: `Bearer ${token}` }),
  };
}
