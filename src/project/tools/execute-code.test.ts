import { once } from 'node:events';
import { chmodSync, existsSync, readdirSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { newUserWithModel } from '../../../test/support/command.js';
import { makeFolder } from '../../../test/support/folders.js';
import { openProject, projectWith } from '../../../test/support/local-project.js';
import { requireProgram } from '../../../test/support/programs.js';
import { pathWithoutSandbox, requireSandbox } from '../../../test/support/sandbox.js';

const run = (language, code, { input, project = projectWith({}) } = {}) =>
  project.call('execute_code', { language, code, input });
const js = (code, options) => run('javascript', code, options);
const withEnv = (env, cwd = makeFolder()) => ({
  project: openProject(cwd, { env: { ...process.env, ...env } }),
});

describe('in the sandbox', () => {
  beforeEach((context) => requireSandbox(context));

  test('runs Python on its input, and gives both streams and the exit code', async (context) => {
    requireProgram(context, 'python3', '--version');
    const code = 'import sys\nprint(input().upper())\nprint("oh", file=sys.stderr)\nsys.exit(3)';
    expect(await run('python', code, { input: 'é\n' })).toMatchObject({
      isError: true,
      text: 'É\noh\nExit code 3.',
      display: { summary: 'exit 3' },
    });
  });

  test('lets JavaScript mix import, require and top-level await', async () => {
    const code = `import { text } from 'node:stream/consumers';
      if (require.main === module) console.log(require('path').basename(await text(process.stdin)))`;
    expect(await js(code, { input: 'a/b' })).toMatchObject({
      isError: false,
      text: 'b\nExit code 0.',
    });
  });

  test('runs TypeScript, and keeps its line numbers', async () => {
    const code =
      'interface A {\n  n: number }\nenum E { X = 7 }\nthrow new Error(String(E.X as 7))';
    expect((await run('typescript', code)).text).toMatch(/Error: 7\n.*snippet\.mjs:4:/);
  });

  test('is open to a caller that may change nothing', async () => {
    const project = projectWith({}, { permissions: 'read-only' });
    const input = { language: 'javascript', code: '1 + 1' };
    const { text } = await project.call('execute_code', input, { readOnly: true });
    expect(text).toBe('It printed nothing. Exit code 0.');
  });

  test("shows neither the project, the home nor the user's variables", async () => {
    const [cwd, HOME] = [{ a: 'private' }, { a: 'private' }].map(makeFolder);
    const code = `for (const path of ['${cwd}/a', '${HOME}/a']) {
        try { console.log(require('fs').readFileSync(path, 'utf8')) } catch { console.log('hidden') }
      }
      console.log(JSON.stringify(process.env))`;
    const { text } = await js(code, withEnv({ HOME, MINE: 'private' }, cwd));
    expect(text).toMatch(/^hidden\nhidden\n\{/);
    expect(text).not.toMatch(/private"|PROXY/);
  });

  test('has no network', async () => {
    let connections = 0;
    const server = createServer((socket) => socket.end(String(++connections)));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close());
    const { text } = await js(`require('net').connect(${server.address().port}, '127.0.0.1')`);
    expect(text).toMatch(/ECONNREFUSED|EPERM/);
    expect(connections).toBe(0);
  });

  test('starts each snippet in an empty folder, and leaves none behind', async () => {
    const project = projectWith({});
    const code = `const fs = require('fs');
      console.log(fs.readdirSync('.'));
      fs.mkdirSync('locked');
      fs.writeFileSync('locked/a', '');
      fs.chmodSync('locked', 0)`;
    for (const _ of [1, 2]) expect((await js(code, { project })).text).toBe('[]\nExit code 0.');
    expect(readdirSync(tmpdir()).filter((name) => /^tenon-(code|sb)-/.test(name))).toEqual([]);
    expect(readdirSync(project.cwd)).toEqual([]);
  });

  test("runs none of the project's programs, though they come first on the PATH", async (context) => {
    requireProgram(context, 'python3', '--version');
    const trace = join(makeFolder(), 'ran');
    const names = ['python3', 'bwrap', 'bash', 'which'].map((name) => `bin/${name}`);
    const cwd = makeFolder(Object.fromEntries(names.map((it) => [it, `#!/bin/sh\n: >${trace}`])));
    for (const name of names) chmodSync(join(cwd, name), 0o755);
    const link = join(makeFolder(), 'link');
    symlinkSync(join(cwd, 'bin'), link);
    const PATH = `${cwd}/bin:${link}:${process.env.PATH}`;
    expect((await run('python', 'print(1)', withEnv({ PATH }, cwd))).text).toBe('1\nExit code 0.');
    expect(existsSync(trace)).toBe(false);
  });

  test('cuts long output in the middle', async () => {
    const { text } = await js(`console.log('start' + '.'.repeat(300_000) + 'end')`);
    expect(text).toMatch(/^start\.+\n\[\d+ characters omitted\]\n\.+end\nExit code 0\.$/);
    expect(text.length).toBeLessThan(17_000);
  });

  test.for([
    ['output limit of 1000000 characters', 'python', 'while True: print("x" * 999)'],
    ['memory limit of 1024 MB', 'python', 'a = b"x" * 2**31; import time; time.sleep(20)'],
    [
      'memory limit of 1024 MB',
      'javascript',
      'for (const a = []; ; ) a.push(Buffer.alloc(1e8, 1))',
    ],
    [
      'memory limit of 1024 MB',
      'javascript',
      'for (const a = []; ; ) a.push(Array(1e6).fill(0.5))',
    ],
    [
      'memory limit of 1024 MB',
      'python',
      'import mmap, time\nm = mmap.mmap(-1, 5 << 28)\nwhile m.tell() < len(m): m.write(bytes(1 << 20))\ntime.sleep(20)',
    ],
    ['file size limit of 64 MB', 'python', 'open("a", "wb").write(bytes(70_000_000))'],
    [
      'file size limit of 64 MB',
      'javascript',
      'require("fs").writeFileSync("a", Buffer.alloc(7e7))',
    ],
  ])('names the %s in %s', async ([limit, language, code], context) => {
    if (language === 'python') requireProgram(context, 'python3', '--version');
    const { isError, text } = await run(language, code);
    expect([isError, text]).toEqual([true, expect.stringContaining(`It reached the ${limit}.`)]);
  });

  test('works in the built command', async () => {
    const input = { language: 'typescript', code: 'const n: number = 6; console.log(n * 1111)' };
    const script = [{ calls: [{ name: 'execute_code', input }] }, { text: 'Done' }];
    const user = await newUserWithModel(script);
    const { code, stdout } = await user.tenon('-p', '--json', '--agent', 'ask', 'Multiply');
    expect([code, stdout]).toEqual([0, expect.stringContaining('6666\\nExit code 0.')]);
  });
});

test('runs nothing where the sandbox cannot start, and gives the cause', async () => {
  const trace = join(makeFolder(), 'ran');
  const code = `require('fs').writeFileSync('${trace}', '')`;
  const { isError, text } = await js(code, withEnv({ PATH: pathWithoutSandbox() }));
  expect([isError, text]).toEqual([true, expect.stringMatching(/^The sandbox cannot start: /)]);
  if (process.platform === 'linux') expect(text).toContain('`sudo apt-get install bubblewrap`');
  expect(existsSync(trace)).toBe(false);
});

test('says that Python is missing', async () => {
  const { text } = await run('python', 'print(1)', withEnv({ PATH: makeFolder() }));
  expect(text).toMatch(/^Python 3 is not installed/);
});

test.each([
  [/syntax error.*\(2:\d+\)/, 'typescript', 'let a;\nlet b: = 1', undefined],
  [/code is over its limit of 100000 /, 'python', '#'.repeat(100_001), undefined],
  [/input is over its limit of 1000000 /, 'python', '', 'x'.repeat(1_000_001)],
  [/language/, 'ruby', '', undefined],
])('refuses a bad call with %s', async (message, language, code, input) => {
  const text = expect.stringMatching(message);
  expect(await run(language, code, { input })).toMatchObject({ isError: true, text });
});
