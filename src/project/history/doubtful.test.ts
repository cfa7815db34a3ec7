import { expect, test } from 'vitest';
import { historyWith, pathsOf, setLimits } from '../../../test/fixtures/history-project.js';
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

const CHECK = { isDoubtful: () => true };

test('a file that `cp -p` overwrote comes back', async () => {
  const project = historyWith({ a: 'A', b: 'B' });
  await project.command('sleep 0.05');
  await project.command('cp -p b a; ln b c');
  await project.undo();
  expect(project.files()).toEqual({ a: 'A', b: 'B' });
});

test('force reaches a file that seems to have been moved in', async () => {
  const project = historyWith({ a: 'A', '.gitignore': 'data', 'data/b': 'B' });
  await project.command('sleep 0.05');
  await project.command('cp -p data/b a');
  expect((await project.undo()).uncovered).toMatchObject([{ path: 'a', canForce: true }]);
  await project.undo(FORCE);
  expect(project.files().a).toBe('A');
});

test("the user's version waits through a redo's conflict, and is a conflict again afterwards", async () => {
  const project = historyWith({ a: '1' });
  await project.write('a', '2');
  project.user('printf MINE > a');
  await project.undo(FORCE);
  project.user('printf other > a');
  expect(pathsOf((await project.redo()).conflicts)).toEqual(['a']);
  project.user('printf 1 > a');
  await project.redo();
  expect(pathsOf((await project.undo()).conflicts)).toEqual(['a']);
  expect(project.files()).toEqual({ a: 'MINE' });
});

test("undo, force and redo keep the agent's edit of a file that a check had changed", async () => {
  const project = historyWith({ a: '1' });
  await project.command('printf 2 > a', CHECK);
  await project.write('a', '3');
  await project.undo();
  await project.undo(FORCE);
  expect(project.files()).toEqual({ a: '1' });
  await project.redo();
  expect(project.files()).toEqual({ a: '3' });
});

test('a run with only doubtful changes is not passed over', async () => {
  const project = historyWith({ a: '1' });
  await project.write('b', '', { runId: '1' });
  await project.command('printf 2 > a', { runId: '2', ...CHECK });
  await project.undo(FORCE);
  expect(project.files()).toEqual({ a: '1', b: '' });
});

test('force names a file that has grown too large to keep, and leaves it', async () => {
  setLimits({ fileBytes: 10 });
  const project = historyWith({});
  await project.write('a', '1');
  project.user('seq 100 > a');
  expect(await project.undo(FORCE)).toMatchObject({ files: [], conflicts: [{ path: 'a' }] });
});
