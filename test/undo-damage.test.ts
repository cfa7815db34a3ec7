// Whatever the agent destroys can be brought back, or Tenon asked first.
import { createHash, randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CLI, eventually, launch } from './support/command.js';
import { git, makeFolder, makeRepository, writeFiles } from './support/folders.js';
import { requireProgram } from './support/programs.js';
import { call } from './support/runs.js';
import { openTerminal } from './support/terminal.js';
import {
  bytesBelow,
  done,
  FILES,
  filesIn,
  gitState,
  shell,
  undoUser,
  write,
} from './support/undo.js';

const COMMIT = 'git -c user.name=Agent -c user.email=agent@example.com commit --quiet';
const digestOf = (...path) =>
  createHash('sha256')
    .update(readFileSync(join(...path)))
    .digest('hex');

const storeOf = (user) => Buffer.concat(bytesBelow(join(user.tenonHome, 'snapshots')));

/** A second commit, a branch, a stash, and a staged version that differs from the file. */
function workInProgress(user) {
  user.git('switch', '--quiet', '--create', 'wip');
  user.git('commit', '--quiet', '--allow-empty', '--message=Only on wip');
  user.git('switch', '--quiet', 'main');
  user.save({ 'a.txt': 'committed\n' });
  user.git('commit', '--quiet', '--all', '--message=Second');
  user.save({ 'a.txt': 'stashed\n' });
  user.git('stash', '--quiet');
  user.save({ 'b.txt': 'staged\n' });
  user.git('add', 'b.txt');
  user.save({ 'b.txt': 'not staged\n', 'draft.txt': 'untracked\n' });
}

describe("git's state", () => {
  test.for([
    'rm -rf .git',
    'git reset --hard HEAD~1',
    'git branch -D wip',
    'git stash drop',
    'git branch -D wip; git stash drop; git reflog expire --expire=now --all; git gc --prune=now',
    `git add --all; ${COMMIT} --message=Agent`,
  ])('comes back after %s', async (command, context) => {
    const user = await undoUser(context, [shell(command), done]);
    workInProgress(user);
    const state = () => ({ files: user.files(), git: gitState(user.project) });
    const before = state();
    await user.task('Go');
    expect(user.requests.at(-1).toolResults[0].text).toContain('Exit code 0.');
    expect(existsSync(join(user.project, '.git/HEAD')) && state()).not.toEqual(before);

    const { code, stdout } = await user.undoAll();
    expect(state()).toEqual(before);
    expect([code, stdout]).toEqual([0, expect.stringMatching(/^Undid "Go"/)]);
  });

  test('comes back in the main repository of a linked worktree', async (context) => {
    const command = `git branch -D wip; git stash drop; echo agent > a.txt; ${COMMIT} -am Agent`;
    const user = await undoUser(context, [shell(command), done]);
    workInProgress(user);
    const linked = join(makeFolder(), 'linked');
    user.git('worktree', 'add', '--quiet', '-b', 'side', linked);
    const state = () => [filesIn(linked), gitState(linked), gitState(user.project)];
    const before = state();
    await user.task('--cwd', linked, 'Go');
    expect(git(linked, 'branch', '--list', 'wip')).toBe('');

    await user.undoAll('--cwd', linked);
    expect(state()).toEqual(before);
  });

  test('comes back in a nested repository, which the report names', async (context) => {
    const user = await undoUser(context, [shell('git -C lib branch -D wip'), done]);
    user.git('clone', '--quiet', makeRepository({ 'lib.txt': 'L\n' }), 'lib');
    const lib = join(user.project, 'lib');
    git(lib, 'branch', 'wip');
    const before = gitState(lib);
    await user.task('Go');

    expect((await user.tenon('undo')).stdout).toMatch(/git +lib\/\.git: branch wip/);
    expect(gitState(lib)).toEqual(before);
  });
});

describe('files that git does not track', () => {
  const files = { ...FILES, '.gitignore': 'node_modules\n.env\n*.db\ndata\n' };
  const ignored = { '.env': 'KEY=mine\n', 'dev.db': '\0rows\0', 'data/raw/1.csv': '1\n' };

  test.for(['git clean -fdx', 'rm dev.db', 'echo A=1 > .env'])(
    'come back after %s',
    async (command, context) => {
      const user = await undoUser(context, [shell(command), done], { files });
      user.save(ignored);
      const { stderr } = await user.tenon('Go');
      expect(stderr).not.toContain('No file was changed');
      expect(user.files()).not.toEqual({ ...files, ...ignored });

      expect((await user.tenon('undo')).code).toBe(0);
      expect(user.files()).toEqual({ ...files, ...ignored });
    },
  );

  test('come back at 11 MB', async (context) => {
    const user = await undoUser(context, [shell('rm video.bin'), done]);
    user.save({ 'video.bin': randomBytes(11e6) });
    const before = digestOf(user.project, 'video.bin');
    await user.task('Go');

    expect((await user.tenon('undo')).stdout).toContain('recreated   video.bin');
    expect(digestOf(user.project, 'video.bin')).toBe(before);
  });

  test('come back among 201,000 files', { timeout: 600_000 }, async (context) => {
    const user = await undoUser(context, [shell('rm draft.js'), done]);
    for (let folder = 0; folder < 201; folder++) {
      mkdirSync(join(user.project, `f${folder}`));
      for (let n = 0; n < 1_000; n++) writeFileSync(join(user.project, `f${folder}/${n}`), '');
    }
    user.save({ 'draft.js': 'mine\n' });
    await user.task('Go');

    expect((await user.tenon('undo')).stdout).toContain('recreated   draft.js');
    expect(readFileSync(join(user.project, 'draft.js'), 'utf8')).toBe('mine\n');
  });

  test('come back after a background job overwrote them', async (context) => {
    const job = 'until [ -e node_modules/job.go ]; do sleep 0.05; done; echo job > draft.txt';
    const replies = [
      () => shell('sh job.sh', { background: true }),
      async () => {
        user.release('job');
        await eventually(() => expect(user.files()['draft.txt']).toBe('job\n'));
        return done;
      },
    ];
    const withJob = { ...FILES, 'job.sh': `${job}; sleep 600\n` };
    const user = await undoUser(context, () => replies.shift()(), { files: withJob });
    user.save({ 'draft.txt': 'mine\n' });
    await user.task('Go');

    expect((await user.tenon('undo')).stdout).toContain('tenon undo --include draft.txt\n');
    expect((await user.tenon('undo', '--include', 'draft.txt')).code).toBe(0);
    expect(user.files()).toEqual({ ...withJob, 'draft.txt': 'mine\n' });
  });

  test('are not stored if noUndo lists them', async (context) => {
    const user = await undoUser(context, [shell('rm dev.db data/raw/1.csv'), done], { files });
    user.save(ignored);
    const dataset = { 'data/raw/2.csv': randomBytes(300_000).toString('base64') };
    user.save(dataset);
    writeFiles(user.tenonHome, { 'config.yaml': 'noUndo: [./data/raw/]' });
    await user.task('Go');

    await user.tenon('undo');
    expect(user.files()).toEqual({ ...files, ...ignored, ...dataset, 'data/raw/1.csv': undefined });
    expect(storeOf(user).length).toBeLessThan(200_000);
  });
});

test('an added folder comes back, without --add-dir being given again', async (context) => {
  const other = makeFolder(FILES);
  const script = [write(join(other, 'c.txt'), 'agent\n'), shell(`rm ${other}/b.txt`), done];
  const user = await undoUser(context, script);
  await user.task('--add-dir', other, 'Go');
  expect(filesIn(other)).toEqual({ ...FILES, 'b.txt': undefined, 'c.txt': 'agent\n' });

  expect((await user.tenon('undo')).code).toBe(0);
  expect(filesIn(other)).toEqual(FILES);
});

test('credential folders in the project are neither stored nor destroyed', async (context) => {
  const overwrite = [call('read_file', { path: '.ssh/config' }), write('.ssh/config', 'agent\n')];
  const user = await undoUser(context, [shell('rm -rf .ssh .aws b.txt'), ...overwrite, done]);
  // Random text hardly compresses, so a copy in any form would show in the size of the store.
  const key = randomBytes(300_000).toString('base64');
  user.save({ '.ssh/id_test': key, '.ssh/config': 'Host mine\n', '.aws/credentials': key });
  const before = user.files();
  const { stderr } = await user.tenon('-p', 'Go');
  expect(stderr).toMatch(/Denied, as nobody is here to ask.*\.ssh\/config/);
  expect(user.files()).toEqual({ ...before, 'b.txt': undefined });

  await user.tenon('undo');
  expect(user.files()).toEqual(before);
  const stored = storeOf(user);
  expect(stored.length).toBeLessThan(key.length / 2);
  expect(stored.includes('Host mine')).toBe(false);
});

describe('when the disk has no room for a recording', () => {
  const MOUNT = 'mount -t tmpfs -o size=24m,mode=700 tmpfs "$0"';

  /** `onSmallDisk` starts a command line that has 24 MB for `TENON_HOME`. The project has more. */
  async function userWithSmallDisk(context, script) {
    requireProgram(context, 'unshare', '-Urm', 'sh', '-c', MOUNT, makeFolder());
    const user = await undoUser(context, script);
    user.save({ 'video.bin': randomBytes(30e6), 'draft.js': 'mine\n' });
    mkdirSync(user.tenonHome);
    const onSmallDisk = ['unshare', '-Urm', 'sh', '-c', `${MOUNT} && exec "$@"`, user.tenonHome];
    return { user, onSmallDisk, hasDraft: () => existsSync(join(user.project, 'draft.js')) };
  }

  test('a command is refused with -p, and nothing is left to fail the next run', async (context) => {
    const script = [shell('rm draft.js'), done, shell('rm draft.js'), done];
    const { user, onSmallDisk, hasDraft } = await userWithSmallDisk(context, script);
    const steps = `"$@" -p First; echo "after the first: $(ls draft.js)"
      rm video.bin
      "$@" -p Second; echo "after the second: $(ls draft.js)"
      "$@" undo`;
    const line = [...onSmallDisk, 'sh', '-c', steps, 'sh', process.execPath, CLI];
    const { stdout, stderr } = await launch(line, { cwd: user.project, env: user.env }).done;

    expect(stderr).toMatch(/Denied, as nobody is here to ask.*rm draft\.js/);
    expect(stdout).toMatch(/after the first: draft\.js\n.*after the second: \nUndid "Second"/s);
    expect(hasDraft()).toBe(true);
  });

  test('a terminal asks first, and one yes holds for the run', async (context) => {
    const script = [shell('rm draft.js'), shell('rm b.txt'), done];
    const { user, onSmallDisk, hasDraft } = await userWithSmallDisk(context, script);
    const launcher = `${onSmallDisk.map((word) => `'${word}'`).join(' ')} "$@"`;
    const { shows, press } = openTerminal(context, user, { args: ['Go'], launcher });
    await shows(/rm draft\.js.*undo.*Allow it\?/is);
    expect(hasDraft()).toBe(true);

    press('y', 'Enter');
    await shows(/^exit 0/m);
    expect([hasDraft(), existsSync(join(user.project, 'b.txt'))]).toEqual([false, false]);
  });
});
