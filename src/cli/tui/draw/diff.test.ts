import { stripVTControlCharacters as plain } from 'node:util';
import { visibleWidth } from '@earendil-works/pi-tui';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { markChanges, renderDiff } from './diff.js';
import { hardWrap } from './text.js';

const line = fc.string({ unit: fc.constantFrom('+', '-', ' ', 'a', 'bc', '日') });

test('marking changes and breaking rows lose no character', () => {
  fc.assert(
    fc.property(fc.array(line), fc.integer({ min: 2, max: 9 }), (lines, width) => {
      const rows = markChanges(lines).map((it) => hardWrap(it, width));
      expect(rows.map((it) => plain(it.join('')))).toEqual(lines);
      expect(rows.flat().every((row) => visibleWidth(row) <= width)).toBe(true);
    }),
  );
});

test('lines are numbered across hunks and files, and one that looks like a header is kept', () => {
  const patch = [
    'diff --git a/q.sql b/q.sql\nindex 1..2\n--- a/q.sql\n+++ b/q.sql',
    '@@ -9,2 +9,1 @@\n--- comment\n same\n@@ -20 +19 @@\n+new',
    'diff --git a/p.png b/p.png\nBinary files differ\n',
  ];
  expect(renderDiff(patch.join('\n'), 60).map(plain)).toEqual([
    'q.sql',
    '    9 --- comment',
    '    9  same',
    '    ⋮',
    '   19 +new',
    '',
    'p.png',
    '      Binary files differ',
  ]);
});

test('only the changed words are marked, unless the lines have little in common', () => {
  const [, added] = markChanges(['-return a + b;', '+return a * b;']);
  expect(added).toContain('a \x1b[7m*\x1b[27m b');
  expect(markChanges(['-one thing', '+quite another']).join('')).not.toContain('\x1b[7m');
});
