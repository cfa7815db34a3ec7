import { execFileSync } from 'node:child_process';
import { chmodSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { git, makeFolder, makeRepository } from '../../../test/support/folders.js';
import { openProject, projectWith } from '../../../test/support/local-project.js';

const search = async (project, pattern, more) =>
  (await project.call('search', { pattern, ...more })).text;

test('finds lines in order, in dotfiles too, but not in .git, ignored or binary files', async () => {
  const root = makeRepository({
    'b.txt': 'no\r\nmain\r\n',
    'a/z.txt': 'main\nmain\n',
    '.github/ci.yml': 'main',
    '.gitignore': 'built.txt',
    'built.txt': 'main',
    blob: 'main\0',
  });
  expect(await search(openProject(root), 'main$')).toBe(
    '.github/ci.yml:1:main\na/z.txt:1:main\na/z.txt:2:main\nb.txt:2:main',
  );
});

test.each([
  [{ glob: '*.ts' }, ['a.ts', 'src/deep/c.ts']],
  [{ glob: '*.{tsx,md}' }, ['README.md', 'src/b.tsx']],
  [{ glob: '**/*' }, ['README.md', 'a.ts', 'src/b.tsx', 'src/deep/c.ts']],
  [{ glob: '!*.ts*' }, ['README.md']],
  [{ glob: 'src/**' }, ['src/b.tsx', 'src/deep/c.ts']],
  [{ path: 'src', glob: 'deep/*.ts' }, ['src/deep/c.ts']],
  [{ path: 'src', glob: 'src/*.tsx' }, ['src/b.tsx']],
  [{ path: 'ignored.ts' }, ['ignored.ts']],
])('narrows to %j without bringing ignored files back', async (input, expected) => {
  const names = ['README.md', 'a.ts', 'src/b.tsx', 'src/deep/c.ts', 'ignored.ts', 'out/d.ts'];
  const files = Object.fromEntries(names.map((name) => [name, 'x']));
  const project = projectWith({ ...files, '.gitignore': 'ignored.ts\nout/' });
  expect(await search(project, 'x', input)).toBe(expected.map((name) => `${name}:1:x`).join('\n'));
});

test('takes neither a pattern nor a path as an option', async () => {
  const project = projectWith({ '--files': '--version\n', '-': 'dash\n' });
  expect(await search(project, '--version', { path: '--files' })).toBe('--files:1:--version');
  expect(await search(project, 'dash', { path: '-' })).toBe('-:1:dash');
});

test("ignores the user's ripgrep settings", async () => {
  const config = join(makeFolder({ config: '--ignore-case' }), 'config');
  const env = { ...process.env, RIPGREP_CONFIG_PATH: config };
  expect(await search(projectWith({ a: 'X' }, { env }), 'x')).toBe('No matches.');
});

test('caps matches and long lines, and keeps the first however many there are', async () => {
  const many = `${'x'.repeat(100)}\n`.repeat(90_000);
  const result = await search(projectWith({ a: 'x'.repeat(5000), b: many }), 'x');
  expect(result).toMatch(/^a:1:x{300} \[.*\]\nb:1:/);
  expect(result).toMatch(/\nb:199:x+\n\[The first 200 of over \d+\. Narrow/);
});

test('explains a bad pattern, and takes look-arounds', async () => {
  const project = projectWith({ a: 'call(1)\n' });
  expect(await search(project, 'call(')).toMatch(/not a valid regular expression: unclosed group/);
  expect(await search(project, 'a\nb')).toMatch(/cannot span lines/);
  expect(await search(project, 'a\\nb')).toMatch(/cannot span lines/);
  expect(await search(project, 'call(?=\\()')).toBe('a:1:call(1)');
});

test('leaves secret files out and says so, whether or not they match', async () => {
  const files = { '.env': 'KEY=abc', 'certs/a.pem': 'KEY', '.env.example': 'KEY=' };
  const project = projectWith(files);
  const note = '[Left out, as they may hold secrets: .env, certs/a.pem]';
  expect(await search(project, 'KEY')).toBe(`.env.example:1:KEY=\n${note}`);
  expect(await search(project, 'KEY=abc')).toBe(`No matches.\n${note}`);
  expect(await search(project, 'KEY=xyz')).toBe(`No matches.\n${note}`);
  expect(await search(project, 'KEY', { path: '.env' })).toBe('.env:1:KEY=[secret KEY]');
});

test("stays out of Tenon's own folder, links and pipes", async () => {
  const root = makeFolder({ 'home/config.yaml': 'x' });
  symlinkSync(makeFolder({ a: 'x' }), join(root, 'link'));
  execFileSync('mkfifo', [join(root, 'pipe')]);
  const project = openProject(root, { home: join(root, 'home') });
  expect(await search(project, 'x')).toBe('No matches.');
  expect(await search(project, 'x', { path: 'pipe' })).toMatch(/is a named pipe/);
  expect(await search(project, 'x', { path: 'absent' })).toMatch(/absent does not exist/);
});

test('applies no ignore file from above the repository', async () => {
  const root = join(makeFolder({ '.gitignore': '*', 'project/a': 'x' }), 'project');
  git(root, 'init', '--quiet');
  expect(await search(openProject(root), 'x')).toBe('a:1:x');
});

test('says when it could not open a file', async () => {
  const project = projectWith({ a: 'x' });
  chmodSync(join(project.cwd, 'a'), 0);
  const expected = process.getuid() === 0 ? /^a:1:x$/ : /could not be opened/;
  expect(await search(project, 'x')).toMatch(expected);
});
