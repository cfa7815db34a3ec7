// Everything is recorded but what a tool can make again, and what is not recorded is named.
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { inflateSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { gitStateOf, PRUNE } from '../../../test/fixtures/snapshots-git.js';
import {
  contentsOf,
  expectRoundTrip,
  pathsOf,
  SCRIPT,
  setLimits,
  slowly,
  undoProjectAt,
  undoProjectWith,
} from '../../../test/fixtures/undo-project.js';
import { launch } from '../../../test/support/command.js';
import { makeFolder, makeRepository } from '../../../test/support/folders.js';

const namedIn = ({ uncovered }) => pathsOf(uncovered).map((path) => path.replace(/\/$/, ''));

/** Whether the text is anywhere in the store: as it is, deflated, or in one of git's packs. */
async function isStored(project, text) {
  await project.restart();
  const inflated = (content) => {
    try {
      return String(inflateSync(Buffer.from(content, 'latin1')));
    } catch {
      return content;
    }
  };
  const env = { ...process.env, GIT_OBJECT_DIRECTORY: join(project.store, 'objects') };
  const args = ['cat-file', '--batch-all-objects', '--batch'];
  const objects = String(execFileSync('git', args, { cwd: makeRepository(), env }));
  const files = Object.values(contentsOf(project.store)).map(inflated);
  return [objects, ...files].some((content) => content.includes(text));
}

describe('ignored files', () => {
  const IGNORING = {
    '.gitignore': '.env\n*.db\ndata/\n',
    '.env': 'KEY=1',
    'dev.db': '\0rows',
    'data/deep/rows': 'rows',
  };

  test.each([
    'rm -r .env dev.db data',
    'echo x | tee .env new.db data/deep/rows data/new',
    'mv .env moved; mv data/deep out; echo more >> moved',
    'echo x > data/deep/rows; : > .gitignore',
    'echo "*" > .gitignore; rm -r data',
  ])('come back after `%s`', async (script) => {
    await expectRoundTrip(undoProjectAt(makeRepository(IGNORING)), script);
  });

  test('come back outside git too', async () => {
    await expectRoundTrip(undoProjectWith(IGNORING), 'rm -r .env dev.db data');
  });

  test('are not deleted because the agent dropped their rule', async () => {
    const { files } = await expectRoundTrip(
      undoProjectAt(makeRepository(IGNORING)),
      ': > .gitignore',
    );
    expect(pathsOf(files)).toEqual(['.gitignore']);
  });
});

test('a large file comes back after it was changed in place, or removed', async () => {
  const project = undoProjectWith();
  project.user('head -c 40000000 /dev/urandom > big');
  const state = () => project.user('ls; cat big | cksum');
  await expectRoundTrip(project, 'printf xyz | dd of=big bs=1 seek=999 conv=notrunc', state);
  await expectRoundTrip(project, 'rm big', state);
});

describe('what a tool can make again', () => {
  const BUILT = { 'package.json': '{}', '.gitignore': 'dist\n' };
  const TAG = 'Signature: 8a477f597d28d172789f06886806bc55\n';

  test.each([
    ['node_modules', {}],
    ['packages/a/node_modules', { 'packages/a/index.js': '' }],
    ['my-env', { 'my-env/pyvenv.cfg': 'home = /usr/bin\n' }],
    ['dist', BUILT],
    ['target', { 'Cargo.toml': '', '.gitignore': '/target\n' }],
    ['tagged', { 'tagged/CACHEDIR.TAG': TAG }],
  ])('is not stored, and is named when it is removed: %s', async (folder, files) => {
    const project = undoProjectAt(makeRepository());
    const content = randomUUID();
    project.user(`cp -R ${makeFolder({ ...files, [`${folder}/lib/made`]: content })}/. .`);
    await project.write('wanted', '', { runId: 'earlier' });
    await project.command(`rm -r ${folder}`);
    const report = await project.undo();
    expect([report.runId, report.files, namedIn(report)]).toEqual(['run', [], [folder]]);
    expect(await isStored(project, content)).toBe(false);
  });

  test.each([
    ['git tracks it', { 'node_modules/patched/a': 'A' }, 'node_modules'],
    ['git does not ignore it', { 'package.json': '{}', 'build/a': 'A' }, 'build'],
    ['no manifest is beside it', { '.gitignore': 'dist\n', 'dist/a': 'A' }, 'dist'],
    ['it only has the name of an environment', { '.gitignore': 'venv\n', 'venv/a': 'A' }, 'venv'],
  ])('is recorded after all when %s', async (_when, files, folder) => {
    await expectRoundTrip(undoProjectAt(makeRepository(files)), `rm -r ${folder}`);
  });

  test('is recorded from when the user has git track it', async () => {
    const project = undoProjectAt(makeRepository({ ...BUILT, 'dist/kept': 'K' }));
    await project.command('true');
    project.user('git add -f dist/kept');
    await expectRoundTrip(project, 'echo x > dist/kept');
  });

  test('is recorded where a file tool writes it', async () => {
    const project = undoProjectWith({ 'node_modules/a/index.js': 'A' });
    await project.write('node_modules/a/index.js', 'patched');
    await project.undo();
    expect(project.files()['node_modules/a/index.js']).toBe('A');
  });

  test('is not deleted because the agent dropped its rule', async () => {
    const project = undoProjectAt(makeRepository({ ...BUILT, 'dist/out': 'out' }));
    const before = project.files();
    await project.command(': > .gitignore');
    await project.command('touch new');
    await project.undo();
    expect(project.files()).toEqual(before);
  });

  test('comes back when one command both ignored and changed it', async () => {
    const project = undoProjectAt(makeRepository({ 'package.json': '{}' }));
    project.user('mkdir build; echo 1 | tee build/a build/b');
    const before = project.files();
    await project.command('echo build > .gitignore; echo 2 > build/a; rm build/b');
    await project.undo();
    expect(project.files()).toEqual(before);
  });

  test('is not deleted where the agent moved it, as that is its only copy', async (context) => {
    const project = undoProjectWith({ 'node_modules/patched': 'P' });
    const { birthtimeMs } = statSync(join(project.root, 'node_modules/patched'));
    if (!birthtimeMs) context.skip('needs a file system that knows when a file was made');
    // A file must be older than the operation by a tick of the kernel's clock.
    await sleep(100);
    await project.script('mv node_modules/patched moved; echo more >> moved');
    expect((await project.undo()).uncovered).toMatchObject([{ path: 'moved', canForce: true }]);
    expect(project.files().moved).toBe('Pmore\n');
    expect(contentsOf((await project.undo({ force: true })).backup)).toEqual({ moved: 'Pmore\n' });
  });

  test('does not come to include a folder because the agent tagged it as a cache', async () => {
    const project = undoProjectWith({ 'data/rows': 'precious' });
    const before = project.files();
    await project.command('echo Signature > data/CACHEDIR.TAG', { runId: '1' });
    await project.restart();
    await project.command('rm -r data', { runId: '2' });
    await project.undo();
    await project.undo();
    expect(project.files()).toEqual(before);
  });

  test('takes no file with it that the agent moved there', async () => {
    const project = undoProjectWith({ a: 'A', 'node_modules/m': 'M' });
    await project.command('mv a node_modules/a');
    await project.undo();
    expect(project.files().a).toBe('A');
  });
});

test('a folder in `noUndo` is not stored, and a file moved out of it is not lost', async () => {
  const content = randomUUID();
  const root = makeFolder({ 'data/raw/set': content, 'data/raw/moved': 'M', 'data/notes': 'N' });
  const project = undoProjectAt(root, { excluded: () => [join(root, 'data/raw')] });
  await project.command('rm data/notes; mv data/raw/moved out');
  const { backup } = await project.undo();
  expect(project.files()['data/notes']).toBe('N');
  expect({ ...project.files(), ...(backup && contentsOf(backup)) }.out).toBe('M');
  expect(await isStored(project, content)).toBe(false);
});

test.each([
  ['a file in `noUndo`', 'mkdir raw; touch raw/set', 'rm raw/set'],
  [
    'build output',
    'touch package.json; echo build > .gitignore; mkdir build; touch build/a',
    'rm -rf build/*',
  ],
  [
    "git's large file storage",
    'mkdir -p .git/lfs/objects/ab; touch .git/lfs/objects/ab/cd',
    'rm -rf .git/lfs/objects',
  ],
  [
    'a commit that only the reflog held',
    'git commit -q --allow-empty -m Lost; git reset -q HEAD~',
    PRUNE,
  ],
])('a run that only destroyed %s is not passed over', async (_what, setUp, script) => {
  const root = makeRepository();
  const project = undoProjectAt(root, { excluded: () => [join(root, 'raw')] });
  project.user(setUp);
  await project.write('wanted', '', { runId: 'earlier' });
  await slowly(() => project.command(script));
  expect((await project.undo()).runId).toBe('run');
});

describe('a credential folder', () => {
  test.each(['.ssh', '.aws', 'deploy/.gnupg', '.config/gcloud'])(
    'is never copied: %s',
    async (folder) => {
      const [secret, ordinary] = [randomUUID(), randomUUID()];
      const project = undoProjectWith({ [`${folder}/key`]: secret, a: ordinary });
      await project.command('echo x > a');
      await project.write(`${folder}/key`, `${secret} edited`);
      await project.command(`rm -r ${folder}`);
      expect(namedIn(await project.undo({ force: true })).join()).toContain(folder);
      expect(await isStored(project, ordinary)).toBe(true);
      expect(await isStored(project, secret)).toBe(false);
    },
  );

  test('is among the paths that the sandbox must protect', async () => {
    const project = undoProjectWith({ 'deploy/.ssh/key': 'K', a: 'A' });
    const { value } = await project.record(SCRIPT, () => project.changeLog.unrecordable);
    expect(value).toEqual([expect.stringContaining(join(project.root, 'deploy/.ssh'))]);
  });

  test('is protected from the next command when it appeared during a long one', async () => {
    const project = undoProjectWith();
    await slowly(() => project.script('mkdir .aws; touch .aws/credentials'));
    const { value } = await project.record(SCRIPT, () => project.changeLog.unrecordable);
    expect(value).toEqual([expect.stringContaining(join(project.root, '.aws'))]);
  });

  test('is recorded when git tracks it', async () => {
    await expectRoundTrip(
      undoProjectAt(makeRepository({ 'test/.ssh/key': 'sample' })),
      'rm -r test',
    );
  });
});

describe('an added folder', () => {
  test('has its files and its repository undone with the project', async () => {
    const [root, added] = [makeFolder({ a: 'A' }), makeRepository({ a: 'other', gone: 'G' })];
    const project = undoProjectAt(root, { folders: () => [root, added] });
    const state = () => [project.files(), contentsOf(added), gitStateOf(added)];
    const script = `echo x > a; cd ${added}; echo x > a; rm gone; git commit -qam Agent`;
    const { files } = await expectRoundTrip(project, script, state);
    const path = relative(root, added);
    expect(pathsOf(files)).toEqual([`${path}/a`, `${path}/gone`, 'a']);
  });

  test('is recorded from when it is added, and undone by a process that lacks it', async () => {
    const [root, added] = [makeFolder(), makeFolder({ a: 'A', b: 'B' })];
    const folders = [root];
    const project = undoProjectAt(root, { folders: () => folders });
    await project.command('touch made');
    folders.push(added);
    await project.command(`rm ${added}/a`);
    folders.pop();
    await project.restart();
    await project.undo();
    expect([project.files(), contentsOf(added)]).toEqual([{}, { a: 'A', b: 'B' }]);
  });
});

test('pipes and small caches are neither read nor named', async () => {
  const project = undoProjectWith({ a: 'A' });
  project.user('mkfifo kept gone; mkdir __pycache__; touch __pycache__/a.pyc');
  await project.command('rm -r gone a __pycache__');
  expect(namedIn(await project.undo())).toEqual([]);
  expect(project.files()).toEqual({ a: 'A', kept: 'special' });
});

test('a file that a file tool wrote outside the project is put back', async () => {
  const project = undoProjectAt(join(makeFolder({ 'project/a': 'A', outside: 'O' }), 'project'));
  await project.write('../outside', 'agent');
  expect(pathsOf((await project.undo()).files)).toEqual(['../outside']);
  expect(project.user('cat ../outside')).toBe('O');
});

test.skipIf(process.getuid() === 0)('the sandbox must protect what cannot be read', async () => {
  const project = undoProjectWith({ file: 'F', 'folder/in': 'I', a: 'A' });
  project.user('chmod 0 file folder');
  const { value } = await project.record(SCRIPT, () => project.changeLog.unrecordable);
  project.user('chmod 700 file folder');
  expect(value.toSorted()).toEqual(['file', 'folder'].map((it) => join(project.root, it)));
});

test('what the agent made unreadable is not lost', async () => {
  const project = undoProjectWith({ file: 'F', 'folder/in': 'I', a: 'A' });
  const before = project.files();
  await project.command('echo x > a; chmod 0 file folder');
  await project.undo().finally(() => project.user('chmod 700 file folder'));
  expect(project.files()).toEqual(before);
});

test("Tenon's home inside the project is not recorded", async () => {
  const root = makeFolder({ 'home/threads.db': 'T' });
  const project = undoProjectAt(root, { home: join(root, 'home') });
  await project.script('echo x | tee a home/threads.db');
  expect(await project.undo()).toMatchObject({ files: [{ path: 'a' }], uncovered: [] });
});

test('files that come and go during a snapshot do not spoil it', async () => {
  const project = undoProjectWith({ a: 'A' });
  const loop = 'until [ -e stop ]; do mkdir d; echo x > d/f; rm -r d; done';
  const { done } = launch(['sh', '-c', loop], { cwd: project.root, env: process.env });
  for (const text of ['1', '2', '3']) {
    expect((await project.command(`echo ${text} > a`)).warnings).toEqual([]);
    await project.restart();
  }
  project.user('touch stop');
  await done;
  await project.undo({ conflicts: 'keep' });
  expect(project.files().a).toBe('A');
});

describe.each([
  [{ entries: 2 }, '.', { files: ['b'], isComplete: false }],
  [{ copyBytes: 5 }, 'a', { files: ['a', 'b'], isComplete: true }],
])('beyond %o', (limits, named, changes) => {
  const FILES = { a: 'AAA', b: 'BBB', c: 'CCC' };

  test('a command asks first, and does not run when it is refused', async () => {
    setLimits(limits);
    const project = undoProjectWith(FILES);
    const beforeUnrecorded = (problem) => Promise.reject(new Error(`Refused: ${problem}`));
    await expect(project.command('rm a', { beforeUnrecorded })).rejects.toThrow(/Refused: \w+/);
    expect(project.files()).toEqual(FILES);
    expect(await project.undo()).toBeUndefined();
  });

  test('a command that is allowed runs, and undo does not pass over its run', async () => {
    setLimits(limits);
    const project = undoProjectWith(FILES);
    await project.write('b', 'x', { runId: 'earlier' });
    const seen = [];
    await project.command('rm a', { beforeUnrecorded: async () => seen.push(project.files().a) });
    expect(seen).toEqual(['AAA']);
    expect(await project.undo()).toMatchObject({ runId: 'run', uncovered: [{ path: named }] });
    expect(project.files()).toEqual({ b: 'x', c: 'CCC' });
  });

  test('with nobody to ask there is one warning, and file tools are still covered', async () => {
    setLimits(limits);
    const project = undoProjectWith(FILES);
    expect((await project.command('printf x > a')).warnings).toEqual([expect.any(String)]);
    expect((await project.command('true')).warnings).toEqual([]);
    await project.write('b', 'x');
    expect(await project.changeLog.changes('run')).toMatchObject(changes);
    expect(namedIn(await project.undo())).toEqual([named]);
    expect(project.files()).toEqual({ ...FILES, a: 'x' });
  });
});

test('a command that makes too much to copy still has its deletions undone', async () => {
  setLimits({ copyBytes: 10_000 });
  const project = undoProjectWith({ a: 'A' });
  await project.command('rm a; seq 5000 > big');
  await project.undo();
  expect(project.files().a).toBe('A');
});

test('when the store cannot be written, a command asks first', async () => {
  const project = undoProjectWith({ a: 'A' }, { home: makeFolder({ snapshots: 'not a folder' }) });
  const beforeUnrecorded = () => Promise.reject(new Error('Refused'));
  await expect(project.command('rm a', { beforeUnrecorded })).rejects.toThrow('Refused');
  expect(project.files()).toEqual({ a: 'A' });
});

test('without the git program, undo says so, and works once it is installed', async () => {
  const env = { PATH: makeFolder() };
  const project = undoProjectWith({ a: 'A' }, { env });
  await project.record(SCRIPT, () => project.user('printf x > a'));
  await expect(project.undo()).rejects.toThrow('not installed');
  env.PATH = process.env.PATH;
  await project.undo();
  expect(project.files()).toEqual({ a: 'A' });
});
