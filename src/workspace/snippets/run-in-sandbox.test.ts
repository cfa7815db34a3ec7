import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { chmodSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { eventually } from '../../../test/support/command.js';
import { makeFolder, writeFiles } from '../../../test/support/folders.js';
import { requireSandbox } from '../../../test/support/sandbox.js';
import { runInSandbox } from './run-in-sandbox.js';
import { LIMITS } from './snippet.js';

beforeEach((context) => requireSandbox(context));

const run = (language, code, options) =>
  runInSandbox(
    { language, code },
    {
      root: makeFolder(),
      home: makeFolder(),
      env: process.env,
      limits: LIMITS,
      signal: new AbortController().signal,
      onOutput() {},
      ...options,
    },
  );

/** An installation whose interpreter is a shell script. Gives its `bin`. */
function install(prefix, script) {
  writeFiles(prefix, { 'bin/python3': `#!/bin/sh\n${script}`, 'lib/python3.13/os.py': '' });
  chmodSync(join(prefix, 'bin/python3'), 0o755);
  return join(prefix, 'bin');
}

/** Code that starts a child, and a check that the child and the snippet's folders are gone. */
function withChild() {
  const mark = randomUUID();
  const code = `const args = ['-e', 'setInterval(() => {}, 1000)', '${mark}'];
    const child = require('child_process').spawn(process.execPath, args, { stdio: 'inherit' });
    child.unref();
    console.log('started');`;
  const expectNothingLeft = async () => {
    expect(readdirSync(tmpdir()).filter((name) => /^tenon-(code|sb)-/.test(name))).toEqual([]);
    await eventually(() =>
      expect(String(execFileSync('ps', ['-Awwo', 'args']))).not.toContain(mark),
    );
  };
  return { code, expectNothingLeft };
}

test('ends the children of a snippet that has exited', async () => {
  const { code, expectNothingLeft } = withChild();
  expect(await run('javascript', code)).toEqual({ exitCode: 0, output: 'started\n' });
  await expectNothingLeft();
});

test('stops a snippet at the time limit', async () => {
  const outcome = await run('javascript', 'for (;;);', { limits: { ...LIMITS, seconds: 0.5 } });
  expect(outcome).toEqual({ exitCode: null, output: '', limit: 'time limit of 0.5 s' });
});

test('an abort ends a snippet that ignores signals, and its children', async () => {
  const { code, expectNothingLeft } = withChild();
  const stop = new AbortController();
  const options = { signal: stop.signal, onOutput: () => stop.abort(new Error('stop')) };
  const running = run('javascript', `process.on('SIGTERM', () => {}); ${code} for (;;);`, options);
  await expect(running).rejects.toThrow('stop');
  await expectNothingLeft();
});

test.each([0, 30])('an abort %d ms into the start leaves nothing', async (ms) => {
  const { code, expectNothingLeft } = withChild();
  const signal = AbortSignal.timeout(ms);
  await expect(run('javascript', `${code} for (;;);`, { signal })).rejects.toThrow();
  await expectNothingLeft();
});

test("uses the Python in the home that the project's .venv leads to, and shows no more", async () => {
  const HOME = makeFolder({ '.local/share/secret': 'private' });
  const root = makeFolder({ secret: 'private' });
  const bin = install(
    join(HOME, '.local'),
    `cat ${HOME}/.local/share/secret ${root}/secret; echo mine`,
  );
  mkdirSync(join(root, '.venv/bin'), { recursive: true });
  symlinkSync(join(bin, 'python3'), join(root, '.venv/bin/python3'));
  const env = { HOME, PATH: `${root}/.venv/bin:${process.env.PATH}` };
  expect((await run('python', '', { root, env })).output).toMatch(/^cat: .*\ncat: .*\nmine\n$/);
});

test('hides a project that lies in a folder which it must show', async () => {
  const prefix = makeFolder({ 'lib/app/secret': 'private', 'lib/open': 'shown\n' });
  const bin = install(prefix, `cat ${prefix}/lib/app/secret ${prefix}/lib/open; true`);
  const options = { root: join(prefix, 'lib/app'), env: { PATH: `${bin}:${process.env.PATH}` } };
  expect((await run('python', '', options)).output).toMatch(/^cat: .*\nshown\n$/);
});

test('passes over a Python that is broken, or is installed in the project', async () => {
  const root = makeFolder();
  const bins = [
    install(join(root, '.conda'), 'echo project'),
    install(makeFolder(), 'exit 1'),
    install(join(makeFolder(), "it's here"), 'echo good'),
  ];
  const env = { PATH: [...bins, process.env.PATH].join(':') };
  expect((await run('python', '', { root, env })).output).toBe('good\n');
});
