import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { openProject, projectWith } from '../../../test/support/local-project.js';

const path = 'file';
const write = (project, content) => project.call('write_file', { path, content });
const append = (project, text) => fs.appendFileSync(join(project.cwd, path), text);

async function afterReading(content) {
  const project = projectWith({ [path]: content });
  await project.call('read_file', { path });
  return project;
}

test('creates a file and its folders, and shows it as a diff', async () => {
  const project = projectWith({});
  expect(await project.call('write_file', { path: 'a/b/c', content: 'x\ny\n' })).toMatchObject({
    text: 'Created a/b/c (2 lines).',
    display: { summary: '+2 -0', path: 'a/b/c', diff: expect.stringContaining('+x\n+y\n') },
  });
  expect(project.read('a/b/c')).toBe('x\ny\n');
  expect(fs.readdirSync(join(project.cwd, 'a/b'))).toEqual(['c']);
});

test('writes through a symbolic link, which stays one', async () => {
  const project = await afterReading('one');
  fs.symlinkSync(path, join(project.cwd, 'alias'));
  await project.call('write_file', { path: 'alias', content: 'two' });
  expect(project.read(path)).toBe('two');
  expect(fs.readlinkSync(join(project.cwd, 'alias'))).toBe(path);
});

test('caps the diff that it displays', async () => {
  const { display } = await write(projectWith({}), 'line\n'.repeat(50_000));
  expect(display.summary).toBe('+50000 -0');
  expect(display.diff.length).toBeLessThan(17_000);
});

test('keeps exactly one BOM through an edit and a rewrite', async () => {
  const project = await afterReading('\ufeffone\n');
  await project.call('edit_file', { path, old_text: 'one\n', new_text: 'two\n' });
  expect(project.read(path)).toBe('\ufefftwo\n');
  for (const content of ['three\n', '\ufeffthree\n']) {
    await write(project, content);
    expect(project.read(path)).toBe('\ufeffthree\n');
  }
});

test.each([
  ['a\r\nb\r\n', 'a\nx\ny\nb\n', 'a\r\nx\r\ny\r\nb\r\n'],
  ['a\r\nb', 'a\nb\nc\n', 'a\r\nb\r\nc\r\n'],
  ['a\r\nb\nc\r\n', 'a\nb\nx\n', 'a\r\nb\nx\r\n'],
  ['a\n', 'a\r\n', 'a\r\n'],
])('keeps the line endings of %j unless given others', async (before, content, after) => {
  const project = await afterReading(before);
  await write(project, content);
  expect(project.read(path)).toBe(after);
});

test('does not write back the replacement characters of a file that is not UTF-8', async () => {
  const project = await afterReading(Buffer.from('x=1\ncaf\xe9\n', 'latin1'));
  expect((await write(project, 'x=2\ncaf\ufffd\n')).text).toMatch(/not UTF-8/);
  expect(project.read(path, 'latin1')).toBe('x=1\ncaf\xe9\n');
});

describe('a write from an old read', () => {
  test("is refused, and shows the other person's change, until the file is read again", async () => {
    const project = await afterReading('one\n');
    append(project, 'theirs\n');
    expect((await write(project, 'mine\n')).text).toMatch(/has changed since.*\n\+theirs\n/s);
    expect(project.read(path)).toBe('one\ntheirs\n');
    await project.call('read_file', { path });
    expect((await write(project, 'mine\n')).isError).toBe(false);
  });

  test('passes when only the modification time has changed', async () => {
    const project = await afterReading('one\n');
    fs.utimesSync(join(project.cwd, path), 1, 1);
    expect((await write(project, 'two\n')).isError).toBe(false);
  });

  test("passes after the model's own writes and edits", async () => {
    const project = projectWith({});
    await write(project, 'one\n');
    await project.call('edit_file', { path, old_text: 'one', new_text: 'two' });
    expect((await write(project, 'three\n')).isError).toBe(false);
  });

  test.each([
    ['edit_file', { old_text: 'one', new_text: 'two' }],
    ['read_file', { limit: 1 }],
  ])('is still refused after a %s that did not show the change', async (name, input) => {
    const project = await afterReading('one\n');
    append(project, 'theirs\n');
    expect((await project.call(name, { path, ...input })).isError).toBe(false);
    expect((await write(project, 'mine\n')).text).toMatch(/has changed since|not read.*lines 2-2/);
  });

  test('is judged the same way in a new process, from the memo', async () => {
    const first = await afterReading('one\n');
    const second = openProject(first.cwd, { memo: first.memo });
    await second.describe();
    expect((await write(second, 'two\n')).isError).toBe(false);
    append(second, 'theirs\n');
    const third = openProject(first.cwd, { memo: second.memo });
    await third.describe();
    expect((await write(third, 'three\n')).text).toMatch(/has changed since/);
  });
});

describe('a write after a partial read', () => {
  const long = 'line\n'.repeat(5_000);

  test('is refused until the pages add up, across runs', async () => {
    const first = projectWith({ [path]: long });
    await first.call('read_file', { path, offset: 10, limit: 3 });
    expect((await write(first, 'x\n')).text).toMatch(/lines 1-9, 13-5000\. Edit only a part/);
    await first.call('read_file', { path });
    const second = openProject(first.cwd, { memo: first.memo });
    await second.describe();
    await second.call('read_file', { path, offset: 4001 });
    expect((await write(second, 'x\n')).text).toMatch(/lines 2001-4000\./);
    expect(second.read(path)).toBe(long);
    await second.call('read_file', { path, offset: 2001 });
    expect((await write(second, 'x\n')).isError).toBe(false);
  });

  test('is still refused after an edit, which is not taken for a change by someone else', async () => {
    const project = await afterReading(`one\n${long}`);
    await project.call('edit_file', { path, old_text: 'one', new_text: 'two' });
    expect((await write(project, 'x\n')).text).toMatch(/what you have not read/);
  });

  test('is refused when a line was cut', async () => {
    const project = await afterReading(`short\n${'x'.repeat(3_000)}\n`);
    expect((await write(project, 'x\n')).text).toMatch(/lines 2-2/);
  });
});

describe("text with read_file's line numbers", () => {
  test.each(['1|one', '7|one\n8|\n9|two\n'])(
    'is refused in a write or an edit: %j',
    async (text) => {
      const project = await afterReading('one\n');
      const edit = { path, old_text: 'one', new_text: text };
      expect((await write(project, text)).text).toMatch(/read_file adds those/);
      expect((await project.call('edit_file', edit)).text).toMatch(/read_file adds those/);
      expect(project.read(path)).toBe('one\n');
    },
  );

  test.each([
    ['id|name\n1|a\n', '1|a\n2|b\n'],
    ['one\n', '1|a\n3|b\n'],
    ['one\n', 'id|name\n1|a\n'],
  ])('is data when the file is %j and the text %j', async (before, text) => {
    expect((await write(await afterReading(before), text)).isError).toBe(false);
  });
});

test.each([
  ['write_file', { path, content: 'two\n' }, /\n-one\n\+two\n$/],
  ['write_file', { path: 'new', content: 'x\n'.repeat(50_000) }, /\+x\n.*characters omitted/s],
  ['write_file', { path: '.env', content: 'A=2' }, /^Replaces all of it with:\nA=2$/],
  ['edit_file', { path, old_text: 'one\n', new_text: 'a\nb\n' }, /^-one\n\+a\n\+b$/],
])('a question shows what %s would change: %#', async (name, input, detail) => {
  const asked = [];
  const approve = async (request) => {
    asked.push(request);
    return { decision: 'deny' };
  };
  const files = { [path]: 'one\n', '.env': 'A=1' };
  await projectWith(files, { permissions: 'ask', approve }).call(name, input);
  expect(asked).toMatchObject([
    { detail: expect.stringMatching(detail), allowedBy: '--permissions workspace' },
  ]);
});

test('replaces a file that was never read only if it is empty', async () => {
  expect((await write(projectWith({ [path]: 'one' }), 'two')).text).toMatch(/have not read it/);
  expect((await write(projectWith({ [path]: '' }), 'two')).isError).toBe(false);
});

describe('a comment in place of omitted code', () => {
  const code = (count) => Array.from({ length: count }, (_, i) => `step(${i});\n`).join('');

  test.each([
    '// ... rest of the file unchanged',
    '# ... existing code ...',
    '/* remaining functions stay the same */',
    '<!-- omitted for brevity -->',
    '// Other methods here',
    '{/* The remainder of the code is as it was */}',
  ])('is refused in a write or an edit: %s', async (marker) => {
    const project = await afterReading(code(300));
    const shrunk = `${code(10)}${marker}\n`;
    const edit = { path, old_text: code(300), new_text: shrunk };
    expect((await write(project, shrunk)).text).toMatch(/289 lines would be deleted.*placeholder/);
    expect((await project.call('edit_file', edit)).text).toMatch(/placeholder/);
    expect(project.read(path)).toBe(code(300));
  });

  test('is not seen in a plain deletion, an old comment, or a file that keeps its size', async () => {
    const marker = '// The order is unchanged\n';
    expect((await write(await afterReading(code(300)), code(10))).isError).toBe(false);
    expect((await write(await afterReading(marker + code(300)), marker)).isError).toBe(false);
    expect((await write(await afterReading(code(300)), marker + code(300))).isError).toBe(false);
  });
});
