// What is not recorded is named, and never taken for something that did not exist.
import { execFileSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import {
  historyOf,
  historyWith,
  pathsOf,
  setLimits,
} from '../../../test/fixtures/history-project.js';
import { makeFolder, makeRepository } from '../../../test/support/folders.js';

const IGNORING = { '.gitignore': '*.log\ndist/\n', 'old.log': 'old', 'dist/deep/out': 'out' };

describe('ignored files', () => {
  test.each([
    ['in a repository', makeRepository],
    ['outside git', makeFolder],
  ])('%s, those that a command changed are named and left', async (_where, make) => {
    const project = historyOf(make({ ...IGNORING, 'same.log': 'S', 'logs/only.log': 'L' }));
    await project.command(`
      mkdir node_modules __pycache__; rm old.log
      echo x | tee new.log dist/deep/out node_modules/m __pycache__/c logs/real`);
    const { 'logs/real': _made, ...others } = project.files();
    const { uncovered } = await project.undo();
    expect(pathsOf(uncovered).sort()).toEqual(['dist', 'new.log', 'node_modules', 'old.log']);
    expect(uncovered[0].reason).toContain('ignored');
    expect(project.files()).toEqual(others);
  });

  test('are covered when git tracks them, or a file tool wrote them', async () => {
    const project = historyOf(makeRepository(IGNORING));
    project.user('printf T > dist/tracked; git add -f dist/tracked');
    const before = project.files();
    await project.write('old.log', 'agent');
    await project.command('echo x | tee -a old.log dist/tracked');
    expect(await project.undo()).toMatchObject({ conflicts: [], uncovered: [] });
    expect(project.files()).toEqual(before);
  });

  test('are not deleted because the agent dropped their rule', async () => {
    const project = historyOf(makeRepository(IGNORING));
    const before = project.files();
    await project.command(': > .gitignore');
    expect(await project.undo()).toMatchObject({ files: [{ path: '.gitignore' }], uncovered: [] });
    expect(project.files()).toEqual(before);
  });

  test('are named when one command both changed them and dropped their rule', async () => {
    const project = historyOf(makeRepository(IGNORING));
    await project.command('echo x > dist/deep/out; : > .gitignore');
    expect(pathsOf((await project.undo()).uncovered)).toEqual(['dist']);
  });

  test('come back when one command both ignored and changed them', async () => {
    const project = historyOf(makeRepository());
    project.user('mkdir notes; echo 1 | tee notes/a notes/b');
    const before = project.files();
    await project.command('echo notes > .gitignore; echo 2 > notes/a; rm notes/b');
    await project.undo();
    expect(project.files()).toEqual(before);
  });

  test('are not deleted where the agent moved them, as that is their only copy', async () => {
    const project = historyOf(makeRepository(IGNORING));
    await project.command('mv old.log moved; mv dist built');
    const after = project.files();
    const { uncovered } = await project.undo();
    expect(pathsOf(uncovered)).toEqual(expect.arrayContaining(['moved', 'built/deep/out']));
    expect(project.files()).toEqual(after);
  });

  test.each(['mv dist/deep/out moved', 'mv dist/deep/out moved; echo more >> moved'])(
    'are not deleted after `%s`, out of an ignored folder',
    async (command) => {
      const project = historyOf(makeRepository(IGNORING));
      // A file must be older than the step by a tick of the kernel's clock.
      await project.command('sleep 0.05');
      await project.command(command);
      const after = project.files();
      expect(pathsOf((await project.undo()).uncovered)).toContain('moved');
      expect(project.files()).toEqual(after);
    },
  );

  test('are not deleted after a move that took two commands', async () => {
    const project = historyOf(makeRepository(IGNORING));
    await project.command('mv old.log first');
    await project.command('mv first second');
    await project.undo();
    expect(Object.values(project.files())).toContain('old');
  });
});

describe('large files', () => {
  test('are named once when they change, named by undo, and never stored', async () => {
    const project = historyWith({ a: 'A' });
    project.user('head -c 11000000 /dev/urandom > big');
    const first = await project.command('echo 1 | tee -a a big');
    const second = await project.command('echo 2 >> big');
    expect(first.warnings).toEqual(['Undo does not cover big: it is larger than 10 MB.']);
    expect(second.warnings).toEqual([]);
    expect(await project.undo()).toMatchObject({
      files: [{ path: 'a' }],
      uncovered: [{ path: 'big', reason: 'it is larger than 10 MB' }],
    });
    expect(Number(project.user('wc -c < big'))).toBe(11_000_004);
    expect(Number.parseInt(project.user(`du -sk ${project.store}`), 10)).toBeLessThan(1000);
  });

  test('are left alone when they cross the limit either way', async () => {
    setLimits({ fileBytes: 10 });
    const project = historyWith({ grows: 'G', shrinks: 'S'.repeat(20) });
    await project.command('seq 20 > grows; echo > shrinks');
    const after = project.files();
    expect(pathsOf((await project.undo()).uncovered).sort()).toEqual(['grows', 'shrinks']);
    expect(project.files()).toEqual(after);
  });
});

test('a pipe, a file outside the project and a background command are named', async () => {
  const project = historyOf(join(makeFolder({ 'project/a': 'A' }), 'project'));
  await project.command('mkfifo pipe');
  await project.write('../outside', 'agent');
  await project.command('true', { isBackground: () => true });
  expect((await project.undo()).uncovered).toEqual([
    { path: 'pipe', reason: expect.stringContaining('not an ordinary file') },
    { path: '../outside', reason: expect.stringContaining('outside the project') },
    { path: '.', reason: expect.stringContaining('background') },
  ]);
  expect(project.user('cat ../outside')).toBe('agent');
});

test('what the agent made unreadable is not lost', async () => {
  const project = historyWith({ file: 'F', 'folder/in': 'I', a: 'A' });
  const before = project.files();
  await project.command('echo x > a; chmod 0 file folder');
  const { files } = await project.undo().finally(() => project.user('chmod 700 file folder'));
  expect(pathsOf(files)).toEqual(['a']);
  expect(project.files()).toEqual(before);
});

test("Tenon's home inside the project is not recorded", async () => {
  const root = makeFolder({ 'home/threads.db': 'T' });
  const project = historyOf(root, { home: join(root, 'home') });
  await project.command('echo x | tee a home/threads.db');
  expect(await project.undo()).toMatchObject({ files: [{ path: 'a' }], uncovered: [] });
});

test.each([{ projectEntries: 2 }, { projectBytes: 5 }])(
  'beyond %o, commands are not covered, which is said once, and file tools are',
  async (limits) => {
    setLimits(limits);
    const project = historyWith({ a: 'AAA', b: 'BBB', c: 'CCC' });
    const { warnings } = await project.command('printf x > a');
    expect(warnings).toEqual([expect.stringContaining('Undo does not cover commands here.')]);
    expect((await project.command('true')).warnings).toEqual([]);
    await project.write('b', 'x');
    expect(await project.history.changes('run')).toEqual({ files: ['b'], isComplete: false });
    expect(pathsOf((await project.undo()).uncovered)).toEqual(['.']);
    expect(project.files()).toEqual({ a: 'x', b: 'BBB', c: 'CCC' });
  },
);

test('without the git program, a step runs and warns', async () => {
  const project = historyWith({ a: 'A' }, { env: { PATH: makeFolder() } });
  const { warnings } = await project.write('a', 'x');
  expect(warnings).toEqual([expect.stringMatching(/Undo does not cover this step.*not installed/)]);
  expect(project.files()).toEqual({ a: 'x' });
});

test('a file that vanishes during a snapshot is recorded once it is back', async () => {
  const real = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim();
  const once = '[ "$1" = update-index ] && [ -e trigger ] && rm trigger flicker';
  const bin = makeFolder({ git: `#!/bin/sh\n${once}\nexec ${real} "$@"\n` });
  chmodSync(join(bin, 'git'), 0o755);
  const env = { PATH: `${bin}:${process.env.PATH}` };
  const project = historyWith({ flicker: 'F', trigger: 'T' }, { env });
  await project.history.fingerprint();
  expect(project.files()).toEqual({});
  project.user('printf user > flicker');
  await project.command('printf agent > flicker');
  await project.undo();
  expect(project.files()).toEqual({ flicker: 'user' });
});

test('folders that have long been quiet still show new files and new rules', async () => {
  const project = historyOf(makeRepository({ ...IGNORING, 'src/deep/a': 'A' }));
  project.user('printf T > tracked.log');
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 60_000, shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
  // A change within one tick of the file system's clock is what the real wait is there for.
  await sleep(20);
  const undone = async (runId, script) => {
    await project.command(script, { runId });
    return pathsOf((await project.undo()).files);
  };
  await project.command('true');
  project.user('git add -f tracked.log');
  expect(await undone('1', 'echo x > tracked.log')).toEqual(['tracked.log']);
  await project.command('true');
  project.user('echo dist > .gitignore');
  expect(await undone('2', 'echo x > old.log')).toEqual(['old.log']);
  expect(await undone('3', 'echo x > src/deep/b')).toEqual(['src/deep/b']);
});
