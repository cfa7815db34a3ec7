// Whatever goes wrong in a hosted thread, its work is kept and the next run can fix it.
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { makeRemote, openHosted, shell, write } from '../../../test/support/hosting.js';

const COMPLETED = { status: 'completed' };
const SECRET = { secrets: { TOKEN: 'first-value-1' } };
const failing = (text) => ({ error: { message: expect.stringContaining(text) } });
const pushed = async ({ remote, branch }) =>
  remote.git('ls-tree', '--name-only', await branch()).split('\n');
const warnings = ({ seen }) =>
  seen.flatMap((it) => (it.type === 'warning.raised' ? it.text : [])).join('\n');

test('work is kept when the agent ends on an earlier commit', async (context) => {
  const thread = await openHosted(context, [
    shell('touch mine; git add .; git commit -qm Mine; git checkout -q origin/main'),
    'Done',
  ]);
  await thread.run();
  expect(await pushed(thread)).toEqual(['a.txt', 'mine']);
});

test('a setup that was cut short hides no later work', async (context) => {
  const thread = await openHosted(context, [write('mine', '1'), 'Done'], {
    environment: { setup: 'kill -9 $PPID; sleep 5' },
  });
  expect(await thread.run()).toMatchObject({ status: 'error' });
  await thread.define({});
  await thread.run();
  expect(await pushed(thread)).toEqual(['a.txt', 'mine']);
});

test('what setup and services make is committed only if the agent picks it', async (context) => {
  const services = [{ command: 'touch pid; sleep 100', ready: 'test -e pid' }];
  const script = [shell('touch mine; git add -A; git commit -qm Mine; git add -f wanted'), 'Done'];
  const thread = await openHosted(context, script, {
    environment: { setup: "touch 'made[1]' wanted", services },
  });
  await thread.run();
  expect(await pushed(thread)).toEqual(['a.txt', 'mine', 'wanted']);
});

test('a conflict is never pushed, and reaches the agent even if it breaks setup', async (context) => {
  const meanwhile = async () => {
    thread.remote.push(await thread.branch(), { 'a.txt': 'theirs\n', lock: 'theirs\n' });
    return shell('echo ours > a.txt');
  };
  const script = [
    write('mine', '1'),
    'One',
    meanwhile,
    'Two',
    'Not resolved',
    shell('echo both > a.txt'),
    'Resolved',
  ];
  const thread = await openHosted(context, script, {
    environment: { setup: ['touch lock', 'if grep -q "<<<" a.txt; then exit 1; fi'] },
  });
  await thread.run();
  expect(await thread.run()).toMatchObject(failing('conflicts with this run'));
  expect(await thread.run()).toMatchObject(failing('remain in: a.txt'));
  expect(warnings(thread)).toContain('Setup failed');
  expect(await thread.run()).toMatchObject(COMPLETED);
  expect(thread.remote.git('log', '-p', await thread.branch())).not.toContain('<<<');
  expect(thread.remote.git('show', `${await thread.branch()}:a.txt`)).toBe('both');
});

test.for([
  [
    'the remote refuses',
    'head -c 300000 /dev/urandom > bad',
    'git reset -q --soft origin/main; git rm -qf bad',
  ],
  [
    'git finds unsound',
    `printf '[submodule "a"]\\npath = a\\nurl = -x\\n' > .gitmodules`,
    'rm .gitmodules',
  ],
])('a file that %s can be taken out again', async ([, add, remove], context) => {
  const thread = await openHosted(context, [
    shell(`touch mine; ${add}`),
    'One',
    shell(remove),
    'Two',
  ]);
  thread.remote.git('config', 'receive.maxInputSize', '100000');
  expect(await thread.run()).toMatchObject({ status: 'error' });
  expect(await thread.run()).toMatchObject(COMPLETED);
  expect(await pushed(thread)).toEqual(['a.txt', 'mine']);
});

test('a secret stays out of commits after it is replaced, and the agent can take it out after a push', async (context) => {
  const script = [
    write('mine', '1'),
    'One',
    shell('echo $TOKEN > leak'),
    'Two',
    'Three',
    shell('rm leak'),
    'Four',
  ];
  const thread = await openHosted(context, script, { environment: SECRET });
  await thread.run();
  await thread.run();
  await thread.define({ secrets: { TOKEN: 'second-value-2' } });
  expect(await thread.run()).toMatchObject(failing('the secret TOKEN'));
  thread.remote.push(await thread.branch(), { theirs: '1' });
  expect(await thread.run()).toMatchObject(COMPLETED);
  expect(await pushed(thread)).toEqual(['a.txt', 'mine', 'theirs']);
});

test('a value that the base has is no reason to refuse a commit', async (context) => {
  const options = { files: { 'db.yml': 'image: first-value-1\n' }, environment: SECRET };
  const thread = await openHosted(context, [shell('echo "port: 1" >> db.yml'), 'Done'], options);
  expect(await thread.run()).toMatchObject(COMPLETED);
});

test.for([
  ['echo $TOKEN > ~/.npmrc', 'the secret TOKEN'],
  ['echo set > a.txt', 'the tracked file a.txt'],
])('the setup `%s` is not cached', async ([setup, why], context) => {
  const thread = await openHosted(context, ['Done'], { environment: { ...SECRET, setup } });
  await thread.run();
  expect(warnings(thread)).toContain(why);
  expect(readdirSync(join(thread.server.home, 'setups'), { recursive: true }).join()).not.toContain(
    '.tar',
  );
});

test('commits that people take off the branch stay off', async (context) => {
  const thread = await openHosted(context, [
    write('good', '1'),
    'One',
    write('bad', '1'),
    'Two',
    'Three',
  ]);
  await thread.run();
  await thread.run();
  thread.remote.git(
    'update-ref',
    `refs/heads/${await thread.branch()}`,
    `${await thread.branch()}~1`,
  );
  await thread.run('Why?', 'ask');
  expect(await pushed(thread)).toEqual(['a.txt', 'good']);
});

test('of several repositories, each has its own checks and rules, and broken ones are a warning', async (context) => {
  const files = { '.tenon/config.yaml': 'checks: [test -e b.txt]\ndeny: [mkdir]\n' };
  const { server, define, another } = await openHosted(
    context,
    [shell('mkdir d'), write('app/b.txt', '1'), 'Done'],
    { files },
  );
  await server.addRepo('acme', {
    name: 'lib',
    url: makeRemote({ '.tenon/config.yaml': 'check: [x]\n' }).url,
  });
  await define({ repos: ['app', 'lib'] });
  const thread = await another({ environment: 'dev' });
  expect((await thread.run()).checks).toMatchObject({
    status: 'passed',
    commands: [{ folder: 'app' }],
  });
  expect(thread.results()[0]).toMatch(/^Refused/);
  expect(warnings(thread)).toContain('lib/.tenon/config.yaml');
});

test("a stop does not wait for another thread's fetch", async (context) => {
  const { client, another } = await openHosted(context, []);
  const silent = createServer().listen(0, '127.0.0.1');
  await once(silent, 'listening');
  onTestFinished(() => silent.close().closeAllConnections());
  await client.request('saveRepo', {
    body: { name: 'slow', url: `http://127.0.0.1:${silent.address().port}/a/b` },
  });
  const [first, second] = [
    await another({ repo: 'slow', branch: 'main' }),
    await another({ repo: 'slow', branch: 'main' }),
  ];
  await Promise.all([once(silent, 'request'), first.send('Go')]);
  await second.send('Go');
  await second.next('status.reported');
  await client.stop(second.id);
  expect(await second.next('run.finished')).toMatchObject({ status: 'stopped' });
});

test('a first setup that failed starts over, and a later one spares what the thread has changed', async (context) => {
  const script = [write('config', 'mine\n'), 'One', shell('cat config'), 'Two'];
  const thread = await openHosted(context, script, {
    environment: { setup: 'mkdir out ~/own; false' },
  });
  await thread.run();
  await thread.define({ setup: 'mkdir out ~/own' });
  expect(await thread.run()).toMatchObject(COMPLETED);
  await thread.define({ setup: 'cp a.txt config' });
  await thread.run();
  expect(thread.results().at(-1)).toContain('mine');
});
