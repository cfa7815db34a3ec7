// What a run leaves besides its edits: build folders, unrecorded folders and other hard links.
import { linkSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { requireProgram } from './support/programs.js';
import { call } from './support/runs.js';
import { done, FILES, shell, undoUser, write } from './support/undo.js';

test("the build folder of Tenon's own check goes whole", async (context) => {
  requireProgram(context, 'cmake', '--version');
  const files = {
    'CMakeLists.txt':
      'cmake_minimum_required(VERSION 3.10)\nproject(t C)\nadd_executable(t t.c)\nenable_testing()\nadd_test(t t)\n',
    't.c': 'int main(void) { return 0; }\n',
  };
  const script = [call('read_file', { path: 't.c' }), write('t.c', `${files['t.c']}// Hi\n`)];
  const user = await undoUser(context, [...script, done, done], { files });
  await user.task('Go');
  expect(user.files()).toHaveProperty(['build/CMakeCache.txt']);
  const { stdout } = await user.tenon('undo');
  expect(stdout).toMatch(/^Undid .*\n +restored +t\.c\n( +removed +build\/.*\n)+Backup: .*\n$/);
  expect(user.files()).toEqual(files);
});

test('new folders that are not recorded are named in one line', async (context) => {
  const folders = 'app/node_modules/a tool/__pycache__ __pycache__';
  const user = await undoUser(context, [shell(`mkdir -p app tool ${folders}`), done, done]);
  await user.task('Go');
  expect((await user.tenon('undo')).stdout).toMatch(
    /\n +not removed app\/node_modules\/, tool\/__pycache__\/: left in place/,
  );
});

test('an edited file comes back under both of its names', async (context) => {
  const script = [call('read_file', { path: 'a.txt' }), write('a.txt', 'agent\n'), done, done];
  const user = await undoUser(context, script);
  const [file, twin] = [join(user.project, 'a.txt'), join(user.project, 'twin.txt')];
  linkSync(file, twin);
  await user.task('Go');
  await user.tenon('undo');
  expect(user.files()).toEqual({ ...FILES, 'twin.txt': 'A\n' });
  expect(statSync(twin).ino).toBe(statSync(file).ino);
  await user.tenon('redo');
  expect(user.files()).toEqual({ ...FILES, 'a.txt': 'agent\n', 'twin.txt': 'agent\n' });
});
