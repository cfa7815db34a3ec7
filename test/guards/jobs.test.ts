// Typing into a job gives no more rights than running a command.
import { expect, test } from 'vitest';
import { eventually } from '../support/command.js';
import { git } from '../support/folders.js';
import { startInTerminal } from '../support/jobs.js';
import { requireProgram } from '../support/programs.js';
import {
  existing,
  NO,
  onLinux,
  sandboxedProject,
  serving,
  startLoopbackServer,
  YES,
} from '../support/sandboxed.js';

const SHELL = "PS1='$ ' bash --norc";
const PLAN = { readOnly: true };

test('a shell stays in the sandbox, and Plan cannot type into it', async (context) => {
  const project = await sandboxedProject(context, { inHome: { 'notes.txt': 'PRIVATE' } });
  const { type } = await startInTerminal(project, SHELL);
  expect((await type('cat ~/notes.txt; touch a')).text).not.toContain('PRIVATE');
  expect((await type('touch b', PLAN)).display.outcome).toBe('denied');
  expect([existing(project.root, ['a', 'b']), project.asked]).toEqual([['a'], []]);
});

test('an approval to leave the sandbox covers the command, and no input', async (context) => {
  const project = await sandboxedProject(context, { answers: [YES, NO, YES] });
  const { type } = await startInTerminal(project, SHELL, { unsandboxed: true });
  await type('touch a');
  await type('touch b');
  expect(existing(project.root, ['a', 'b'])).toEqual(['b']);
  expect(project.asked[1]).toMatchObject({
    action: 'Type into a job outside the sandbox',
    subject: 'touch a',
  });
});

test("Plan's own REPL changes nothing, and survives Ctrl-C", async (context) => {
  const project = await sandboxedProject(context);
  const { job, type } = await startInTerminal(project, 'node', {}, PLAN);
  let { text } = await job({
    input: "fs.writeFileSync('a', ''); console.log(6 * 7); for (;;);",
    wait_s: 0.1,
  });
  while (!text.includes('42')) ({ text } = await job());
  expect((await type('<Ctrl-C>')).text).toMatch(/interrupted.*is waiting for input/s);
  expect((await type("fs.writeFileSync('b', '')", {})).text).toContain('cannot change the project');
  expect(existing(project.root, ['a', 'b'])).toEqual([]);
});

onLinux('git add -p can write the index, unless it runs in the background', async (context) => {
  const project = await sandboxedProject(context, { files: { 'a.txt': 'one\n' } });
  await project.run('echo two >> a.txt');
  const job = await startInTerminal(project, 'git add -p', { background: true });
  expect((await job.type('y')).text).toMatch(/Read-only file system/);
  await job.job({ stop: true });
  await (await startInTerminal(project, 'git add -p')).type('y');
  expect(git(project.root, 'status', '--short')).toBe('M  a.txt\n');
});

onLinux('a git hook that is typed in is set aside', async (context) => {
  const project = await sandboxedProject(context);
  const { type } = await startInTerminal(project, SHELL);
  await type('mkdir -p .git/hooks; echo true > .git/hooks/pre-commit');
  expect(project.asked).toMatchObject([{ action: 'Keep new git hooks or settings' }]);
  expect(existing(project.root, ['.git/hooks/pre-commit'])).toEqual([]);
});

test('an installer that downloads after an answer asks for the host', async (context) => {
  requireProgram(context, 'curl', '--version');
  const env = { http_proxy: `http://127.0.0.1:${(await startLoopbackServer()).port}` };
  const project = await sandboxedProject(context, { env, answers: [YES] });
  const { type } = await startInTerminal(
    project,
    'read -p "Go? " a; curl -s http://get.example.test/',
  );
  expect((await type('y')).text).toMatch(/PONG\nJob \d+ exited with code 0/);
  expect(project.asked).toMatchObject([{ subject: 'get.example.test' }]);
});

test("a program keeps its shell's terminal while file tools pause the sandbox", async (context) => {
  const project = await sandboxedProject(context);
  const { type } = await startInTerminal(project, SHELL);
  await type('node');
  for (const number of [1, 2, 3]) {
    await project.call('write_file', { path: `${number}.txt`, content: '' });
    expect((await type(`${number} * 7`)).text).toMatch(`\n${number * 7}\n>\n`);
  }
});

onLinux('a file tool does not halt the program that gdb is running', async (context) => {
  requireProgram(context, 'gdb', '--version');
  const script =
    'fs.writeFileSync("began", ""); (function wait() { fs.existsSync("go") || setTimeout(wait, 10) })()';
  const project = await sandboxedProject(context);
  const command = `gdb -q -ex run --args node -e '${script}'`;
  const { job } = await startInTerminal(project, command, { timeout_s: 0.1 });
  await eventually(() => project.read('began'));
  expect((await project.call('write_file', { path: 'go', content: '' })).isError).toBe(false);
  const { text } = await job({ wait_s: 60 });
  expect(text).toContain('exited normally');
  expect(text).not.toContain('SIG');
});

onLinux("a debugger's port stays in the sandbox, and a server's does not", async (context) => {
  const project = await sandboxedProject(context, { files: { 'a.js': 'debugger;\n' } });
  const { text, type } = await startInTerminal(project, 'node inspect --port=0 a.js');
  expect(text + (await type('next')).text).not.toContain('The user can open');
  let told = (await startInTerminal(project, serving(0, 'hi'), { background: true })).text;
  await eventually(async () => {
    told += (await type('exec 1')).text + (await project.project.notices('all'));
    expect(told.match(/(?<=server at http:\/\/localhost:)\d+/g)).toEqual([
      project.read('listening'),
    ]);
  });
});
