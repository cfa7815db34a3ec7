import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { git, makeFolder, makeRepository } from '../../test/support/folders.js';
import { openProject, projectWith } from '../../test/support/local-project.js';
import { isNamedBy } from '../coder/tool-limits.js';
import { toTenonTools } from './definitions/foreign-tools.js';

test('describes where it is, with dotfiles last', async () => {
  const root = makeRepository({ 'app/.hidden': '', 'app/src/a.js': '', 'app/README.md': '' });
  expect(await openProject(join(root, 'app')).describe()).toMatchObject({
    root,
    cwd: join(root, 'app'),
    git: { branch: 'main' },
    entries: ['README.md', 'src/', '.hidden'],
    warnings: [],
  });
});

test('knows the branch of a linked worktree, and has none when detached or outside git', async () => {
  const root = makeRepository();
  const linked = join(makeFolder(), 'linked');
  git(root, 'worktree', 'add', '--quiet', '-b', 'fix/login', linked);
  git(root, 'checkout', '--quiet', '--detach');
  expect((await openProject(linked).describe()).git).toEqual({ branch: 'fix/login' });
  expect((await openProject(root).describe()).git).toEqual({});
  expect((await projectWith({ '.git': 'damaged' }).describe()).git).toEqual({});
  expect(await projectWith({}).describe()).not.toHaveProperty('git');
});

test('an agent file that rules out editing and the shell rules out every tool that writes', async () => {
  const { tools } = await projectWith({}).describe();
  const ruledOut = ['editFiles', 'Bash'].flatMap((it) => toTenonTools(it, false));
  const left = tools.filter(
    (tool) => !tool.readOnly && !ruledOut.some((it) => isNamedBy(tool, it)),
  );
  expect(left, 'Add these to EDIT or SHELL in foreign-tools.ts').toEqual([]);
});

test('marks as read-only the tools that change nothing', async () => {
  const { tools } = await projectWith({}).describe();
  const names = tools.filter((tool) => tool.readOnly).map((tool) => tool.name);
  expect(names).toEqual([
    'read_file',
    'list_directory',
    'search',
    'diff_files',
    'git_diff',
    'execute_code',
    'web_fetch',
  ]);
});

test.each([
  ['cat', {}, /no tool named cat.*read_file/],
  ['read_file', {}, /path: required/],
  ['read_file', { path: 'a\0b' }, /NUL/],
  ['write_file', { path: 'docs/', content: '' }, /names a folder/],
  ['write_file', { path: 'a.txt/b.txt', content: '' }, /part of that path is a file/],
  ['create_directory', { path: 'a.txt' }, /already exists and is not a folder/],
  ['read_file', { path: 'loop' }, /loop of symbolic links/],
  ['read_file', { path: 'x'.repeat(300) }, /too long a name/],
])('answers a bad call with words to act on: %s %j', async (name, input, message) => {
  const project = projectWith({ 'a.txt': 'a' });
  symlinkSync('loop', join(project.cwd, 'loop'));
  const result = await project.call(name, input);
  expect(result).toMatchObject({ isError: true, text: expect.stringMatching(message) });
  expect(result.text).not.toMatch(/\bE[A-Z]{4,}\b/);
});

test('lets no tool past the gate to a path outside the project', async () => {
  const outside = makeFolder({ 'a.txt': 'private' });
  const project = openProject(makeRepository({ 'a.txt': '' }));
  symlinkSync(outside, join(project.cwd, 'out'));
  const calls = {
    read_file: { path: 'out/a.txt' },
    write_file: { path: 'out/b.txt', content: '' },
    edit_file: { path: 'out/a.txt', old_text: 'private', new_text: '' },
    apply_patch: { input: '*** Begin Patch\n*** Delete File: out/a.txt\n*** End Patch' },
    list_directory: { path: 'out' },
    create_directory: { path: 'out/new' },
    search: { pattern: 'private', path: 'out' },
    diff_files: { a: 'a.txt', b: 'out/a.txt' },
    git_diff: { paths: ['out'] },
  };
  const { tools } = await project.describe();
  const fileTools = tools.filter(({ display }) => !['execute', 'fetch'].includes(display.kind));
  expect(Object.keys(calls).sort(), 'Add a call for each file tool').toEqual(
    fileTools.map(({ name }) => name).sort(),
  );
  for (const [name, input] of Object.entries(calls)) {
    expect((await project.call(name, input)).text, name).toMatch(/^Refused.*outside the project/);
  }
});

test('changes nothing for a caller that gave up the right, or was interrupted', async () => {
  const project = projectWith({}, { permissions: 'full' });
  const input = { path: 'a.txt', content: 'a' };
  expect((await project.call('write_file', input, { readOnly: true })).text).toMatch(/^Refused/);
  const signal = AbortSignal.abort();
  expect((await project.call('write_file', input, { signal })).text).toMatch(
    /^This call did not run/,
  );
  expect(existsSync(join(project.cwd, 'a.txt'))).toBe(false);
});

test('a path with an invented start is refused, with the one that may be meant', async () => {
  const { call } = projectWith({ 'src/a.ts': '' });
  const refusal = async (path) => (await call('read_file', { path })).text;
  expect(await refusal('/invented/project/src/a.ts')).toMatch(/^Refused.*the path "src\/a\.ts"/);
  const other = makeFolder({ 'a.ts': '' });
  expect(await refusal(join(other, 'a.ts'))).toContain(`\`--add-dir ${other}\` allows it`);
  expect(await refusal(join(other, 'b.ts'))).toMatch(/^Refused.*no such file/);
});

test('takes "~" for the home folder', async () => {
  const HOME = makeFolder({ 'notes/a.txt': 'mine' });
  const { call, cwd } = projectWith({}, { permissions: 'full', env: { ...process.env, HOME } });
  expect((await call('read_file', { path: '~/notes/a.txt' })).text).toBe('1|mine');
  await call('write_file', { path: '~/notes/b.txt', content: '' });
  expect([join(HOME, 'notes/b.txt'), join(cwd, '~')].map(existsSync)).toEqual([true, false]);
});

test('guards a folder of hooks that the user has set up since the last run', async () => {
  const root = makeRepository({ 'a.txt': '' });
  const { call, describe } = openProject(root);
  await call('write_file', { path: 'b.txt', content: '' });
  git(root, 'config', 'core.hooksPath', '.husky');
  await describe();
  const { text } = await call('write_file', { path: '.husky/pre-commit', content: 'true' });
  expect(text).toMatch(/^Refused.*can make programs run later/);
});
