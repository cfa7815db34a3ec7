import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { contentsOf } from './fixtures/history-project.js';
import { fileAppears, newUserWithModel } from './support/command.js';
import { writeFiles } from './support/folders.js';
import { call } from './support/runs.js';
import { requireSandbox } from './support/sandbox.js';

const files = { '.gitignore': '*.log\n', 'a.txt': 'A\n', 'b.txt': 'B\n' };
const run = (command) => call('run_command', { command });
const done = { text: 'Done.' };

test('a run is previewed, undone and redone, and the model is told', async (context) => {
  await requireSandbox(context);
  const script = [
    call('write_file', { path: 'src/new.txt', content: 'N\n' }),
    run('echo agent >> a.txt; rm b.txt; echo x > out.log'),
    ...[done, done, done],
  ];
  const { tenon, project, requests } = await newUserWithModel(script, { files });
  const before = contentsOf(project);
  expect((await tenon('-p', 'Change things')).code).toBe(0);
  const after = contentsOf(project);
  const git = contentsOf(join(project, '.git'));

  const lines = `a run of "Change things":
  restored    a.txt
  recreated   b.txt
  removed     src/new.txt
  not covered out.log: it is ignored, and a command changed or removed it
`;
  const printed = (verb) => ({ code: 0, stdout: `${verb} ${lines}`, stderr: '' });
  expect(await tenon('undo', '--dry-run')).toEqual(printed('Would undo'));
  expect(contentsOf(project)).toEqual(after);
  expect(await tenon('undo')).toEqual(printed('Undid'));
  expect(contentsOf(project)).toEqual({ ...before, 'out.log': 'x\n' });

  await tenon('-p', '--continue', 'What now?');
  expect(requests[3].text.match(/The user undid/g)).toHaveLength(1);
  expect(requests[3].text).toContain('a.txt (restored), b.txt (recreated), src/new.txt (removed)');

  const redone = await tenon('redo', '--json');
  expect(JSON.parse(redone.stdout).files).toContainEqual({ path: 'b.txt', action: 'removed' });
  expect(contentsOf(project)).toEqual(after);
  await tenon('-p', '--continue', 'And now?');
  expect(requests[4].text).toContain('The user restored the changes');
  expect(contentsOf(join(project, '.git'))).toEqual(git);
});

test("outside git, --session picks a thread, and the user's edit is a conflict", async (context) => {
  await requireSandbox(context);
  const other = call('write_file', { path: 'other.txt', content: 'O\n' });
  const script = [run('echo agent | tee a.txt b.txt'), done, other, done];
  const { tenon, project } = await newUserWithModel(script, { files });
  rmSync(join(project, '.git'), { recursive: true });
  await tenon('-p', '--session', 'one', 'First');
  await tenon('-p', '--session', 'two', 'Second');
  const mine = { 'a.txt': 'user\n', 'mine.txt': 'M\n' };
  writeFiles(project, mine);

  const { code, stdout } = await tenon('undo', '--session', 'one');
  expect(stdout).toContain('conflict    a.txt: it has been changed since');
  expect(code).toBe(1);
  expect(contentsOf(project)).toEqual({ ...files, ...mine, 'other.txt': 'O\n' });
});

test('a run is not undone while it works, and is once it has ended', async (context) => {
  await requireSandbox(context);
  const script = [
    run('echo agent > a.txt; touch hold; while [ -e hold ]; do sleep 0.05; done'),
    done,
  ];
  const { start, tenon, project } = await newUserWithModel(script, { files });
  const running = start(['-p', 'Go']);
  await fileAppears(project, 'hold');
  const refused = await tenon('undo');
  expect(refused.stderr).toContain(String(running.child.pid));
  expect(refused.code).not.toBe(0);

  rmSync(join(project, 'hold'));
  await running.done;
  expect((await tenon('undo')).code).toBe(0);
  expect(contentsOf(project)).toEqual(files);
});

test('without its snapshots, undo fails and deletes nothing', async () => {
  const script = [call('write_file', { path: 'new.txt', content: 'N\n' }), done];
  const { tenon, tenonHome, project } = await newUserWithModel(script, { files });
  await tenon('-p', 'Go');
  rmSync(join(tenonHome, 'snapshots'), { recursive: true });
  expect(await tenon('undo')).toEqual({
    code: 1,
    stdout: '',
    stderr: `There is nothing to undo in ${project}.\n`,
  });
  expect(contentsOf(project)).toEqual({ ...files, 'new.txt': 'N\n' });
});
