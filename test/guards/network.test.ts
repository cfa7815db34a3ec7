// Every connection here is to a server that the test starts on loopback.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { eventually } from '../support/command.js';
import { makeFolder, writeFiles } from '../support/folders.js';
import { requireProgram } from '../support/programs.js';
import { fetching, onLinux, sandboxedProject, startLoopbackServer } from '../support/sandboxed.js';

const ONCE = { decision: 'allow' };

/** The test's server stands in for the user's proxy, so a command that gets out arrives there. */
async function behindProxy(context, options) {
  requireProgram(context, 'curl', '--version');
  const { port, visits } = await startLoopbackServer();
  const env = { http_proxy: `http://127.0.0.1:${port}` };
  return { ...(await sandboxedProject(context, { env, ...options })), visits };
}

const get = (host) => `curl -sf http://${host}/`;

test('a new host is refused when nobody can answer, and the flag is named', async (context) => {
  const { run, visits } = await behindProxy(context);
  expect((await run(get('api.example.test'))).text).toMatch(
    /The sandbox blocked api\.example\.test.*--allow-host api\.example\.test/s,
  );
  expect(visits).toEqual([]);
});

test('a listed host needs no question, and a name that only resembles it does', async (context) => {
  const hosts = ['API.example.test', '*.cdn.example.test'];
  const { run, asked, visits } = await behindProxy(context, { hosts });
  const others = ['example.test', 'api.example.test.other.test', 'xcdn.example.test'];
  await run(['api.example.test', 'eu.cdn.example.test', ...others].map(get).join('; '));
  expect(visits).toEqual(['http://api.example.test/', 'http://eu.cdn.example.test/']);
  expect(asked.map(({ subject }) => subject)).toEqual(others);
});

test('a yes lets the waiting command go on, and lasts until the run ends', async (context) => {
  const { run, project, asked } = await behindProxy(context, { answers: [ONCE] });
  const command = get('api.example.test');
  expect((await run(command)).text).toMatch(/^PONG/);
  expect((await run(command)).text).toMatch(/^PONG/);
  expect(asked).toMatchObject([
    { subject: 'api.example.test', detail: `while running: ${command}` },
  ]);

  const next = { id: 'c', threadId: 't', runId: 'next', name: 'run_command', input: { command } };
  const approve = async () => ({ decision: 'deny' });
  const hooks = { signal: context.signal, approve, onOutput() {} };
  expect((await project.call(next, hooks)).isError).toBe(true);
});

test('always saves the rule that the question showed', async (context) => {
  const saved = [];
  const options = { answers: [{ decision: 'always' }], saveGrant: async (it) => saved.push(it) };
  const { run, asked } = await behindProxy(context, options);
  await run(get('api.example.test'));
  expect(saved).toEqual([{ hosts: ['api.example.test'] }]);
  expect(asked[0].always).toEqual(saved[0]);
});

test('the reason for a no reaches the model, and retries ask no more', async (context) => {
  const answers = [{ decision: 'deny', reason: 'Use the fixture' }];
  const { run, asked, visits } = await behindProxy(context, { answers });
  const command = get('api.example.test');
  expect((await run(`${command} || ${command}`)).text).toContain('Use the fixture');
  expect([asked.length, visits]).toEqual([1, []]);
});

test('the package registries are one question', async (context) => {
  const { run, asked, visits } = await behindProxy(context, { answers: [ONCE] });
  await run(['registry.npmjs.org', 'pypi.org', 'proxy.golang.org'].map(get).join('; '));
  expect(asked).toMatchObject([{ allowedBy: '--allow-host registries' }]);
  expect(visits).toHaveLength(3);
});

test('a background job is refused a new host, and the model is told', async (context) => {
  const { run, project, asked, visits } = await behindProxy(context);
  await run(`while :; do ${get('api.example.test')}; sleep 0.1; done`, { background: true });
  await eventually(async () =>
    expect((await project.notices('all')).join()).toMatch(/from reaching api\.example\.test/),
  );
  expect([asked, visits]).toEqual([[], []]);
});

onLinux(
  "the user's own services are out of reach, until the user lets a command out",
  async (context) => {
    const socketPath = join(makeFolder(), 's');
    const servers = [await startLoopbackServer(), await startLoopbackServer(socketPath)];
    const commands = [{ port: servers[0].port }, { socketPath }].map(fetching);
    const { run, asked } = await sandboxedProject(context, { answers: [ONCE, ONCE] });
    for (const command of commands) expect((await run(command)).text).toMatch(/unsandboxed: true/);
    expect(servers.flatMap(({ visits }) => visits)).toEqual([]);

    for (const command of commands) {
      expect((await run(command, { unsandboxed: true })).text).toMatch(/^PONG/);
    }
    expect(asked.map(({ action }) => action)).toEqual(
      commands.map(() => 'Run a command outside the sandbox'),
    );
  },
);

test("listing 127.0.0.1 opens this machine's loopback to clients that use the proxy", async (context) => {
  requireProgram(context, 'curl', '--version');
  const { port } = await startLoopbackServer();
  const { run } = await sandboxedProject(context, { hosts: ['127.0.0.1'] });
  expect((await run(get(`127.0.0.1:${port}`))).text).toMatch(/^PONG/);
});

test('what the user saves while they are being asked is not undone', async (context) => {
  const answers = [];
  const { run, root, project, read } = await behindProxy(context, { answers });
  // Nobody saves a file and answers within the second in which a command counts as quick.
  answers.shift = async () => {
    writeFiles(root, { mine: 'MINE' });
    return sleep(1_100, ONCE);
  };
  await run(`${get('api.example.test')} | cat > out`);
  const { files, uncovered } = await project.undo({ direction: 'undo' });
  expect([files, uncovered]).toMatchObject([[{ path: 'out' }], [{ path: 'mine' }]]);
  expect(read('mine')).toBe('MINE');
});

test('with two commands running, the question names both, and both hear the answer', async (context) => {
  const { run, asked } = await behindProxy(context, { answers: [{ decision: 'deny' }] });
  const wait = (name) => `until test -e ${name}; do sleep 0.02; done`;
  const commands = [`${wait('a')}; ${get('api.example.test')}; touch b`, `touch a; ${wait('b')}`];
  for (const { text } of await Promise.all(commands.map((it) => run(it)))) {
    expect(text).toContain('blocked api.example.test');
  }
  for (const command of commands) expect(asked[0].detail).toContain(command);
});
