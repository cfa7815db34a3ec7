import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { hunksBetween, patch } from '../../../test/support/patches.js';
import { applyHunks } from './apply-hunks.js';
import { parsePatch } from './parse-patch.js';

async function apply(before, lines) {
  const [{ hunks }] = parsePatch(patch('*** Update File: f', lines).input);
  const { bytes, notes } = await applyHunks(Buffer.from(before, 'latin1'), hunks);
  return { after: bytes.toString('latin1'), notes: notes.join(' ') };
}

test.each([
  ['a BOM', '\xef\xbb\xbfa\nb\n', '-a\n+A', '\xef\xbb\xbfA\nb\n'],
  ['mixed endings', 'a\r\nb\nc\r\nd\n', ' a\n+x\n b\n-c\n+C\n d', 'a\r\nx\r\nb\nC\r\nd\n'],
  ['Latin-1', 'caf\xe9\nb\n', '-b\n+B', 'caf\xe9\nB\n'],
  ['no final newline', 'a\r\nb', ' b\n+c', 'a\r\nb\r\nc'],
  ['a last line that ends in CR', 'a\nb\r', '-a\n+A', 'A\nb\r'],
  ['trailing spaces in context', 'a  \nb\n', ' a\n-b\n+B', 'a  \nB\n'],
  ['tabs', 'f\n\ta\n', ' f\n-    a\n+    b\n+        c', 'f\n\tb\n\t\tc\n'],
])('keeps %s', async (_, before, lines, after) => {
  expect((await apply(before, lines)).after).toBe(after);
});

test.each([
  ['only whole lines', 'xa\na\n', '-a\n+b', 'xa\nb\n'],
  ['a blank line for the last newline', 'a\n', '-a\n+b\n \n*** End of File', 'b\n'],
  ['indented context without its space', 'f\n    a\n', '    a\n+    b', 'f\n    a\n    b\n'],
  ['hunks out of order', 'a\nb\n', '@@\n-b\n+B\n@@\n-a\n+A', 'A\nB\n'],
  ['hunks that share context', 'a\nb\nc\n', '-a\n+A\n b\n@@\n b\n-c\n+C', 'A\nb\nC\n'],
  ['a new final newline', 'a', '-a\n\\ No newline at end of file\n+a', 'a\n'],
  ['an empty file', '', '+a', 'a\n'],
])('matches %s', async (_, before, lines, after) => {
  expect((await apply(before, lines)).after).toBe(after);
});

describe('lines that occur several times', () => {
  const file = 'class A:\n  def f():\n    x\n  def g():\n    x\nclass B:\n  def f():\n    x\n';
  const change = '-    x\n+    y';
  const changedLines = ({ after }) =>
    after.split('\n').flatMap((line, index) => (line === '    y' ? index + 1 : []));

  test.each([
    ['a header', `@@ def g():\n${change}`, [5]],
    ['part of a header', `@@ class B\n${change}`, [8]],
    ['nested headers', `@@ class A:\n@@   def f():\n${change}`, [3]],
    ['a header that is repeated as context', `@@ def g():\n   def g():\n${change}`, [5]],
    ['a hunk of context alone', `@@\n   def g():\n@@\n${change}`, [5]],
    ['the end of the file', `${change}\n*** End of File`, [8]],
    ['a line number', `@@ -5,1 +5,1 @@\n${change}`, [5]],
    ['the hunk before', `-class B:\n+class C:\n@@\n${change}`, [8]],
    ['the hunk after', `${change}\n@@\n-  def g():\n+  def h():`, [3]],
    ['one hunk for each', `@@\n${change}\n`.repeat(3), [3, 5, 8]],
  ])('are singled out by %s', async (_, lines, expected) => {
    expect(changedLines(await apply(file, lines))).toEqual(expected);
  });

  test.each([
    [change, 'Hunk 1 fits at lines 3, 5, 8.'],
    [`@@ class A:\n${change}`, 'Hunk 1 fits at lines 3, 5.'],
    [`@@ def f():\n${change}`, 'Hunk 1 fits at lines 3, 8.'],
    [`@@ def missing():\n${change}`, 'Hunk 1 fits at lines 3, 5, 8.'],
    ['@@ class B:\n-  def g():', 'at line 4, which is not below'],
    [`+import os\n@@ def g():\n${change}`, 'Hunk 1: It has no context lines'],
    ['-class A:\n@@\n-class A:\n+class C:', 'Two hunks change line 1'],
    ['-class A:\n*** End of File', 'not the last in the file'],
  ])('are never guessed at: %j', async (lines, why) => {
    await expect(apply(file, lines)).rejects.toThrow(why);
  });
});

test.each([
  ['+c', 'a\nb\nc\n', 'added at the end of the file'],
  ['@@ a\n+c', 'a\nc\nb\n', 'added after line 1'],
  ['@@ gone\n-b', 'a\n', '"gone" of its "@@" header was not found'],
])('says where %j went, since its lines do not', async (lines, after, note) => {
  expect(await apply('a\nb\n', lines)).toEqual({ after, notes: expect.stringContaining(note) });
});

test('takes the first match below a header that opens no block, and names the next', async () => {
  expect(await apply('# A\nx\n# B\nx\n# C\nx\n', '@@ # B\n-x\n+y')).toEqual({
    after: '# A\nx\n# B\ny\n# C\nx\n',
    notes: expect.stringMatching(/applied at line 4.*Line 6 matches too/),
  });
});

test("says so if a hunk's only match is outside its header's block", async () => {
  const { notes } = await apply('def a():\n  y\ndef b():\n  x\n', '@@ def a():\n-  x\n+  z');
  expect(notes).toContain("outside that header's block");
});

test.for([
  ['fn a<T>(x: T)', 'fn a<T>(x: T)\nwhere\n    T: Copy,\n{\n    1\n}\n'],
  ['int a(void)', 'int a(void)\n{\n#ifdef X\n    1\n#endif\n}\n'],
  ['class A {', 'class A {\npublic:\n    1\n};\n'],
])('the block of `%s` goes on past its unindented lines', async ([header, text]) => {
  const { notes } = await apply(text, `@@ ${header}\n-    1\n+    2`);
  expect(notes).not.toContain('outside');
});

test('reports every hunk that misses, with the closest text', async () => {
  await expect(
    apply('let one = 1\nb\nlet two = 2\n', '-let one = 0\n@@\n-b\n@@\n-let two = 3'),
  ).rejects.toThrow(/^Hunk 1: .*\n1\|let one = 1\n.*Hunk 3: .*\n3\|let two = 2$/s);
});

test('a diff of random edits gives the edited bytes, or is refused as ambiguous', async () => {
  const line = fc.constantFrom('a', 'b', ' a', '\tb', '', '}', '@@', '+a', '*** End Patch', 'é');
  const step = fc.tuple(line, fc.constantFrom('both', 'both', 'both', 'before', 'after'));
  const style = fc.tuple(
    fc.constantFrom('', '\ufeff'),
    fc.constantFrom('\n', '\r\n'),
    fc.boolean(),
  );
  let applied = 0;
  await fc.assert(
    fc.asyncProperty(
      fc.array(step, { maxLength: 30, size: 'max' }),
      style,
      fc.integer({ min: 1, max: 3 }),
      async (steps, [bom, ending, endsInNewline], context) => {
        const [before, after] = ['after', 'before'].map((other) =>
          ['top', ...steps.filter(([, side]) => side !== other).map(([it]) => it), 'end\n'].join(
            '\n',
          ),
        );
        fc.pre(before !== after);
        const stored = (text) =>
          Buffer.from(
            bom + (endsInNewline ? text : text.slice(0, -1)).replaceAll('\n', ending),
          ).toString('latin1');
        const lines = hunksBetween(before, after, context).join('\n');
        const result = await apply(stored(before), lines).catch((error) => {
          expect(error.message).toMatch(/^Hunk \d+ fits at lines/);
        });
        if (!result) return;
        expect(result.after).toBe(stored(after));
        applied++;
      },
    ),
    { numRuns: 1000 },
  );
  expect(applied).toBeGreaterThan(900);
});
