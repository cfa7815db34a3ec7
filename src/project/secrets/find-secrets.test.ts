// biome-ignore-all lint/suspicious/noTemplateCurlyInString: env files refer to variables this way
import { generateKeyPairSync } from 'node:crypto';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { makeFolder } from '../../../test/support/folders.js';
import { Masker } from '../../core/masker.js';
import { secretsIn } from './find-secrets.js';

const RANDOM = 'q7Zp2LmX9vRt4KcW8nYb3HdF';
const folder = makeFolder();
const found = (name, content) => secretsIn(join(folder, name), Buffer.from(content));
const shown = (name, text) =>
  new Masker(found(name, text)).text(text).replace(/\[secret .*?\]/g, '*');

// Each secret is between « and ».
test.each([
  ['.env', 'DB_PASSWORD=«swordfish» # the database'],
  ['.env', 'export apiKey="«two words»"'],
  ['.env', "# OLD_TOKEN='«retired-value»'"],
  ['.env', 'DB_PASS=«abc»\nPIN=«4821»\nADMIN_PASSWORD=«93817264»'],
  ['.env', 'DB_PASSWORD=«abc:def=ghi»\nHF_HUB_ENABLE_HF_TRANSFER=1'],
  ['.env', 'DB_PASSWORD=«ab#cdefgh»'],
  ['.env', 'A="unclosed\nB_SECRET="«still-found»"'],
  ['.env', 'SECRET="«first line of it»\n«second line of it»"'],
  ['.env', `ANYTHING=«${RANDOM}»\nOTHER=«9f86d081884c7d659a2feaa0c55ad015»`],
  ['.env', 'AWS_SECRET_ACCESS_KEY=«/K7MDENG/bPxRfiCYzEXAMPLEKEY»'],
  ['.env', '# the old one was «ghp_abcdefghijklmnopqrstuvwx»'],
  ['.env', 'DATABASE_URL=postgres://app:«p@ss/w0rd»@db.example.com:5432/shop'],
  ['.env', 'REDIS_URL=redis://:«abc»@localhost'],
  ['.env', 'NODES=amqp://a:«first-pw»@one,amqp://b:«second-pw»@two'],
  ['.env', `SLACK_WEBHOOK=https://hooks.example.com/services/T01/«${RANDOM}»`],
  ['.env', 'FEED=https://example.com/feed?page=2&token=«letmein99»'],
  ['.env', 'CONNECTION="Server=db;User Id=sa;Password=«Sw0rdfish!»;Encrypt=true"'],
  ['.env', 'HEADERS="Authorization: Bearer «opensesame»"'],
  ['.envrc', 'export PORT=1 API_TOKEN=«opensesame»\nexport SECRET=${SECRET:-«fallback-1»}'],
  ['master.key', '«9f86d081884c7d659a2feaa0c55ad015»\n'],
  ['.netrc', 'machine example.com login me password «swordfish»\ndefault password «abc»'],
  ['.pgpass', 'localhost:5432:*:me:«sword\\:fish»\n*:*:*:you:«abc»\n*:*:*:postgres:postgres'],
  ['.pypirc', '[pypi]\nusername = __token__\npassword = «swordfish»'],
  ['.npmrc', 'always-auth=true\n//example.com/:_authToken=«swordfish»\n//b/:_authToken=${TOKEN}'],
  ['.git-credentials', 'https://me:«sword%40fish»@example.com'],
  ['.git/config', `\turl = https://«${RANDOM}»@example.com/a.git\n\tmerge = a1b2c3d4e5f6a7b8c9`],
  ['.git/config', '\textraheader = AUTHORIZATION: basic «bWU6c3dvcmRmaXNo»'],
])('only the secret is masked in %s: %j', (name, marked) => {
  expect(shown(name, marked.replace(/[«»]/g, ''))).toBe(marked.replace(/«.*?»/g, '*'));
});

test('ordinary values are no secrets, whatever their names', () => {
  const lines = `NODE_ENV=development PORT=3000 AUTH_ENABLED=true TOKEN_TTL=15m MAX_TOKENS=100000
    JWT_ALGORITHM=HS256 AUTH_PROVIDER=google COOKIE_NAME=session SORT_KEY=created_at
    SSL_KEY=./certs/dev.key GOOGLE_APPLICATION_CREDENTIALS=/etc/gcp/account.json API_KEY=
    AUTH_URL=https://auth.example.com/oauth2/v1 DB_PASSWORD=postgres JWT_SECRET=changeme
    API_KEY=your-api-key-here API_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxx SECRET=\${OTHER} SECRET=$OTHER
    DB=postgres://shop:\${DB_PASSWORD}@db/shop DB=postgres://postgres:password@localhost:5432/a
    LLM=claude-3-5-sonnet-20241022 LLM=meta-llama/Llama-3.1-8B-Instruct BUCKET=acme-s3-us-east-1
    GIT_SHA=9f86d081884c7d659a2feaa0c55ad015a3bf4f1b MYSQL_USER=shopfront MYSQL_PASSWORD=shopfront
    CDN=https://example.com:8080/react@18.2.0/index.js`.split(/\s+/);
  expect(found('.env', [...lines, '# Token: ask the team for one'].join('\n'))).toEqual([]);
});

test('a value that the template has too is no secret', () => {
  const beside = makeFolder({ '.env.example': 'SECRET=for-local-use\nTOKEN=' });
  const bytes = Buffer.from('SECRET=for-local-use\nTOKEN=swordfish');
  expect(secretsIn(join(beside, '.env'), bytes)).toEqual([['TOKEN', 'swordfish']]);
});

test('an env file is read with a BOM, with CRLF and as UTF-16', () => {
  const text = 'TOKEN=swordfish\r\nPORT=1\r\n';
  const utf16 = (it) => Buffer.from(it, 'utf16le');
  const marked = `\ufeff${text}`;
  for (const bytes of [marked, utf16(text), utf16(marked), utf16(marked).swap16()])
    expect(found('.env', bytes)).toEqual([['TOKEN', 'swordfish']]);
});

test('a value with escapes is known as it is written and as it is read', () => {
  expect(found('.env', 'SECRET="a\\"b\\nc"').map(([, it]) => it)).toEqual(['a\\"b\\nc', 'a"b\nc']);
});

test('a private key is masked in a key file and in an env file, and a public key is not', () => {
  const pair = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const key = pair.privateKey.export({ type: 'pkcs8', format: 'pem' });
  const open = pair.publicKey.export({ type: 'spki', format: 'pem' });
  const armour = /^(A=")?-----BEGIN PRIVATE KEY-----(\\n|\n|\*)+-----END PRIVATE KEY-----\W*n?"?$/;
  expect(shown('a.pem', key)).toMatch(armour);
  expect(shown('.env', `A="${key}"`)).toMatch(armour);
  expect(shown('.env', `A=${JSON.stringify(key)}`)).toMatch(armour);
  expect([...found('a.pem', open), ...found('.env', `JWT_KEY="${open}"`)]).toEqual([]);
});

test('a binary key store is known by its Base64 and its hex', () => {
  const bytes = Buffer.from(Array.from({ length: 90 }, (_, n) => n * 37));
  const masker = new Masker(found('a.p12', bytes));
  for (const encoding of ['base64', 'hex'])
    expect(masker.text(bytes.toString(encoding))).toBe('[secret a.p12]');
});

test('a quoted password is found whatever lines surround it', () => {
  fc.assert(
    fc.property(fc.array(fc.string()), fc.array(fc.string()), (before, after) => {
      const text = [...before, 'DB_PASSWORD="sword fish"', ...after].join('\n');
      expect(found('.env', text)).toContainEqual(['DB_PASSWORD', 'sword fish']);
    }),
  );
});
