import { expect, test } from 'vitest';
import { never } from '../../test/support/runs.js';
import { openServer, reader } from '../../test/support/server.js';
import { ROUTES } from '../api/routes.js';

const ALL = Object.entries(ROUTES);
const pathOf = ({ path }, values) => path.replace(/:(\w+)/g, (_all, name) => values[name] ?? 'x');
const bodyOf = ({ method }) => (method === 'GET' ? undefined : {});

test('every route refuses a request with no token, or with one that is unknown', async () => {
  const { url } = await openServer([]);
  for (const [name, route] of ALL) {
    for (const headers of [{}, { authorization: 'Bearer tenon_unknown' }]) {
      const { status } = await fetch(`${url}/v1${pathOf(route, {})}`, {
        method: route.method,
        headers,
      });
      expect([name, status]).toEqual([name, 401]);
    }
  }
  expect((await fetch(`${url}/healthz`)).status).toBe(200);
});

test("no route gives another organization's admin anything, or changes anything", async () => {
  const { signIn } = await openServer(() => 'SECRET-ANSWER');
  const ann = await signIn('SECRET-USER', 'SECRET-ORG');
  const bob = await signIn('bob', 'other');
  const { id } = await ann.client.create({ name: 'SECRET-NAME' });
  await ann.client.request('saveRepo', {
    body: { name: 'SECRET-USER', url: 'https://forge.test/a' },
  });
  await ann.client.request('saveEnvironment', {
    body: { name: 'SECRET-USER', repos: ['SECRET-USER'] },
  });
  const { next } = reader(ann.client, id);
  await ann.client.send(id, { content: 'SECRET-TASK' });
  await next('run.finished');
  const view = () =>
    Promise.all(
      [
        'me',
        'listThreads',
        'listTokens',
        'listMembers',
        'getUsage',
        'listRepos',
        'listEnvironments',
      ].map((it) => ann.client.request(it)),
    );
  const before = await view();

  const values = { id, name: 'SECRET-USER', tokenId: before[2].tokens[0].id };
  for (const [name, route] of ALL) {
    const body =
      name === 'setRole'
        ? { role: 'member' }
        : name === 'setLimits'
          ? { maxRuns: 1 }
          : bodyOf(route);
    const response = await bob.call(route.method, pathOf(route, values), body);
    const text = await response.text();
    if (route.path.includes(':')) expect([name, response.status]).toEqual([name, 404]);
    else expect(`${name} ${text}`).not.toMatch(new RegExp(`SECRET|${id}`));
  }
  expect(await bob.client.list({ name: 'SECRET-NAME' })).toEqual([]);
  expect((await bob.client.create({ name: 'SECRET-NAME' })).id).not.toBe(id);
  for (const key of ['repo', 'environment'])
    expect((await bob.call('POST', '/threads', { [key]: 'SECRET-USER' })).status).toBe(404);
  expect(await view()).toEqual(before);
});

test('a colleague may read a plain thread and not drive it, and not even an admin sees a hybrid one', async () => {
  const { signIn } = await openServer([]);
  const [admin, owner] = [await signIn('ann'), await signIn('bob')];
  const plain = await owner.client.create();
  const hybrid = await owner.client.create({ project: '/work' });
  for (const [name, route] of ALL.filter(([, it]) => it.path.includes(':id'))) {
    const statusOf = async ({ id }) => {
      const response = await admin.call(route.method, pathOf(route, { id }), bodyOf(route));
      await response.body?.cancel();
      return response.status;
    };
    const allowed = { getThread: 200, readLog: 200, listWaiting: 200, watch: 200, getDiff: 409 };
    expect([name, await statusOf(plain), await statusOf(hybrid)]).toEqual([
      name,
      allowed[name] ?? 403,
      404,
    ]);
  }
  expect(await admin.client.list()).toMatchObject([{ id: plain.id, owner: 'bob' }]);
  expect(await admin.client.list({ project: '/work' })).toEqual([]);
});

test("a member cannot administer, and an admin cannot get a member's token", async () => {
  const { signIn } = await openServer([]);
  const [admin, member] = [await signIn('ann'), await signIn('bob')];
  for (const name of [
    'setLimits',
    'addMember',
    'setRole',
    'removeMember',
    'saveRepo',
    'removeRepo',
    'saveEnvironment',
    'removeEnvironment',
  ]) {
    await expect(
      member.client.request(name, { params: { name: 'ann' }, body: {} }),
    ).rejects.toMatchObject({ status: 403 });
  }
  const { tokens } = await admin.client.request('listTokens');
  expect((await member.client.request('listTokens')).tokens).toEqual([tokens[1]]);
  expect((await member.call('DELETE', `/tokens/${tokens[0].id}`)).status).toBe(404);
  expect((await admin.call('POST', '/members', { name: 'bob' })).status).toBe(409);
  expect((await admin.call('DELETE', '/members/ann')).status).toBe(409);
});

test('removing a member revokes their tokens, ends their streams and stops their runs', async () => {
  const { signIn } = await openServer([never]);
  const [admin, member] = [await signIn('ann'), await signIn('bob')];
  const { id } = await member.client.create();
  const own = reader(member.client, id);
  await member.client.send(id, { content: 'Go' });
  await own.next('message.received');
  await admin.client.request('removeMember', { params: { name: 'bob' } });
  await expect(own.next('nothing')).rejects.toMatchObject({ status: 401 });
  expect(await reader(admin.client, id).next('run.finished')).toMatchObject({ status: 'stopped' });

  const namesake = await signIn('bob');
  expect((await namesake.call('POST', `/threads/${id}/messages`, { text: 'Hi' })).status).toBe(403);
});

test('neither the database nor the log holds a token, and the log holds no conversation', async () => {
  const { signIn, dump, logged, close } = await openServer(['PRIVATE answer']);
  const { token, call } = await signIn();
  expect(
    await (
      await call('POST', '/agents/ask', 'PRIVATE question', { 'x-session-id': 'PRIVATE' })
    ).text(),
  ).toBe('PRIVATE answer');
  await call('GET', '/threads?project=/PRIVATE');
  await call('GET', '/me', undefined, { authorization: `Bearer ${token}x` });
  await close();
  expect(logged).toContainEqual(
    expect.objectContaining({ route: 'POST /agents/:name', status: 200 }),
  );
  expect(JSON.stringify(logged)).not.toMatch(/PRIVATE|tenon_/);
  expect(await dump()).not.toContain(token);
});
