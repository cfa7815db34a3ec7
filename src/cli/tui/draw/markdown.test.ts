import { stripVTControlCharacters as plain } from 'node:util';
import { visibleWidth } from '@earendil-works/pi-tui';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MarkdownStream, renderMarkdown } from './markdown.js';

const shown = (text, width = 40) => renderMarkdown(text, width).map(plain);

const PIECES = [
  '\n',
  '\n\n',
  '\r\n',
  ' ',
  '    ',
  '\t',
  '```',
  '```js',
  '~~~',
  '- ',
  '1. ',
  '# ',
  '> ',
  '| a ',
  '|---',
  '**',
  '`',
  '[x](y)',
  'word',
  '日本',
  '\x1b[8m',
  '&#27;',
  '\x07',
];
const markdown = fc.array(fc.constantFrom(...PIECES), { maxLength: 40 }).map((it) => it.join(''));

test('the rows are the same however the text is cut into deltas', () => {
  fc.assert(
    fc.property(markdown, fc.array(fc.nat(200)), (text, cuts) => {
      const stream = new MarkdownStream();
      const ends = [...cuts.sort((a, b) => a - b), text.length];
      const rows = ends.flatMap((end, n) => {
        stream.preview(40);
        return stream.push(text.slice(ends[n - 1] ?? 0, end), 40);
      });
      expect([...rows, ...stream.end(40)].map(plain)).toEqual(shown(text));
    }),
    { numRuns: 300 },
  );
});

test('no text can bring a control character or a hiding style into a row', () => {
  fc.assert(
    fc.property(markdown, (text) => {
      const rows = renderMarkdown(text, 40).join('');
      expect(rows).not.toContain('\x1b[8m');
      expect(rows.replace(/\p{Cc}\[[\d;]*m/gu, '')).not.toMatch(/\p{Cc}/u);
    }),
    { numRuns: 300 },
  );
});

test('prose wraps to the window, and code stays whole so that it can be copied', () => {
  const long = 'word '.repeat(20).trim();
  const rows = renderMarkdown(`${long}\n\`\`\`js\nconst a = '${long}';\n\`\`\``, 40);
  expect(rows.slice(0, 3).every((row) => visibleWidth(row) <= 40)).toBe(true);
  expect(rows[4]).toContain('\x1b[35mconst');
  expect(plain(rows[4])).toBe(`const a = '${long}';`);
});

test.each([
  ['3. Third\n   - inner **bold**', ['3. Third', '   - inner bold']],
  ['[docs](https://a.test)\n[b]: https://b.test', ['docs (https://a.test)', '[b]: https://b.test']],
  ['````md\n```\n**a**\n````\n**b**', ['````md', '```', '**a**', '````', 'b']],
  ['Code:\n\n\n    __init__', ['Code:', '', '    __init__']],
  ['Vec<String> costs $5 or $6', ['Vec<String> costs $5 or $6']],
])('%j keeps its meaning', (text, rows) => {
  expect(shown(text)).toEqual(rows);
});

test('a line of a megabyte, or one nested without end, is shown as it is', () => {
  for (const line of [
    '*a'.repeat(500_000),
    '> '.repeat(2_000).trim(),
    '1. '.repeat(1_300).trim(),
  ]) {
    expect(shown(line).join('')).toBe(line);
  }
});
