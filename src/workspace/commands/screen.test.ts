import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Screen } from './screen.js';

/** `read` draws output, and returns the text that the screen has given since the last call. */
function openScreen() {
  let text = '';
  const replies = [];
  const screen = new Screen({ onText: (it) => (text += it), onReply: (it) => replies.push(it) });
  async function read(...chunks) {
    for (const chunk of chunks) screen.write(chunk);
    await screen.drawn();
    screen.flush();
    const given = text;
    text = '';
    return given;
  }
  return { screen, read, replies };
}

it.each([
  ['colours', '\x1b[31mred\x1b[0m\r\n', 'red\n'],
  ['a progress bar', '10%\r50%\r\x1b[Kdone\r\n', 'done\n'],
  ['an edited line', '> pirnt\b\b\b\brint', '> print\n'],
  ['redrawn rows', 'a: 0\r\nb: 0\r\n\x1b[2Aa: 1\r\nb: 2\r\n', 'a: 1\nb: 2\n'],
  ['a cleared screen', 'first\r\n\x1b[H\x1b[2J\x1b[3Jsecond', 'first\nsecond\n'],
  ['a full-screen program', '\x1b[?1049htext\r\n~\r\n~\r\n~\r\n:', 'text\n~\n:\n'],
])('shows %s as a person would see it, once', async (_, output, text) => {
  const { read } = openScreen();
  expect([await read(output), await read()]).toEqual([text, '']);
});

it('gives a menu again from the first row that changed', async () => {
  const { read } = openScreen();
  await read('Pick\r\n> a\r\n  b\r\n');
  expect(await read('\x1b[3A\x1b[JPick\r\n  a\r\n> b\r\n')).toBe('  a\n> b\n');
});

it('gives every line once and whole, however output is split and read', async () => {
  const line = fc.tuple(fc.constantFrom('a', 'é', '漢', 'b c'), fc.nat(250));
  const batch = fc.tuple(
    fc.array(line, { minLength: 1, maxLength: 150, size: 'max' }),
    fc.nat(999),
  );
  await fc.assert(
    fc.asyncProperty(fc.array(batch, { maxLength: 4 }), async (batches) => {
      const { read } = openScreen();
      for (const [lines, cut] of batches) {
        const text = lines.map(([unit, count]) => `${unit.repeat(count)}.\n`).join('');
        const output = text.replaceAll('\n', '\x1b[0m\r\n');
        expect(await read(output.slice(0, cut), output.slice(cut))).toBe(text);
      }
    }),
    { numRuns: 25 },
  );
});

it.each([
  ['a full-screen program', '\x1b[?1049hpage\x1b[?1049lnew\r\n', /^new\n$/],
  ['scrolling in a part of the screen', '\x1b[199;200r\x1b[200;1Hnew\r\n', /^new\n$/],
  ['a reset', 'last\r\n\x1bcold 51\r\n', /^last\nold 51\n$/],
])('gives only what is new after %s', async (_, output, expected) => {
  const { read } = openScreen();
  await read(Array.from({ length: 250 }, (_, index) => `old ${index}\r\n`).join(''));
  expect(await read(output)).toMatch(expected);
});

it('keeps the end of a flood, and says how much it left out', async () => {
  const { read } = openScreen();
  const text = await read('first\r\n', `${'x'.repeat(98)}\r\n`.repeat(30_000), 'last');
  expect(text).toMatch(/^first\n+\[2000000 characters omitted\]\n[x\n]+last\n$/);
});

it('does not hang on a sequence with a huge count', async () => {
  const finals = Array.from({ length: 63 }, (_, index) => String.fromCharCode(64 + index));
  const sequences = ['', ' ', "'", '?'].flatMap((mark) =>
    finals.map((final) => (mark === '?' ? `?2000000000${final}` : `2000000000${mark}${final}`)),
  );
  const { read } = openScreen();
  expect(await read(...sequences.map((it) => `\x1b[Ha\x1b[${it}`), '\x1bcend')).toMatch(/end\n$/);
});

it('answers where the cursor is, and sends arrows as the program asks', async () => {
  const { screen, read, replies } = openScreen();
  expect(screen.encode('\x1b[A')).toBe('\x1b[A');
  await read('abc\x1b[6n\x1b[?1h');
  expect([replies, screen.encode('\x1b[A')]).toEqual([['\x1b[1;4R'], '\x1bOA']);
});
