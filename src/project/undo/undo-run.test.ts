import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import {
  pathsOf,
  SCRIPT,
  undoProjectAt,
  undoProjectWith,
} from '../../../test/fixtures/undo-project.js';
import { makeFolder, makeRepository } from '../../../test/support/folders.js';

test.each([
  ['in a repository', makeRepository],
  ['outside git', makeFolder],
])('%s, a run is previewed, undone and redone', async (_where, make) => {
  const project = undoProjectAt(make({ a: 'A', 'old/b': 'B', same: 'S' }));
  const before = project.files();
  await project.write('a', 'agent');
  await project.write('new/deep/c', 'C');
  await project.command('echo more >> a; rm -r old; mkdir empty; touch same');
  const after = project.files();

  const preview = await project.undo({ preview: true });
  expect(project.files()).toEqual(after);
  expect(preview).toEqual({
    threadId: 'thread',
    runId: 'run',
    startedAt: expect.any(Number),
    files: [
      { path: 'a', action: 'restored' },
      { path: 'empty/', action: 'removed' },
      { path: 'new/deep/c', action: 'removed' },
      { path: 'old/b', action: 'recreated' },
    ],
    git: [],
    conflicts: [],
    uncovered: [],
  });
  expect(await project.undo()).toEqual({ ...preview, backup: expect.any(String) });
  expect(project.files()).toEqual(before);
  expect(await project.undo()).toBeUndefined();
  await project.redo();
  expect(project.files()).toEqual(after);
  expect(await project.redo()).toBeUndefined();
});

test('where nothing was recorded, there is nothing to undo and no store is made', async () => {
  const project = undoProjectWith({ a: 'A' });
  await project.record([], () => 'read');
  expect(await project.undo()).toBeUndefined();
  expect(existsSync(project.store)).toBe(false);
});

test('an operation that throws is undone too', async () => {
  const project = undoProjectWith({ a: 'A' });
  await expect(project.command('echo half > a; false')).rejects.toThrow();
  await project.undo();
  expect(project.files()).toEqual({ a: 'A' });
});

test('a command that starts while the first snapshot is being taken is undone', async () => {
  const files = Array.from({ length: 200 }, (_, index) => [`d${index % 9}/${index}`, `${index}`]);
  const project = undoProjectWith(Object.fromEntries(files));
  const before = project.files();
  project.changeLog.prepare();
  await project.command('rm -r d?');
  await project.undo();
  expect(project.files()).toEqual(before);
});

describe("the user's work", () => {
  test('from before, between and after the operations stays', async () => {
    const project = undoProjectAt(makeRepository({ a: 'A', b: 'B', c: 'C' }));
    project.user('printf uncommitted > a; printf before > untracked');
    await project.command('printf agent > a');
    project.user('printf between > b; rm c');
    await project.command('mkdir made; printf agent > made/x');
    project.user('printf after > made/mine');
    expect((await project.undo()).conflicts).toEqual([]);
    expect(project.files()).toEqual({
      a: 'uncommitted',
      b: 'between',
      untracked: 'before',
      made: '/',
      'made/mine': 'after',
    });
  });

  test('from while Tenon was not running is what undo goes back to', async () => {
    const project = undoProjectAt(makeRepository({ 'deep/er/a': 'A', gone: 'G' }));
    await project.command('true', { runId: 'earlier' });
    await project.restart();
    project.user('printf B > deep/er/a; printf new > deep/new; rm gone');
    const before = project.files();
    await project.script('rm -r deep');
    await project.undo();
    expect(project.files()).toEqual(before);
  });

  test('during a file tool is not mistaken for the tool', async () => {
    const project = undoProjectWith({ a: 'A', b: 'B' });
    await project.record([`${project.root}/a`], () => project.user('printf x | tee a b'));
    await project.undo();
    expect(project.files()).toEqual({ a: 'A', b: 'x' });
  });
});

describe('several runs', () => {
  test('are undone from the last, past those that changed nothing, and redone in turn', async () => {
    const project = undoProjectWith({ a: '0' });
    await project.write('a', '1', { runId: 'first' });
    await project.write('a', '2', { runId: 'second' });
    await project.command('cp a b; rm b', { runId: 'idle' });
    const seen = [];
    for (const turn of [project.undo, project.undo, project.redo, project.redo]) {
      seen.push(`${(await turn()).runId} ${project.files().a}`);
    }
    expect(seen).toEqual(['second 1', 'first 0', 'first 1', 'second 2']);
  });

  test('are passed over when their operations cancel out', async () => {
    const project = undoProjectWith({ a: '0' });
    await project.write('b', '', { runId: 'first' });
    await project.write('a', '1', { runId: 'second' });
    await project.write('a', '0', { runId: 'second' });
    expect((await project.undo()).runId).toBe('first');
  });

  test('can be redone after a later run has changed files', async () => {
    const project = undoProjectWith({ a: '0' });
    await project.write('a', '1', { runId: 'first' });
    await project.undo();
    await project.write('b', '2', { runId: 'second' });
    await project.redo();
    expect(project.files()).toEqual({ a: '1', b: '2' });
  });

  test('are picked by thread or by id', async () => {
    const project = undoProjectWith();
    for (const id of ['a', 'b', 'c']) await project.write(id, '', { threadId: id, runId: id });
    await project.undo({ threadId: 'a' });
    await project.undo({ runId: 'b' });
    expect(project.files()).toEqual({ c: '' });
    expect(await project.undo({ runId: 'b' })).toBeUndefined();
    await project.redo({ threadId: 'a' });
    expect(project.files()).toEqual({ a: '', c: '' });
  });

  test("of one thread stop at a conflict with another thread's", async () => {
    const project = undoProjectWith({ a: 'A', b: 'B' });
    await project.command('printf 1 | tee a b', { threadId: 'one', runId: 'first' });
    await project.write('b', '2', { threadId: 'two', runId: 'second' });
    expect(pathsOf((await project.undo({ threadId: 'one' })).conflicts)).toEqual(['b']);
    expect(project.files()).toEqual({ a: '1', b: '2' });
  });
});

test('operations of one run that overlap are undone together', async () => {
  const project = undoProjectWith({ a: 'A' });
  await project.record(SCRIPT, async () => {
    await project.write('a', '1');
    project.user('printf 2 >> a');
  });
  expect((await project.undo()).conflicts).toEqual([]);
  expect(project.files()).toEqual({ a: 'A' });
});

test('a run that goes on after its undo is undone again to the same files', async () => {
  const project = undoProjectWith({ a: 'A' });
  await project.command('echo 1 | tee a b');
  await project.undo();
  await project.write('a', '2');
  expect(await project.changeLog.changes('run')).toMatchObject({ files: ['a'], isComplete: true });
  const originals = await project.changeLog.originals(['run'], ['a']);
  expect(String(originals.get('a').bytes)).toBe('A');
  expect((await project.undo()).conflicts).toEqual([]);
  expect(project.files()).toEqual({ a: 'A' });
});

test("a run's changes are its files, and not git's own", async () => {
  const project = undoProjectAt(makeRepository({ a: 'A', b: 'B' }));
  await project.command('echo 1 | tee a new; rm b; git commit -qam Agent');
  const files = ['a', 'b', 'new'];
  expect(await project.changeLog.changes('run')).toMatchObject({ files, isComplete: true });
  const originals = await project.changeLog.originals(['run'], files);
  expect(String(originals.get('b').bytes)).toBe('B');
  expect([originals.has('new'), originals.get('new')]).toEqual([true, undefined]);
});
