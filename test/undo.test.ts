// `tenon undo` and `tenon redo`: which run they take, and what they say.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { newUser } from './support/command.js';
import { done, FILES, gitState, held, shell, undoUser, write } from './support/undo.js';

const withoutAge = (text) => text.replace(/\((just now|\d+ minutes? ago)\)/, '(AGE)');

test('a run is previewed, undone and redone, and the model is told', async (context) => {
  const script = [write('src/new.txt', 'N\n'), shell('echo agent >> a.txt; rm b.txt')];
  const user = await undoUser(context, [...script, done, done, done]);
  const { tenon, requests } = user;
  const git = gitState(user.project);
  await user.task('Change things');
  const after = user.files();

  const report = `"Change things" (AGE):
  restored    a.txt
  recreated   b.txt
  removed     src/new.txt
`;
  const preview = await tenon('undo', '--dry-run');
  expect([preview.code, withoutAge(preview.stdout)]).toEqual([0, `Would undo ${report}`]);
  expect(user.files()).toEqual(after);
  const undone = await tenon('undo');
  expect(undone).toMatchObject({ code: 0, stderr: '' });
  expect(withoutAge(undone.stdout).split(/Backup: \/.*\n/)).toEqual([`Undid ${report}`, '']);
  expect(user.files()).toEqual(FILES);

  await user.task('--continue', 'What now?');
  expect(requests[3].text.match(/The user undid/g)).toHaveLength(1);
  expect(requests[3].text).toContain('a.txt (restored), b.txt (recreated), src/new.txt (removed)');

  expect(JSON.parse((await tenon('redo', '--json')).stdout)).toMatchObject({
    task: 'Change things',
    files: expect.arrayContaining([{ path: 'b.txt', action: 'removed' }]),
  });
  expect(user.files()).toEqual(after);
  await user.task('--continue', 'And now?');
  expect(requests[4].text).toContain('The user restored the changes');
  expect(gitState(user.project)).toEqual(git);
});

test('a run that only deleted a branch is the one that is undone', async (context) => {
  const script = [write('wanted.txt', 'W\n'), done, shell('git branch -D wip'), done, done];
  const user = await undoUser(context, script);
  user.git('branch', 'wip');
  const git = gitState(user.project);
  await user.task('Add a file');
  await user.task('--continue', 'Tidy up');

  const { code, stdout } = await user.tenon('undo');
  expect(stdout).toMatch(/^Undid "Tidy up" .*\n {2}git {9}branch wip /);
  expect(code).toBe(0);
  expect(gitState(user.project)).toEqual(git);
  expect(user.files()).toEqual({ ...FILES, 'wanted.txt': 'W\n' });
  await user.task('--continue', 'What now?');
  expect(user.requests.at(-1).text).toContain('Changed in git: branch wip');
});

test('outside git, --session picks a thread', async (context) => {
  const script = [shell('echo agent > a.txt'), done, write('other.txt', 'O\n'), done];
  const user = await undoUser(context, script);
  rmSync(join(user.project, '.git'), { recursive: true });
  await user.task('--session', 'one', 'First');
  await user.task('--session', 'two', 'Second');

  expect((await user.tenon('undo', '--session', 'one')).stdout).toMatch(/^Undid "First"/);
  expect(user.files()).toEqual({ ...FILES, 'other.txt': 'O\n' });
});

test('a run is not undone while it works, and is once it has ended', async (context) => {
  const user = await undoUser(context, [shell(`echo agent > a.txt; ${held()}`), done]);
  const running = user.start(['-p', 'Go']);
  await user.began();
  const refused = await user.tenon('undo');
  expect(refused.stderr).toContain(String(running.child.pid));
  expect(refused.code).not.toBe(0);

  user.release();
  await running.done;
  expect((await user.tenon('undo')).code).toBe(0);
  expect(user.files()).toEqual(FILES);
});

test('a long list is shortened by folder, and --json has all of it', async (context) => {
  const many = Array.from({ length: 300 }, (_, n) => [`data/${n}.csv`, `${n}\n`]);
  const files = { ...FILES, ...Object.fromEntries(many) };
  const user = await undoUser(context, [shell('rm -r data b.txt'), done], { files });
  await user.task('Go');

  const preview = await user.tenon('undo', '--dry-run', '--json');
  expect(JSON.parse(preview.stdout).files).toHaveLength(301);
  const { stdout } = await user.tenon('undo');
  expect(stdout).toContain(':\n  recreated   b.txt\n  recreated   data/ (300 files)\n');
  expect(user.files()).toEqual(files);
});

test('without its snapshots, undo fails and deletes nothing', async (context) => {
  const user = await undoUser(context, [write('new.txt', 'N\n'), done]);
  await user.task('Go');
  rmSync(join(user.tenonHome, 'snapshots'), { recursive: true });
  expect(await user.tenon('undo')).toEqual({
    code: 1,
    stdout: '',
    stderr: `There is nothing to undo in ${user.project}.\n`,
  });
  expect(user.files()).toEqual({ ...FILES, 'new.txt': 'N\n' });
});

test.for([
  [['undo', '--conflicts', 'mine'], 'keep, overwrite, mark'],
  [['undo', '--include', ''], 'Give a path'],
  [['redo', '--include', 'a.txt'], "unknown option '--include'"],
])('%j is refused with the cause', async ([args, cause]) => {
  const refused = { code: 2, stderr: expect.stringContaining(cause) };
  expect(await newUser().tenon(...args)).toMatchObject(refused);
});
