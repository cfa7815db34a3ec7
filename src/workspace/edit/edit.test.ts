import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyEdit, applyRewrite } from './edit.js';
import { applyEdits } from './several-edits.js';

const edit = async (before, oldText, newText, replaceAll = false) =>
  (await applyEdit(Buffer.from(before), { oldText, newText, replaceAll })).bytes;

const stringOf = (units, minLength = 0) =>
  fc.string({ unit: fc.constantFrom(...units), minLength });
const text = (minLength) => stringOf([...'ab \t\n$&à’\u00a0😀'], minLength);
const ending = fc.constantFrom('\n', '\r\n');

test('replacing all is splitting and joining, in either line ending', async () => {
  await fc.assert(
    fc.asyncProperty(
      text(),
      text(1),
      text(),
      text(),
      ending,
      async (head, old, tail, next, end) => {
        fc.pre(old !== next);
        const before = `top\n${head}${old}${tail}`;
        const after = await edit(before.replaceAll('\n', end), old, next, true);
        expect(after.toString()).toBe(before.split(old).join(next).replaceAll('\n', end));
      },
    ),
    { numRuns: 1000 },
  );
});

test('bytes outside the span never change, whatever they are', async () => {
  const bytes = fc.uint8Array({ maxLength: 40 });
  await fc.assert(
    fc.asyncProperty(bytes, bytes, ending, async (head, tail, end) => {
      const around = (middle) => Buffer.concat([head, Buffer.from(middle), tail]);
      const after = await edit(around(`<one${end}two>`), '<one\ntwo>', '<1\n2>');
      expect(after).toEqual(around(`<1${end}2>`));
    }),
    { numRuns: 500 },
  );
});

test('whatever is overlooked, the text that goes is the text that was quoted', async () => {
  const content = (value) => value.replace(/\s/g, '').replaceAll('’', "'");
  const loose = (minLength) => stringOf([...'ab \t\n\n’\u00a0', "'", '\r\n'], minLength);
  await fc.assert(
    fc.asyncProperty(loose(), loose(1), async (before, old) => {
      const after = await edit(before, old, 'X').catch((error) => {
        expect(error.message).toMatch(/^old_text (was not found|occurs more than once)/);
      });
      if (after) expect(content(after.toString().replace('X', old))).toBe(content(before));
    }),
    { numRuns: 2000 },
  );
});

test("an edit in another indentation lands in the file's own", async () => {
  const depths = fc.array(fc.integer({ min: 1, max: 4 }), { maxLength: 5 });
  const unit = fc.constantFrom('\t', '  ', '    ');
  const block = (name, levels, indent) =>
    [0, 1, ...levels, 0].map((level, i) => `${indent.repeat(level)}${name}${i}`).join('\n');
  await fc.assert(
    fc.asyncProperty(depths, depths, unit, unit, async (old, next, files, models) => {
      const [oldText, newText] = [block('a', old, models), block('b', next, models)];
      const after = await edit(block('a', old, files), oldText, newText);
      expect(after.toString()).toBe(block('b', next, files));
    }),
    { numRuns: 500 },
  );
});

test('writing back what was read changes no byte', () => {
  const mixed = stringOf(['a', 'é', ' ', '\n', '\r\n']);
  fc.assert(
    fc.property(fc.constantFrom('', '\ufeff'), mixed, (bom, content) => {
      const before = Buffer.from(bom + content);
      expect(applyRewrite(before, content.replaceAll('\r\n', '\n'))).toEqual(before);
    }),
    { numRuns: 500 },
  );
});

test('edits to separate places give the same bytes in any order', async () => {
  const parts = fc.array(fc.tuple(text(), text()), { minLength: 2, maxLength: 6 });
  const ordered = parts.chain((all) =>
    fc.tuple(fc.constant(all), fc.shuffledSubarray([...all.keys()], { minLength: all.length })),
  );
  await fc.assert(
    fc.asyncProperty(ordered, async ([all, order]) => {
      const before = Buffer.from(all.map(([kept], n) => `${kept}<${n}>`).join(''));
      const edits = order.map((n) => ({ oldText: `<${n}>`, newText: all[n][1] }));
      expect((await applyEdits(before, edits)).bytes.toString()).toBe(all.flat().join(''));
    }),
    { numRuns: 300 },
  );
});
