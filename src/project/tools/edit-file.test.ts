import { linkSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { openProject, projectWith } from '../../../test/support/local-project.js';

async function edit(content, old_text, new_text, more = {}) {
  const project = projectWith({ file: content });
  const result = await project.call('edit_file', { path: 'file', old_text, new_text, ...more });
  const after = project.read('file', typeof content === 'string' ? 'utf8' : null);
  if (result.isError) expect(after).toEqual(content);
  return { ...result, after };
}

test('replaces text literally, and shows the change', async () => {
  expect(await edit('a\nb\n', 'b', "$& $1 $'\nc")).toMatchObject({
    after: "a\n$& $1 $'\nc\n",
    text: 'Edited file at line 2.',
    display: {
      summary: '+2 -1',
      path: 'file',
      diff: "--- file\n+++ file\n@@ -1,2 +1,3 @@\n a\n-b\n+$& $1 $'\n+c\n",
    },
  });
});

test('names the lines of an ambiguous match, unless told to replace all', async () => {
  expect((await edit('x\ny\nx\n', 'x', 'z')).text).toMatch(/more than once: at lines 1, 3\./);
  expect((await edit('aaa', 'aa', 'b')).isError).toBe(true);
  expect(await edit('x\ny\nx\n', 'x', 'xx', { replace_all: true })).toMatchObject({
    after: 'xx\ny\nxx\n',
    text: 'Edited file in 2 places.',
  });
});

test('refuses an edit that is empty, changes nothing or makes a huge file', async () => {
  expect((await edit('a', '', 'b')).text).toMatch(/old_text is empty/);
  expect((await edit('a', 'a', 'a')).text).toMatch(/are the same/);
  const huge = await edit('a'.repeat(5000), 'a', 'b'.repeat(5000), { replace_all: true });
  expect(huge.text).toMatch(/would exceed 16 MB/);
});

test.each([
  ['a\r\nb\r\nc\r\n', 'a\nb', 'a\nX', 'a\r\nX\r\nc\r\n'],
  ['a\r\nb\r\n', 'b', 'X\nY', 'a\r\nX\r\nY\r\n'],
  ['a\r\nb', 'b', 'X\nY', 'a\r\nX\r\nY'],
  ['a\r\nb\nc\r\nd\n', 'a\nb\nc', 'a\nX\nc', 'a\r\nX\nc\r\nd\n'],
  ['a\nb\r\nc\n', 'a\nb\nc\n', 'N\na\nb\nc\n', 'N\na\nb\r\nc\n'],
  ['a\nb\n', 'a\r\nb', 'a\r\nX', 'a\nX\n'],
])('matches across line endings and keeps them: %j', async (before, old, next, after) => {
  expect((await edit(before, old, next)).after).toBe(after);
});

describe('a file that is not UTF-8', () => {
  const bytes = (text) => Buffer.from(text, 'latin1');

  test('keeps its other bytes', async () => {
    expect((await edit(bytes('x=1\ncaf\xe9\n'), 'x=1', 'x=2')).after).toEqual(
      bytes('x=2\ncaf\xe9\n'),
    );
  });

  test('takes no text that would mix two encodings', async () => {
    const shiftJis = bytes('x=1 # \x93\xfa\x96\x7b\n');
    expect((await edit(shiftJis, 'x=1', 'x="語"')).text).toMatch(/not UTF-8.*"語".*mix/);
  });

  test('explains why the replacement character never matches', async () => {
    expect((await edit(bytes('caf\xe9\n'), 'caf\ufffd', 'tea')).text).toMatch(/U\+FFFD stands for/);
  });
});

describe('indentation', () => {
  test.each([
    [
      'spaces for tabs',
      '\t\treturn 1\n',
      '        return 1',
      '        if x:\n            return 2',
      '\t\tif x:\n\t\t\treturn 2\n',
    ],
    [
      'two spaces for a tab',
      'f {\n\ta\n}',
      'f {\n  a\n}',
      'f {\n  b {\n    a\n  }\n}',
      'f {\n\tb {\n\t\ta\n\t}\n}',
    ],
    ['tabs for spaces', '  a\n    b\n', '\ta\n\t\tb', '\ta\n\t\t\tc', '  a\n      c\n'],
    [
      'a block moved left',
      '    a\n        b\n',
      'a\n    b',
      'c\n    d\ne',
      '    c\n        d\n    e\n',
    ],
    [
      'a bare first line',
      '\ta\n\t\tb\n',
      'a\n        b',
      'c\n        d\n    e',
      '\tc\n\t\td\n\te\n',
    ],
    [
      'half the width',
      'a\n    b\n        c\n',
      'a\n  b\n    c',
      'a\n  d\n    e',
      'a\n    d\n        e\n',
    ],
    [
      'aligned comments',
      '\t/*\n\t * a\n',
      '    /*\n     * a',
      '    /*\n     * b',
      '\t/*\n\t * b\n',
    ],
    ['trailing spaces', 'a  \r\n  \r\nb\r\n', 'a\n\nb', 'a\n\nc', 'a  \r\n  \r\nc\r\n'],
  ])("takes the file's style and says so, given %s", async (_, before, old, next, after) => {
    const text = expect.stringMatching(/indented to fit/);
    expect(await edit(before, old, next)).toMatchObject({ after, text });
  });

  test('is content when it nests the lines differently', async () => {
    const result = await edit('if a:\n    b()\nc()\n', 'if a:\n    b()\n    c()', 'd()');
    expect(result.text).toMatch(/nested differently/);
  });

  test('is overlooked only for a unique match', async () => {
    expect((await edit('\ta\n\t\ta\n', '    a', '    b')).text).toMatch(/at lines 1, 2/);
  });
});

describe('look-alike characters', () => {
  test('locate the span, and never restyle the new text', async () => {
    const result = await edit('é “x” it’s\u00a0here ’\n', "it's here", `it's "there"`);
    expect(result.after).toBe(`é “x” it's "there" ’\n`);
    expect(result.text).toMatch(/look-alike/);
  });

  test('are named by code point when they cause a miss', async () => {
    expect((await edit('let v\u0430lue = 1\n', 'let value = 1', '')).text).toContain(
      'Line 1 has U+0430 where old_text has "alue = 1"',
    );
  });
});

describe('a miss', () => {
  const file = 'const a = 1;\nfunction total(items) {\n  return sum(items);\n}\n';

  test('leaves the file alone and shows the real text, when only the ends of a block fit', async () => {
    const result = await edit(file, 'function total(items) {\n  return items.length;\n}', '');
    expect(result.text).toBe(
      'file was not changed. old_text was not found. Line 3 has "sum(items);" where old_text has ' +
        '"items.length;". The closest text, to copy from:\n' +
        '2|function total(items) {\n3|  return sum(items);\n4|}',
    );
  });

  test('counts spaces inside a line as content', async () => {
    expect((await edit('say("a  b")\n', 'say("a b")', '')).isError).toBe(true);
  });

  test('says so when lines were joined', async () => {
    const joined = await edit(file, 'function total(items) { return sum(items); }', '');
    expect(joined.text).toContain('line breaks differ');
  });

  test('notices copied line numbers, and an edit that was made already', async () => {
    expect((await edit(file, '1|const a = 1;', 'b')).text).toMatch(/Leave out the line numbers/);
    expect((await edit(file, 'const a = 0;', 'const a = 1;')).text).toMatch(/made already/);
  });

  test.each([
    ['hunter2', 'guess'],
    ['hunter2', 'h'],
    ['q7Zp2LmX9vRt4KcW8nYb3HdFs6Gj1TeA5uBo0NiC', 'guess'],
  ])('cannot be used to read the secret %s with the guess %s', async (secret, guess) => {
    const input = { path: '.env', old_text: `SERVICE_ACCESS_TOKEN=${guess}?`, new_text: '' };
    const project = projectWith({ '.env': `SERVICE_ACCESS_TOKEN=${secret}\n` });
    const { isError, text } = await project.call('edit_file', input);
    expect([isError, text]).toEqual([true, expect.stringContaining('was not found')]);
    expect(text).not.toContain(secret.slice(1, 7));
  });
});

test('keeps all of five parallel edits, through links and from another project too', async () => {
  const project = projectWith({ file: 'a\nb\nc\nd\ne\n' });
  symlinkSync('file', join(project.cwd, 'alias'));
  linkSync(join(project.cwd, 'file'), join(project.cwd, 'twin'));
  const other = openProject(project.cwd);
  await Promise.all([
    project.call('edit_file', { path: 'file', old_text: 'a', new_text: '1' }),
    project.call('edit_file', { path: 'alias', old_text: 'b', new_text: '2' }),
    other.call('edit_file', { path: 'file', old_text: 'c', new_text: '3' }),
    other.call('edit_file', { path: 'twin', old_text: 'd', new_text: '4' }),
    project.call('edit_file', { path: './file', old_text: 'e', new_text: '5' }),
  ]);
  expect(project.read('file')).toBe('1\n2\n3\n4\n5\n');
});

test('applies parallel edits in call order, past one that fails', async () => {
  const project = projectWith({ file: '0' });
  const steps = ['01', 'xy', '12', '23'].map(([old_text, new_text]) => ({ old_text, new_text }));
  await Promise.all(steps.map((step) => project.call('edit_file', { path: 'file', ...step })));
  expect(project.read('file')).toBe('3');
});

describe('several edits', () => {
  const edits = (content, ...list) =>
    edit(content, undefined, undefined, {
      edits: list.map(([old_text, new_text, replace_all]) => ({ old_text, new_text, replace_all })),
    });

  test.each([
    [
      'in any order',
      'a\r\nb\nc\n',
      [
        ['c', '3'],
        ['a\nb', '1\n2'],
      ],
      '1\r\n2\n3\n',
    ],
    [
      'that swap two texts',
      'a b',
      [
        ['a', 'b'],
        ['b', 'a'],
      ],
      'b a',
    ],
    [
      'of which one writes what another quotes',
      'a b',
      [
        ['a', 'b()'],
        ['b', 'c'],
      ],
      'b() c',
    ],
    [
      'that build on each other',
      'f(a) a',
      [
        ['a', 'x', true],
        ['f(x)', 'g(x)'],
      ],
      'g(x) x',
    ],
    [
      'that are unique only in turn',
      'a1 a',
      [
        ['a1', 'b'],
        ['a', 'c'],
      ],
      'b c',
    ],
  ])('are applied %s', async (_, before, list, after) => {
    expect(await edits(before, ...list)).toMatchObject({ isError: false, after });
  });

  test('are refused if their two readings differ, or if they overlap', async () => {
    const chained = await edits('a b', ['a', 'b', true], ['b', 'c', true]);
    expect(chained.text).toContain('two possible results');
    const overlapping = await edits('abc', ['ab', 'x'], ['bc', 'y']);
    expect(overlapping.text).toContain('Edit 2 overlaps Edit 1 at line 1');
  });

  test('change nothing if one fails, and name all that do', async () => {
    const { text } = await edits('a\nb\nb\n', ['z', '1'], ['a', '2'], ['b', '3']);
    expect(text).toMatch(/Edit 1: old_text was not found.*\nEdit 3: .* at lines 2, 3/);
    const inTurn = await edits('a', ['a', 'b'], ['b', 'c'], ['z', 'd']);
    expect(inTurn.text).toMatch(/^file was not changed. Edit 3: /);
  });

  test('are all shown to whoever approves them, with nothing that they hold masked', async () => {
    const secret = 'q7Zp2LmX9vRt4KcW8nYb3HdFs6Gj1TeA';
    const asked = [];
    const approve = async ({ detail }) => asked.push(detail) && { decision: 'deny' };
    const files = { file: 'a b', '.env': `TOKEN=${secret}` };
    const list = [
      { old_text: 'a', new_text: '1' },
      { old_text: 'b', new_text: secret },
    ];
    await projectWith(files, { permissions: 'ask', approve }).call('edit_file', {
      path: 'file',
      edits: list,
    });
    expect(asked).toEqual([`-a\n+1\n\n-b\n+${secret}`]);
  });

  test('cannot be mixed with a single edit, unless that is left empty', async () => {
    const more = { edits: [{ old_text: 'a', new_text: '1' }] };
    expect((await edit('a b', 'b', '2', more)).text).toContain('only inside it');
    expect((await edit('a b', '', '', more)).after).toBe('1 b');
    expect((await edit('a b', 'b', '2', { edits: [] })).after).toBe('a 2');
    expect((await edit('a b', 'b')).text).toContain('all of path, old_text');
  });
});
