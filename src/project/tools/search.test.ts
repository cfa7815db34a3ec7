import { execFileSync } from 'node:child_process';
import { chmodSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { git, makeFolder, makeRepository } from '../../../test/support/folders.js';
import { openProject, projectWith } from '../../../test/support/local-project.js';
import { repairPattern } from './search-pattern.js';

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

test('shows context as ripgrep does, with overlapping ranges merged', async () => {
  const project = projectWith({ a: '1\nx\n3\nx\n5\n6\n\nx', b: 'x\r\n2\r\n3\r\n' });
  expect(await search(project, 'x', { context: 1 })).toBe(
    'a-1-1\na:2:x\na-3-3\na:4:x\na-5-5\n--\na-7-\na:8:x\n--\nb:1:x\nb-2-2',
  );
});

test('counts only matches against the limit, and caps the size of their context', async () => {
  const project = projectWith({ a: '1\nx\n3\n4\n'.repeat(201), b: `y\n${'long\n'.repeat(9000)}` });
  expect(await search(project, 'x', { context: 1 })).toMatch(
    /\na:798:x\na-799-3\n\[The first 200 of 201\. Narrow it with path, glob or less context/,
  );
  const result = await search(project, 'y', { context: 10_000 });
  expect(result).toMatch(/^b:1:y\nb-2-long\n.*\[The first 1 of 1\. Narrow/s);
  expect(result.length).toBeLessThan(41_000);
});

test('ignores case, and lists only the files, when asked', async () => {
  const project = projectWith({ a: 'Été\nété', b: 'été', c: 'no', '.env': 'été' });
  expect(await search(project, 'ÉTÉ', { ignore_case: true, path: 'a' })).toBe('a:1:Été\na:2:été');
  expect(await search(project, 'été', { files_only: true })).toBe(
    'a\nb\n[Left out, as they may hold secrets: .env]',
  );
});

test.each([
  ['a plain file', '', 'a'],
  ['a file with a byte order mark', '\ufeff', 'a'],
  ['a file of wide characters', '', '😀'],
])('shows the text around a match in the middle of a 4 MB line of %s', async (_, mark, filler) => {
  const half = filler.repeat(2_000_000 / Buffer.byteLength(filler));
  const project = projectWith({
    a: `${mark}first\n${half}(needle)${half}\n${half}needle;\r\nlast`,
  });
  const some = `(?:${filler}){70,150}`;
  expect(await search(project, 'needle')).toMatch(
    new RegExp(`^a:2:\\[…] ${some}\\(needle\\)${some} \\[…]\na:3:\\[…] ${some}needle;$`),
  );
});

test.each([
  ['call(?=\\()', 'a:1:call(1)'],
  ['interface{}', 'a:2:var v interface{}'],
  ['\\{\\}\\s*\\n\\s*end', 'a:2:var v interface{}\na:3:end'],
  ['(?<=\\})\nend', 'a:2:var v interface{}\na:3:end'],
  ['var[\\s\\S]*?end', 'a:2:var v interface{}\na:3:end'],
  ['(?s)var.*end', 'a:2:var v interface{}\na:3:end'],
  ['call[^\\n]*', 'a:1:call(1)'],
  ['"\\n"', 'No matches. \\n matches a line break. For a backslash and an n, write \\\\n.'],
  ['call\\|end', 'No matches. For "or", write | and not \\|.'],
])('understands %j', async (pattern, expected) => {
  const project = projectWith({ a: 'call(1)\r\nvar v interface{}\r\nend\r\n' });
  expect(await search(project, pattern)).toBe(expected);
});

test('repairs an invalid pattern that has one meaning, and explains any other', async () => {
  const project = projectWith({ a: 'items[0].push(1)\nget(2)\n' });
  const note = '[The pattern is not a valid regular expression, so this is for: ';
  expect(await search(project, 'items[0].push(')).toBe(
    `a:1:items[0].push(1)\n${note}items\\[0\\]\\.push\\(]`,
  );
  expect(await search(project, 'get(|z\\w+(')).toBe(`a:2:get(2)\n${note}get\\(|z\\w+\\(]`);
  expect(await search(project, '(get|set')).toMatch(
    /not a valid regular expression: unclosed group/,
  );
});

test('a piece of code, once repaired, matches itself', () => {
  const code = fc.array(fc.constantFrom(...'ab ()[]{}.*+?$^=', '||')).map((it) => it.join(''));
  fc.assert(
    fc.property(code, (text) => {
      fc.pre(!/\.[*+]|^\^|\$$|\(\?/.test(text));
      expect(new RegExp(`^${repairPattern(text)}$`).test(text)).toBe(true);
    }),
  );
});

test('withholds and masks secrets in context lines too', async () => {
  const key = 'k9Qz7Lm2Xw4Rt8Yp1Vb6';
  const project = projectWith({ '.env': `A=1\nAPI_KEY=${key}`, b: `A=1\nkey = "${key}"` });
  expect(await search(project, 'A=1', { context: 1 })).toBe(
    'b:1:A=1\nb-2-key = "[secret API_KEY]"\n[Left out, as they may hold secrets: .env]',
  );
});

test('shows no piece of a secret that the cut of a long line goes through', async () => {
  const key = 'k9Qz7Lm2Xw4Rt8Yp1Vb6';
  const lines = Array.from({ length: 70 }, (_, index) => {
    const gap = '-'.repeat(120 + index);
    return ['-'.repeat(400), key, gap, 'needle', gap, key, '-'.repeat(400)].join('');
  });
  const project = projectWith({ '.env': `API_KEY=${key}`, b: lines.join('\n') });
  expect(await search(project, 'needle', { path: 'b' })).not.toMatch(/k9|b6/);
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
