import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { historyOf, historyWith, pathsOf } from '../../../test/fixtures/history-project.js';
import { makeFolder, makeRepository } from '../../../test/support/folders.js';

const CHANGED = 'it has been changed since';

test.each([
  ['in a repository', makeRepository],
  ['outside git', makeFolder],
])('%s, a run is previewed, undone and redone', async (_where, make) => {
  const project = historyOf(make({ a: 'A', 'old/b': 'B', same: 'S' }));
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
    files: [
      { path: 'a', action: 'restored' },
      { path: 'empty/', action: 'removed' },
      { path: 'new/deep/c', action: 'removed' },
      { path: 'old/b', action: 'recreated' },
    ],
    conflicts: [],
    uncovered: [],
  });
  expect(await project.undo()).toEqual(preview);
  expect(project.files()).toEqual(before);
  expect(await project.undo()).toBeUndefined();
  await project.redo();
  expect(project.files()).toEqual(after);
  expect(await project.redo()).toBeUndefined();
});

test('where nothing was recorded, there is nothing to undo and no store is made', async () => {
  const project = historyWith({ a: 'A' });
  await project.step([], () => 'read');
  expect(await project.undo()).toBeUndefined();
  expect(existsSync(project.store)).toBe(false);
});

test('a step that throws is undone too', async () => {
  const project = historyWith({ a: 'A' });
  await expect(project.command('echo half > a; false')).rejects.toThrow();
  await project.undo();
  expect(project.files()).toEqual({ a: 'A' });
});

describe("the user's work", () => {
  test('from before, between and after the steps stays', async () => {
    const project = historyOf(makeRepository({ a: 'A', b: 'B', c: 'C' }));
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

  test('in a file that the agent changed is a conflict, and the rest is undone', async () => {
    const project = historyWith({ a: 'A', other: 'O', 'sibling/s': 'S' });
    await project.write('a', 'agent');
    await project.write('other', 'agent');
    project.user('printf B > b; printf user > sibling/s; printf user > a');
    const mine = { a: 'user', b: 'B', sibling: '/', 'sibling/s': 'user' };
    const conflicts = [{ path: 'a', reason: CHANGED }];
    expect((await project.undo({ preview: true })).conflicts).toEqual(conflicts);
    expect((await project.undo()).conflicts).toEqual(conflicts);
    expect(project.files()).toEqual({ ...mine, other: 'O' });
    await project.redo();
    expect(project.files()).toEqual({ ...mine, other: 'agent' });
  });

  test('between two edits of one file is a conflict', async () => {
    const project = historyWith({ a: 'A' });
    await project.write('a', '1');
    project.user('printf u >> a');
    await project.command('printf 2 >> a');
    expect((await project.undo()).conflicts).toEqual([
      { path: 'a', reason: expect.stringContaining('between') },
    ]);
    expect(project.files()).toEqual({ a: '1u2' });
  });

  test('wins over a deletion, a creation and an edit, and its own revert is no conflict', async () => {
    const project = historyWith({ deleted: 'D', edited: 'E', reverted: 'R' });
    await project.command('rm deleted; echo x | tee created edited reverted');
    project.user('printf user | tee deleted created; rm edited; printf R > reverted');
    const mine = project.files();
    expect(pathsOf((await project.undo()).conflicts)).toEqual(['created', 'deleted', 'edited']);
    await project.redo();
    expect(project.files()).toEqual(mine);
  });

  test('during a file tool is not mistaken for the tool', async () => {
    const project = historyWith({ a: 'A', b: 'B' });
    await project.step([`${project.root}/a`], () => project.user('printf x | tee a b'));
    await project.undo();
    expect(project.files()).toEqual({ a: 'A', b: 'x' });
  });

  test('after an undo is a conflict for redo', async () => {
    const project = historyWith({ a: 'A', b: 'B' });
    await project.command('printf agent | tee a b');
    await project.undo();
    project.user('printf user > a');
    expect((await project.redo()).conflicts).toEqual([{ path: 'a', reason: CHANGED }]);
    expect(project.files()).toEqual({ a: 'user', b: 'agent' });
  });

  test('keeps a folder that took the place of a file', async () => {
    const project = historyWith({ x: 'file' });
    await project.command('rm x; mkdir x; echo a > x/agent');
    project.user('printf user > x/mine');
    expect(pathsOf((await project.undo()).conflicts)).toEqual(['x']);
    expect(project.files()).toEqual({ x: '/', 'x/mine': 'user' });
  });

  test('is not written over through a folder that has become a link', async () => {
    const elsewhere = historyWith({ edited: 'agent' });
    const project = historyWith({ 'dir/edited': 'E', 'dir/deleted': 'D' });
    await project.command('printf agent > dir/edited; rm dir/deleted');
    project.user(`rm -r dir; ln -s ${elsewhere.root} dir`);
    expect(pathsOf((await project.undo()).conflicts)).toEqual(['dir/deleted', 'dir/edited']);
    expect(elsewhere.files()).toEqual({ edited: 'agent' });
  });
});

describe('several runs', () => {
  test('are undone from the last, past those that changed nothing, and redone in turn', async () => {
    const project = historyWith({ a: '0' });
    await project.write('a', '1', { runId: 'first' });
    await project.write('a', '2', { runId: 'second' });
    await project.command('cp a b; rm b', { runId: 'idle' });
    const seen = [];
    for (const turn of [project.undo, project.undo, project.redo, project.redo]) {
      seen.push(`${(await turn()).runId} ${project.files().a}`);
    }
    expect(seen).toEqual(['second 1', 'first 0', 'first 1', 'second 2']);
  });

  test('can be redone after a later run has changed files', async () => {
    const project = historyWith({ a: '0' });
    await project.write('a', '1', { runId: 'first' });
    await project.undo();
    await project.write('b', '2', { runId: 'second' });
    await project.redo();
    expect(project.files()).toEqual({ a: '1', b: '2' });
  });

  test("of one thread are undone without another thread's", async () => {
    const project = historyWith({ a: 'A', b: 'B' });
    await project.command('printf 1 | tee a b', { threadId: 'one', runId: 'first' });
    await project.write('b', '2', { threadId: 'two', runId: 'second' });
    expect(pathsOf((await project.undo({ threadId: 'one' })).conflicts)).toEqual(['b']);
    expect(project.files()).toEqual({ a: 'A', b: '2' });
  });

  test("a command does not take back another run's edit that was made while it ran", async () => {
    const project = historyWith({ a: 'A', b: 'B' });
    await project.step('anywhere', async () => {
      project.user('printf 1 > a');
      await project.write('b', '2', { threadId: 'two', runId: 'other' });
    });
    expect(await project.undo()).toMatchObject({ runId: 'run', conflicts: [{ path: 'b' }] });
    expect(project.files()).toEqual({ a: 'A', b: '2' });
  });
});

test('steps of one run that overlap are undone together', async () => {
  const project = historyWith({ a: 'A' });
  await project.step('anywhere', async () => {
    await project.write('a', '1');
    project.user('printf 2 >> a');
  });
  expect((await project.undo()).conflicts).toEqual([]);
  expect(project.files()).toEqual({ a: 'A' });
});

test('a run that goes on after its undo is undone again to the same files', async () => {
  const project = historyWith({ a: 'A' });
  await project.command('echo 1 | tee a b');
  await project.undo();
  await project.write('a', '2');
  expect(await project.history.changes('run')).toEqual({ files: ['a'], isComplete: true });
  expect(String(await project.history.original('run', 'a'))).toBe('A');
  expect((await project.undo()).conflicts).toEqual([]);
  expect(project.files()).toEqual({ a: 'A' });
});
