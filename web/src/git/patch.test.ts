import { createTwoFilesPatch } from 'diff';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { pairsOf, rowsOf, splitPatch } from './patch.js';

const lines = fc.array(
  fc.constantFrom('a', 'b', '', '-- x', '++ y', '@@ -1 +1 @@', 'diff --git a/x b/x', '\\ z'),
);
const textOf = (all) => all.map((it) => `${it}\n`).join('');
const patchOf = (name, [before, after]) =>
  `diff --git a/${name} b/${name}\n${createTwoFilesPatch(name, name, textOf(before), textOf(after), '', '', { context: 1 })}`;

test('every row has the text of its number, in both views, whatever the lines look like', () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(lines, lines)), (files) => {
      const patches = splitPatch(files.map((it, n) => patchOf(`f${n}`, it)).join(''));
      expect(patches).toHaveLength(files.length);
      files.forEach(([before, after], n) => {
        const rows = rowsOf(patches[n]);
        for (const row of rows.filter((it) => it.before))
          expect(row.text).toBe(before[row.before - 1]);
        for (const row of rows.filter((it) => it.after))
          expect(row.text).toBe(after[row.after - 1]);
        const side = (index) => pairsOf(rows).flatMap((it) => it[index] ?? []);
        expect([side(0), side(1)]).toEqual(
          ['added', 'removed'].map((other) => rows.filter(({ kind }) => kind !== other)),
        );
        expect(side(1).length - side(0).length).toBe(after.length - before.length);
      });
    }),
  );
});

test('a file that became a link is still one file', () => {
  const halves = [patchOf('x', [['a'], []]), patchOf('x', [[], ['b']])];
  expect(splitPatch(halves.join('')).map((it) => rowsOf(it).map(({ kind }) => kind))).toEqual([
    ['hunk', 'removed', 'hunk', 'added'],
  ]);
});
