import { expect, test } from 'vitest';
import { withCredentials } from './credentials.js';

const stored = {
  anthropic: { key: 'stored' },
  'openai-compatible': { url: 'http://127.0.0.1:1/v1' },
  openai: { key: 'for-the-gateway', url: 'https://gateway.test/v1' },
};

test('what is stored sets up the providers that the environment does not', () => {
  expect(withCredentials({ ANTHROPIC_API_KEY: ' ' }, stored)).toEqual({
    ANTHROPIC_API_KEY: 'stored',
    OPENAI_API_KEY: 'for-the-gateway',
    OPENAI_BASE_URL: 'https://gateway.test/v1',
    OPENAI_COMPATIBLE_BASE_URL: 'http://127.0.0.1:1/v1',
  });
});

test('a stored key never goes to an address from the environment', () => {
  const env = { ANTHROPIC_BASE_URL: 'https://other.test', OPENAI_BASE_URL: 'https://other.test' };
  expect(JSON.stringify(withCredentials(env, stored))).not.toMatch(/stored|for-the-gateway/);
});

test('a key from the environment never goes to a stored address', () => {
  const env = withCredentials({ OPENAI_API_KEY: 'own', OPENAI_COMPATIBLE_API_KEY: 'own' }, stored);
  expect(env.OPENAI_API_KEY).toBe('own');
  expect(env.OPENAI_BASE_URL).toBeUndefined();
  expect(env.OPENAI_COMPATIBLE_API_KEY).toBeUndefined();
});
