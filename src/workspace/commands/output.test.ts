import { readdirSync, readFileSync, statSync } from 'node:fs';
import fc from 'fast-check';
import { afterAll, expect, it } from 'vitest';
import { Output } from './output.js';
import { Scratch } from './scratch.js';
import { visibleText } from './visible-text.js';

const scratch = new Scratch();
afterAll(() => scratch.remove());

function capture(chunks, maxSpillBytes) {
  const output = new Output(scratch, undefined, maxSpillBytes);
  for (const chunk of chunks) output.add(chunk);
  return output;
}
const fileIn = (text) => / in (\S+)\]/.exec(text)[1];

it('shows both ends, counts the rest, and saves all of it, however it arrives', () => {
  const chunk = fc.tuple(
    fc.constantFrom('a', 'é', '😀', 'b\nc'),
    fc.integer({ min: 1, max: 50_000 }),
  );
  const property = fc.property(fc.array(chunk, { maxLength: 6 }), (shapes) => {
    const chunks = shapes.map(([text, times]) => text.repeat(times));
    const all = chunks.join('');
    const shown = capture(chunks).show(1_000);
    if (all.length <= 1_000) return shown === all;
    const [head, omitted, tail] = shown.split(/\n\[(\d+) characters omitted.*\]\n/);
    expect(all.startsWith(head) && all.endsWith(tail) && shown.isWellFormed()).toBe(true);
    expect(head.length + Number(omitted) + tail.length).toBe(all.length);
    return readFileSync(fileIn(shown), 'utf8') === all;
  });
  fc.assert(property, { numRuns: 60 });
  expect(readdirSync(scratch.path)).toHaveLength(32);
});

it('cuts between lines', () => {
  const shown = capture(['a whole line\n'.repeat(1_000)]).show(1_000);
  expect(shown.split('\n').filter((it) => it !== 'a whole line')).toEqual([
    expect.stringContaining('characters omitted'),
  ]);
});

it('caps the file, and says so', () => {
  const shown = capture(Array(10).fill('x'.repeat(50_000)), 70_000).show(100);
  expect(shown).toContain('Only the first 70000 bytes');
  expect(statSync(fileIn(shown)).size).toBe(70_000);
});

it('keeps the last frame of a progress bar, and no escape sequences', () => {
  expect(visibleText('\x1b[31mred\x1b[0m\r\n10%\r\x1b[2K100%\r\n\x00\x07\tend')).toBe(
    'red\n100%\n\tend',
  );
});
