import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openHosted, shell, write } from '../../../test/support/hosting.js';
import { call, deferred, resultsIn, textIn } from '../../../test/support/runs.js';
import { openServer } from '../../../test/support/server.js';

const SECRET = 'hunter2-hunter2';
const serving = (text) =>
  `node -e "require('http').createServer((q, r) => r.end('${text}')).listen(8123)"`;
const setups = ({ seen }) => seen.filter(({ type }) => type === 'setup.started').length;

test('setup streams, installs tools, stays out of commits, and is cached until its inputs change', async (context) => {
  const setup = [
    'echo "installing $MODE"',
    'printf "#!/bin/sh\\necho TOOL" > $TENON_TOOLS/bin/mytool; chmod +x $TENON_TOOLS/bin/mytool; echo x > generated',
  ];
  const script = (request) =>
    request.messages.at(-1).role === 'tool'
      ? 'Done'
      : shell('mytool; cat generated; date +%N > mine');
  const first = await openHosted(context, script, {
    environment: { setup, variables: { MODE: 'fast' } },
  });
  const { remote, another, define } = first;
  await first.run();
  expect(first.seen.find(({ type }) => type === 'output.delta').text).toBe('installing fast\n');
  expect(remote.git('ls-tree', '--name-only', await first.branch())).toBe('a.txt\nmine');
  await first.run();
  expect(setups(first)).toBe(2);

  const setupsOfNew = async () => {
    const thread = await another();
    await thread.run();
    expect(thread.results()[0]).toMatch(/^TOOL\nx\n/);
    expect((await thread.diff())[0].files.map(({ path }) => path)).toEqual(['mine']);
    return setups(thread);
  };
  remote.push('main', { 'a.txt': 'other source\n' });
  expect(await setupsOfNew()).toBe(0);
  remote.push('main', { 'requirements.txt': 'new\n' });
  expect(await setupsOfNew()).toBe(2);
  await define({ setup, variables: { MODE: 'slow' } });
  await first.run();
  expect(setups(first)).toBe(4);
});

test("a failure of setup or of a service is the run's error, and a retry goes on once it is mended", async (context) => {
  const { run, define, client, id, next, server, remote } = await openHosted(context, ['Done'], {
    environment: { setup: 'touch half; echo NO-DISK; exit 7' },
  });
  const retry = () => client.request('retry', { params: { id } }).then(() => next('run.finished'));
  expect((await run('The task')).error.message).toMatch(
    /^Setup failed: .* exited with 7\.\nNO-DISK$/,
  );
  await define({ services: [{ name: 'db', command: 'echo NO-PORT; exit 1', ready: 5432 }] });
  expect((await retry()).error.message).toBe('The service db ended before it was ready.\nNO-PORT');
  await define({});
  expect(await retry()).toMatchObject({ status: 'completed' });
  expect(textIn(server.model.requests[0]).match(/The task/g)).toHaveLength(1);
  expect(remote.branches()).toEqual(['main']);
});

test('a secret reaches commands, and no event, reply, model, commit or plain file of the database', async (context) => {
  const script = [
    shell(
      'test "$TOKEN" = "$(echo hunter2)-hunter2" && echo "is $TOKEN"; printf %s "$TOKEN" | base64; echo "$TOKEN" > leak',
    ),
    'One',
    shell('rm leak; echo 1 > mine'),
    'Two',
  ];
  const hosted = await openHosted(context, script, {
    environment: { setup: 'echo "$TOKEN" | tee .env', secrets: { TOKEN: SECRET } },
  });
  const { run, results, seen, client, server, remote, diff, define, branch } = hosted;
  expect((await run()).error.message).toContain('hold the secret TOKEN');
  expect(results()[0]).toMatch(/^is \[secret TOKEN\]\n\[secret TOKEN\]/);
  const shown = [
    seen,
    await diff(),
    server.model.requests,
    server.logged,
    await define({ secrets: { TOKEN: null } }),
    await client.request('listEnvironments'),
  ];
  expect(JSON.stringify(shown)).not.toContain(SECRET);
  expect(remote.branches()).toEqual(['main']);
  expect(await run()).toMatchObject({ status: 'completed' });
  expect(remote.git('log', '-p', await branch())).not.toContain(SECRET);
  await server.close();
  expect(await server.dump()).not.toContain(SECRET);
});

test('a thread has rg, and a /tmp that its commands and file tools share', async (context) => {
  const script = [
    shell('rg -n one . > /tmp/found'),
    call('read_file', { path: '/tmp/found' }),
    'Done',
  ];
  const { run, results, remote } = await openHosted(context, script);
  expect(await run()).toMatchObject({ status: 'completed' });
  expect(results()[1]).toContain('a.txt:1:one');
  expect(remote.branches()).toEqual(['main']);
});

test("the secrets in a repository's .env are masked, and its ordinary values are not", async (context) => {
  const files = { '.env': `API_TOKEN=${SECRET}\nNODE_ENV=development\n` };
  const script = [call('read_file', { path: '.env' }), shell('cat .env'), 'Done'];
  const { run, results, seen, server } = await openHosted(context, script, { files });
  expect(await run()).toMatchObject({ status: 'completed' });
  const masked = expect.stringMatching(/API_TOKEN=\[secret API_TOKEN\]\n.*NODE_ENV=development/);
  expect(results()).toEqual([masked, masked]);
  expect(JSON.stringify([seen, server.model.requests, server.logged])).not.toContain(SECRET);
});

test("two threads at once see none of each other's files, services, secrets or hosts, and nothing of the server's", async (context) => {
  // It stands in for the internet, as the server's proxy.
  const proxy = createServer((request, response) =>
    response.end(`reached ${request.headers.host}`),
  );
  await new Promise((resolve) => proxy.listen(0, '127.0.0.1', resolve));
  vi.stubEnv('HTTP_PROXY', `http://127.0.0.1:${proxy.address().port}`);
  vi.stubEnv('SERVERS_OWN', 'SERVER-VALUE');
  onTestFinished(() => void [vi.unstubAllEnvs(), proxy.close()]);

  const [bothReady, bothDone] = [
    [deferred(), deferred()],
    [deferred(), deferred()],
  ];
  const together = (gates, n) => {
    gates[n].resolve();
    return Promise.all(gates.map(({ promise }) => promise));
  };
  const script = async (request) => {
    const n = Number(textIn(request).includes('Thread B'));
    const done = resultsIn(request).length;
    const others = join(hosted.server.home, 'workspaces', threads[1 - n].id, 'box/work/app/own');
    if (done === 0) return write('own', `FILE-${'AB'[n]}`);
    if (done > 1) return together(bothDone, n).then(() => 'Done');
    await together(bothReady, n);
    const look = `curl -s localhost:8123; echo " \${KEY_A:+A}\${KEY_B:+B}"; curl -s a.test; curl -s b.test; curl -s registry.npmjs.org
      cat own ${others} ${hosted.server.home}/secret.key; ls ${hosted.server.home} ${hosted.server.home}/workspaces; env; cat /proc/*/environ; curl -s ${hosted.server.url}/healthz`;
    return { calls: [...shell(look).calls, ...call('read_file', { path: others }).calls] };
  };
  const hosted = await openHosted(context, script);
  const threads = [];
  for (const name of ['A', 'B']) {
    const services = [{ command: serving(`SERVICE-${name}`), ready: 'http://localhost:8123' }];
    await hosted.define({
      name,
      services,
      setup: 'curl -s registry.npmjs.org',
      secrets: { [`KEY_${name}`]: `value-of-${name}` },
      hosts: [`${name}.test`],
    });
    threads.push(await hosted.another({ environment: name }));
  }
  await Promise.all(threads.map((it, n) => it.run(`Thread ${'AB'[n]}`)));
  for (const [n, [own, other]] of ['AB', 'BA'].entries()) {
    const seen = threads[n].results().join('\n');
    expect(threads[n].seen.find(({ type }) => type === 'setup.finished').output).toBe(
      'reached registry.npmjs.org',
    );
    expect(seen).toMatch(
      new RegExp(`SERVICE-${own} ${own}\n.*reached ${own.toLowerCase()}.test.*FILE-${own}`, 's'),
    );
    for (const hidden of [
      `SERVICE-${other}`,
      `FILE-${other}`,
      `value-of-${other}`,
      `reached ${other.toLowerCase()}`,
      'reached registry',
      'SERVER-VALUE',
      'server.db',
      '"status"',
    ]) {
      expect(seen).not.toContain(hidden);
    }
  }
});

test("over HTTP nobody can name the server's own files or network, and a token stays with its host", async () => {
  const { client, call: http } = await (await openServer([])).signIn();
  const add = (body) => client.request('saveRepo', { body: { name: 'app', ...body } });
  for (const url of ['/etc', 'file:///etc', 'git@example.test:a/b', 'ext::sh -c id'])
    await expect(add({ url })).rejects.toMatchObject({ status: 400 });
  expect(await add({ url: 'https://me:a-token@forge.test/a/b' })).toEqual({
    name: 'app',
    url: 'https://forge.test/a/b',
    hasToken: true,
  });
  expect(await add({ url: 'https://forge.test/a/c' })).toMatchObject({ hasToken: true });
  expect(await add({ url: 'https://elsewhere.test/a/c' })).toMatchObject({ hasToken: false });
  for (const more of [
    { hosts: ['localhost'] },
    { hosts: ['127.0.0.1'] },
    { variables: { PATH: '/x' } },
    { secrets: { A: 'short' } },
  ]) {
    expect(
      (await http('POST', '/environments', { name: 'dev', repos: ['app'], ...more })).status,
    ).toBe(400);
  }
});
