import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeRepository } from '../../../test/support/folders.js';
import { openProject, projectWith } from '../../../test/support/local-project.js';

const list = async (project, input) => (await project.call('list_directory', input)).text;
const files = { '.gitignore': 'out', 'a.py': '', 'src/b.py': '', 'src/c.md': '', 'out/d.py': '' };

test('lists a folder, marking folders and leaving out .git', async () => {
  expect(await list(openProject(makeRepository(files)))).toBe('.gitignore\na.py\nout/\nsrc/');
});

test('finds files by glob at any depth, as paths from the starting folder', async () => {
  const root = makeRepository(files);
  const project = openProject(join(root, 'src'));
  expect(await list(project, { path: '..', glob: '*.py' })).toBe('../a.py\nb.py');
  expect(await list(project, { glob: `${root}/src/*.md` })).toBe('c.md');
  expect(await list(project, { glob: '*.go' })).toMatch(/^No file matches \*\.go/);
});

test('caps a long listing', async () => {
  const many = Object.fromEntries(Array.from({ length: 501 }, (_, i) => [`f${i}`, '']));
  expect(await list(projectWith(many))).toMatch(/\n\[The first 500 of 501\. Narrow/);
});

test('sees the empty folder that create_directory made, and refuses a file', async () => {
  const project = projectWith({ file: '' });
  expect((await project.call('create_directory', { path: 'a/b' })).text).toBe('Created a/b/.');
  expect((await project.call('create_directory', { path: 'a' })).text).toBe('a/ already exists.');
  expect(await list(project, { path: 'a/b' })).toBe('The folder is empty.');
  expect(await list(project, { path: 'file' })).toMatch(/^file is not a folder/);
});
