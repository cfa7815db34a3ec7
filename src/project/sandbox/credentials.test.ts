import { expect, test } from 'vitest';
import { withoutSecrets } from './credentials.js';

const words = (text) => text.trim().split(/\s+/);

test('a variable is dropped when its name says that it is a secret', () => {
  const names = words(`OPENAI_API_KEY GH_TOKEN npm_config__authToken PGPASSWORD MYSQL_PWD SENTRY_DSN
    SSH_AUTH_SOCK AWS_ACCESS_KEY_ID AWS_SESSION_TOKEN STRIPE_SECRET GOOGLE_APPLICATION_CREDENTIALS`);
  expect(withoutSecrets(Object.fromEntries(names.map((name) => [name, 'x'])))).toEqual({});
});

test('a variable is dropped when its value is one', () => {
  const env = { DB: 'postgres://me:pw@db/app', MINE: `ghp_${'a'.repeat(36)}` };
  expect(withoutSecrets(env)).toEqual({});
});

test('ordinary variables stay', () => {
  const names = words('PATH PWD OLDPWD GIT_AUTHOR_NAME KEYBOARD TOKENIZERS_PARALLELISM PASSES');
  const env = { ...Object.fromEntries(names.map((it) => [it, 'x'])), DB: 'postgres://db/app' };
  expect(withoutSecrets(env)).toEqual(env);
});
