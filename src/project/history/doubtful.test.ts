import { expect, test } from 'vitest';
import { historyWith, pathsOf } from '../../../test/fixtures/history-project.js';
import { deferred, never } from '../../../test/support/runs.js';

const FORCE = { force: true };

test('what differs after a killed step is named, and taken back only by force', async () => {
  const project = historyWith({ a: 'mine', b: '1' });
  await project.write('b', '2');
  const begun = deferred();
  void project.step('anywhere', () => never(begun.resolve(project.user('echo no > a; touch c'))));
  await begun.promise;
  const killed = project.files();

  expect(pathsOf((await project.undo()).uncovered)).toEqual(['.', 'a', 'c']);
  expect(project.files()).toEqual({ a: 'no\n', b: '1', c: '' });
  await project.undo(FORCE);
  expect(project.files()).toEqual({ a: 'mine', b: '1' });
  await project.redo();
  expect(project.files()).toEqual(killed);
});

test("force takes back a conflict, and redo restores the user's version", async () => {
  const project = historyWith({ a: '1', other: '1' });
  await project.write('a', '2');
  project.user('printf 3 > a; printf 3 > other');
  expect(await project.undo({ ...FORCE, preview: true })).toMatchObject({ conflicts: [] });
  expect(project.files().a).toBe('3');
  await project.undo(FORCE);
  expect(project.files()).toEqual({ a: '1', other: '3' });
  await project.redo();
  expect(project.files()).toEqual({ a: '3', other: '3' });
});

test('force goes one run further back only when the last undo left nothing', async () => {
  const project = historyWith({});
  await project.write('first', '', { runId: '1' });
  await project.write('second', '', { runId: '2' });
  project.user('echo mine > second');
  await project.undo();
  expect((await project.undo(FORCE)).runId).toBe('2');
  expect((await project.undo(FORCE)).runId).toBe('1');
  expect(project.files()).toEqual({});
});
