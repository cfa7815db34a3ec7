// Rules and approvals, through the built command and the real sandbox.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { newUserWithModel } from '../support/command.js';
import { git, makeFolder, makeRepository, writeFiles } from '../support/folders.js';
import { call } from '../support/runs.js';
import { pathWithoutSandbox, requireSandbox } from '../support/sandbox.js';
import { sandboxedProject, writeProgram } from '../support/sandboxed.js';

const shell = (command, more) => call('run_command', { command, ...more });
const DONE = { text: 'Done' };
const ALWAYS = { decision: 'always' };
const OUT = { unsandboxed: true };

describe('rules apply to each command of a line', () => {
  test('a chain of allowed commands never asks, whatever their arguments', async (context) => {
    const options = { files: { 'src/a': '' }, allow: ['git diff', 'head'], permissions: 'ask' };
    const { run, asked } = await sandboxedProject(context, options);
    for (const command of ['cd src && git diff | head -5', 'cd src && git diff --stat | head -1']) {
      expect((await run(command)).isError).toBe(false);
      expect((await run(command, OUT)).isError).toBe(false);
    }
    expect(asked).toEqual([]);
  });

  test('a deny rule wins in the sandbox too, and over an allow rule', async (context) => {
    const { run, root } = await sandboxedProject(context, { allow: ['touch'], deny: ['touch'] });
    const lines = ['true && touch x', 'echo $(touch x)', 'env touch x', 'sh -c "touch x"'];
    for (const line of lines) expect((await run(line)).text).toMatch(/^Refused.*rule "touch"/);
    expect(existsSync(join(root, 'x'))).toBe(false);
  });

  test('a line that cannot be read asks, since it might break a deny rule', async (context) => {
    const { run, asked } = await sandboxedProject(context, { deny: ['touch'] });
    expect((await run('echo "open; touch x')).text).toMatch(/^Refused/);
    expect(asked).toHaveLength(1);
  });

  test('an allowed command takes no other part out of the sandbox with it', async (context) => {
    const outside = join(makeFolder(), 'x');
    const { run } = await sandboxedProject(context, { allow: ['git branch'] });
    for (const line of [`git branch a; touch ${outside}`, `git branch > ${outside}`]) {
      expect((await run(line, OUT)).text).toMatch(/^Refused/);
    }
    expect(existsSync(outside)).toBe(false);
  });
});

describe('always', () => {
  test('gives a rule that fits the next use', async (context) => {
    const remote = makeFolder();
    git(remote, 'init', '--quiet', '--bare');
    const { run, root, asked } = await sandboxedProject(context, { answers: [ALWAYS] });
    git(root, 'remote', 'add', 'origin', remote);
    expect((await run('git push -q origin main')).isError).toBe(true);
    await run('git push -q origin main', OUT);
    await run('git push -q origin main:other', OUT);
    expect(asked).toMatchObject([{ always: { allow: ['git push'] } }]);
    expect(git(remote, 'branch', '--format=%(refname:short)')).toBe('main\nother\n');
  });

  test('gives no rule wider than a command whose options come first', async (context) => {
    const root = makeRepository();
    writeProgram(root, 'bin/mvn', 'echo "$@" >> goals');
    const env = { PATH: `${root}/bin:${process.env.PATH}` };
    const { run, read, asked } = await sandboxedProject(context, { root, env, answers: [ALWAYS] });
    for (const goals of ['validate', 'validate', 'deploy', 'validate deploy']) {
      await run(`mvn -q -B ${goals}`, OUT);
    }
    expect(asked[0].always).toEqual({ allow: ['mvn -q -B validate $'] });
    expect(read('goals')).toBe('-q -B validate\n'.repeat(2));
  });

  test('never widens a command that destroys', async (context) => {
    const files = { 'a.tmp': '', 'b.txt': '' };
    const options = { files, permissions: 'ask', answers: [ALWAYS] };
    const { run, root, asked } = await sandboxedProject(context, options);
    await run('ls && rm a.tmp');
    await run('rm b.txt');
    await run('rm a.tmp b.txt');
    expect(asked[0].always).toEqual({ allow: ['rm a.tmp $'] });
    expect(asked).toHaveLength(3);
    expect(git(root, 'status', '--porcelain')).toBe(' D a.tmp\n');
  });
});

test('Plan changes nothing, through a file tool or the shell, whatever is allowed', async (context) => {
  await requireSandbox(context);
  const write = call('write_file', { path: 'y', content: '' });
  const script = [shell('touch x'), shell('touch x', OUT), write, shell('ls a'), DONE];
  const { tenon, project, requests } = await newUserWithModel(script, { files: { a: '' } });
  await tenon('-p', 'Go', '--agent', 'plan', '--allow', 'touch');
  const [, ...results] = requests.at(-1).toolResults.map(({ text }) => text.slice(0, 7));
  expect(results).toEqual(['Refused', 'Refused', 'a\nExit ']);
  expect(git(project, 'status', '--porcelain')).toBe('');
});

test('settings that break during a run keep their rules, and then stop the next start', async (context) => {
  await requireSandbox(context);
  const user = await newUserWithModel(({ toolResults }) => {
    writeFiles(user.tenonHome, { 'config.yaml': 'deny: [touch' });
    return toolResults.length ? DONE : shell('touch x');
  });
  writeFiles(user.tenonHome, { 'config.yaml': 'deny: [touch]\n' });
  expect((await user.tenon('-p', 'Go')).stderr).toMatch(/config\.yaml has changed.*keeps/);
  expect(user.requests[1].toolResults[0].text).toContain('rule "touch"');

  expect(await user.tenon('-p', 'Go')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('config.yaml'),
  });
  expect(user.requests).toHaveLength(2);
  expect(existsSync(join(user.project, 'x'))).toBe(false);
});

test("Tenon's own key is in no process that a command can look into", async (context) => {
  await requireSandbox(context);
  const look = shell('env; cat /proc/*/environ | tr "\\0" "\\n" | grep -a -e KEY -e TOKEN');
  const user = await newUserWithModel([look, DONE], { env: { GH_TOKEN: 'HIDDEN' } });
  await user.tenon('-p', 'Go');
  const [{ text }] = user.requests[1].toolResults;
  expect(text).toContain('TMPDIR=');
  for (const secret of ['HIDDEN', user.env.ANTHROPIC_API_KEY]) expect(text).not.toContain(secret);
});

test('with no sandbox it says so once, with the fix; reading runs and the rest asks', async () => {
  const script = [shell('cat a'), shell('touch b'), shell('touch c'), shell('mkdir d'), DONE];
  const env = { PATH: pathWithoutSandbox() };
  const { tenon, project, requests } = await newUserWithModel(script, { env, files: { a: 'A' } });
  const { stderr } = await tenon('-p', 'Go', '--allow', 'mkdir');
  expect(stderr.match(/The sandbox cannot start/g)).toHaveLength(1);
  if (process.platform === 'linux') expect(stderr).toContain('apt-get install bubblewrap`');
  expect(stderr.indexOf('cannot start')).toBeLessThan(stderr.indexOf('Denied'));
  expect(stderr).toMatch(/touch b.*--allow "touch b"/);
  expect(requests[1].toolResults[0].text).toMatch(/^A\n/);
  expect(['b', 'c', 'd'].filter((name) => existsSync(join(project, name)))).toEqual(['d']);
  expect(readFileSync(join(project, 'a'), 'utf8')).toBe('A');
});
