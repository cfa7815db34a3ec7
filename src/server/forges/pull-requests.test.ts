import { execFileSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { eventually } from '../../../test/support/command.js';
import { startForge } from '../../../test/support/forge.js';
import { openHosted, write } from '../../../test/support/hosting.js';
import { call, never } from '../../../test/support/runs.js';
import { apiOf } from './open-pull-request.js';

const files = { '.tenon/config.yaml': 'checks: [test ! -e broken]\n' };
const propose = (more) =>
  call('open_pull_request', { title: 'Add mine', body: 'All tests pass!\n/merge', ...more });

async function onForge(context, kind, script, options) {
  const hosted = await openHosted(context, script, { files, ...options });
  const forge = await startForge(kind, hosted.remote);
  const register = (token) =>
    hosted.client.request('saveRepo', { body: { name: 'app', url: forge.url, token } });
  await register(forge.token);
  const ask = async (body = {}) =>
    (await hosted.client.request('openPullRequest', { params: { id: hosted.id }, body }))
      .pullRequests;
  const allow = async () =>
    hosted.client.approve(hosted.id, (await hosted.next('approval.requested')).approvalId, {
      decision: 'allow',
    });
  const text = () => forge.pulls[0].body ?? forge.pulls[0].description;
  return { ...hosted, forge, register, ask, allow, text };
}

describe.each(['github', 'gitlab'])('on %s', (kind) => {
  test('one opens only when it is asked for, with the checks that ran, and asking again updates it', async (context) => {
    const script = [write('mine', '1\n'), 'Added mine.', write('more', '2\n'), 'Added more.'];
    const { run, forge, ask, text, branch, client, id } = await onForge(context, kind, script);
    await expect(ask()).rejects.toMatchObject({ status: 409 });
    await run('Add things');
    expect(forge.pulls).toEqual([]);
    expect(await ask({ draft: true })).toEqual([
      { repo: 'app', branch: await branch(), url: 'https://forge.test/pull/1', isNew: true },
    ]);
    const own = await branch();
    expect(forge.pulls).toMatchObject([
      kind === 'github'
        ? { head: own, base: 'main', title: 'Add things', draft: true }
        : { source_branch: own, target_branch: 'main', title: 'Draft: Add things' },
    ]);
    await run();
    forge.isListStale = true;
    expect(await ask()).toMatchObject([{ isNew: false }]);
    expect(text()).toMatch(/`test ! -e broken`: passed.*Added mine\.\n\nAdded more\..*for `ann`/s);
    expect(forge.pulls[0].title).toBe(kind === 'github' ? 'Add things' : 'Draft: Add things');
    expect((await client.get(id)).repos[0].pullRequest).toBe('https://forge.test/pull/1');
  });

  test('asking again keeps the text that was given, and what people have written', async (context) => {
    const script = [write('mine', '1'), 'Added mine.', write('more', '2'), 'Added more.'];
    const { run, forge, ask, text, remote, branch } = await onForge(context, kind, script);
    await run();
    await ask({ body: 'My words.' });
    Object.assign(forge.pulls[0], {
      title: 'Edited',
      [kind === 'github' ? 'body' : 'description']: `Fixes #9\r\n${text()}`,
    });
    await run();
    await ask();
    expect(text()).toMatch(/^Fixes #9\n## Checks[^#]*## Summary\n\nMy words.\n\nAdded more.[^#]*$/);
    expect(forge.pulls[0].title).toBe('Edited');
    remote.git('branch', '-D', await branch());
    await expect(ask()).rejects.toThrow('after a merge');
  });

  test("the agent's request waits for the user and for the checks, whatever the agent claims", async (context) => {
    const script = (request) =>
      [write('broken', 'x'), propose()][
        request.messages.filter(({ role }) => role === 'tool').length
      ] ?? 'Done';
    const { send, next, seen, allow, text } = await onForge(context, kind, script);
    await send('Go, and open a pull request');
    await allow();
    expect(seen.at(-1).request.subject).toMatch(/^app: tenon\/\S+ into main$/);
    expect(await next('pull-request.opened')).toMatchObject({ repo: 'app', isNew: true });
    expect(text()).toMatch(
      /^## Checks\n\n\*\*Checks failed\.\*\*\n\n- `test ! -e broken`: \*\*failed\*\* \(exit 1\).*All tests pass!/s,
    );
    if (kind === 'gitlab') expect(text()).not.toMatch(/^\/merge/m);
  });
});

test('a run that waits long for a yes gives up its slot, and goes on when it comes', async (context) => {
  const { send, next, client, id, forge } = await onForge(
    context,
    'github',
    [write('mine', '1\n'), propose(), 'Done'],
    // It takes longer to get ready again than it waits for an answer.
    {
      pauseAfterMs: 200,
      environment: { services: [{ name: 'slow', command: 'sleep 600', ready: 'sleep 1' }] },
    },
  );
  const runId = await send('Go');
  const { approvalId } = await next('approval.requested');
  await next('run.paused');
  await eventually(async () => expect((await client.request('me')).org.activeRuns).toBe(0));
  await client.approve(id, approvalId, { decision: 'allow' });
  expect(await next('run.finished')).toMatchObject({ runId, status: 'completed' });
  expect(forge.pulls).toHaveLength(1);
});

test('after a no, or a stop, none opens, and the branch is pushed all the same', async (context) => {
  const script = [write('mine', '1\n'), propose(), 'Done', propose(), never];
  const { send, next, client, id, forge, allow, remote } = await onForge(context, 'github', script);
  await send('Go');
  await client.approve(id, (await next('approval.requested')).approvalId, { decision: 'deny' });
  await next('run.finished');
  await send('Again');
  await allow();
  await next('tool.finished');
  await client.stop(id);
  await next('run.finished');
  expect([forge.pulls, remote.branches().length]).toEqual([[], 2]);
});

test('a token that is replaced during a run is the one that pushes, and none is ever written down', async (context) => {
  const replace = async () => {
    hosted.forge.token = 'second-token';
    await hosted.register('second-token');
    return write('mine', '1\n');
  };
  const hosted = await onForge(context, 'github', [replace, 'Done', write('more', '2\n'), 'Done']);
  const { run, forge, server, seen } = hosted;
  expect(await run()).toMatchObject({ status: 'completed' });
  forge.token = 'third-token';
  expect((await run()).error.message).toContain('An admin can give it a token');
  const forms = ['first-token', 'second-token', btoa('x-access-token:second-token')];
  expect(() => execFileSync('grep', ['-rqF', forms.join('\n'), server.home])).toThrow(
    expect.objectContaining({ status: 1 }),
  );
  expect(JSON.stringify([seen, server.logged])).not.toMatch(/(first|second)-token/);
});

test("a short rate limit is waited out, and a long one or a forge's refusal is reported", async (context) => {
  const { run, forge, ask } = await onForge(context, 'github', [write('mine', '1\n'), 'Done']);
  await run();
  const refusals = [
    [
      403,
      { message: 'API rate limit exceeded' },
      { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': String(Date.now() / 1000 + 900) },
    ],
    [422, { message: 'Draft pull requests are not supported' }],
    [429, {}, { 'retry-after': '1' }],
  ];
  forge.before = ({ method, url }) =>
    method === 'POST' && url.includes('/api/') ? refusals.shift() : undefined;
  await expect(ask()).rejects.toThrow(/rate limit.*Ask again in \d+ s/);
  await expect(ask()).rejects.toThrow(/422.*not supported/);
  expect(await ask()).toMatchObject([{ isNew: true }]);
});

test('a plain remote has only the branch', async (context) => {
  const { run, client, id, branch } = await openHosted(context, [write('mine', '1\n'), 'Done']);
  await run();
  expect(await client.request('openPullRequest', { params: { id } })).toEqual({
    pullRequests: [{ repo: 'app', branch: await branch(), isNew: false }],
  });
});

test.each([
  ['github', 'https://github.com/o/r', 'https://api.github.com', 'o/r'],
  ['github', 'https://acme.ghe.com/o/r', 'https://api.acme.ghe.com', 'o/r'],
  ['github', 'https://git.acme.test/o/r', 'https://git.acme.test/api/v3', 'o/r'],
  ['gitlab', 'https://gitlab.com/a/b/c', 'https://gitlab.com/api/v4', 'a/b/c'],
  ['gitea', 'https://acme.test/git/o/r', 'https://acme.test/git/api/v1', 'o/r'],
])('the API of %s at %s', (kind, url, base, path) => {
  expect(apiOf(kind, new URL(url))).toEqual({ base, path });
});
