import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openServer } from '../../../test/support/server.js';
import { ROUTES } from '../../api/routes.js';
import { measureJson } from '../measure-json.js';
import { LIMITS, RateLimit } from './limits.js';

test.each([
  ['{"text":', 400, 'not valid JSON'],
  [{ txet: 'Hi' }, 400, 'txet'],
  [{ text: ' ' }, 400, 'empty'],
  [{ text: 'Hi', agent: 'boss' }, 400, 'no agent "boss"'],
  [{ text: 'Hi', options: { permissions: 'full' } }, 400, 'permissions'],
  ['['.repeat(1e6), 400, 'nested over 200'],
  [`{"images":[${'{},'.repeat(1e6)}{}]}`, 400, 'over 100000 values'],
])('a bad message is refused with its cause: %#', async (body, status, cause) => {
  const { client, call } = await (await openServer([])).signIn();
  const { id } = await client.create();
  const response = await call('POST', `/threads/${id}/messages`, body);
  expect([response.status, (await response.json()).error.message]).toEqual([
    status,
    expect.stringContaining(cause),
  ]);
  expect(await client.get(id)).toMatchObject({ lastSeq: 0, status: 'idle' });
});

test('a body past the limit is refused, and one with a byte order mark is read', async () => {
  const { call } = await (await openServer([])).signIn();
  expect((await call('POST', '/threads', ' '.repeat(LIMITS.bodyBytes + 1))).status).toBe(413);
  expect((await call('POST', '/threads', '\ufeff{"title":"é"}\r\n')).status).toBe(201);
});

test('the depth of JSON is known without parsing it', () => {
  const depthOf = (value) =>
    value && typeof value === 'object' ? 1 + Math.max(0, ...Object.values(value).map(depthOf)) : 0;
  fc.assert(
    fc.property(
      fc.jsonValue({ maxDepth: 6, stringUnit: fc.constantFrom('[', '}', '"', '\\') }),
      (value) => {
        expect(measureJson(JSON.stringify(value), 1e9).depth).toBe(depthOf(value));
      },
    ),
  );
});

test("one user's flood is refused until the next minute, and holds up no other", () => {
  vi.useFakeTimers({ now: 45_000 });
  onTestFinished(() => void vi.useRealTimers());
  const limit = new RateLimit(2);
  for (const user of ['a', 'a', 'b']) limit.count(user);
  expect(() => limit.count('a')).toThrow(
    expect.objectContaining({ status: 429, retryAfterSeconds: 15 }),
  );
  vi.advanceTimersByTime(15_000);
  expect(() => limit.count('a')).not.toThrow();
});

test('the OpenAPI document has every route, and replies fit their schemas', async () => {
  const { client } = await (await openServer([])).signIn();
  const { paths } = await client.request('openApi');
  const operations = Object.values(paths).flatMap(Object.values);
  expect(operations.map(({ operationId }) => operationId).sort()).toEqual(
    Object.keys(ROUTES).sort(),
  );
  expect(
    paths['/threads/{id}/messages'].post.requestBody.content['application/json'].schema.required,
  ).toEqual(['text']);
  const params = { id: (await client.create()).id };
  const gets = Object.entries(ROUTES).filter(
    ([, it]) => it.method === 'GET' && !it.format && !/(diff|branches)$/.test(it.path),
  );
  for (const [name, { reply }] of gets) {
    const value = await client.request(name, {
      params,
      query: name === 'getGoal' ? { project: '/a' } : {},
    });
    expect(reply.parse(value)).toEqual(value);
  }
});

test("a token in a repository's address may have a % that encodes nothing", async () => {
  const { client } = await (await openServer([])).signIn();
  const body = { name: 'app', url: 'https://me:100%sure@forge.test/a/b' };
  expect(await client.request('saveRepo', { body })).toMatchObject({
    url: 'https://forge.test/a/b',
    hasToken: true,
  });
});

test.each([
  [{ repos: 'app' }, 'name: is missing'],
  [{ name: 'café', repos: 'app' }, 'name: must be up to 100 of a-z'],
])('a bad environment is refused with its cause: %j', async (body, cause) => {
  const { client } = await (await openServer([])).signIn();
  await expect(client.request('saveEnvironment', { body })).rejects.toThrow(cause);
});
