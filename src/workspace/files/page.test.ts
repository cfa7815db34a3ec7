import fc from 'fast-check';
import { expect, test } from 'vitest';
import { countLines, readPage } from './page.js';

test('a page is the same lines however the file is cut into chunks', async () => {
  const text = fc.string({ unit: fc.constantFrom('a', 'é', '😀', '\n', '\r\n'), maxLength: 40 });
  const small = fc.integer({ min: 1, max: 6 });
  await fc.assert(
    fc.asyncProperty(text, small, small, small, async (content, size, first, limit) => {
      const bytes = Buffer.from(content);
      const chunks = [];
      for (let at = 0; at < bytes.length; at += size) chunks.push(bytes.subarray(at, at + size));
      const lines = content === '' ? [] : content.replace(/\r?\n$/, '').split(/\r?\n/);
      expect(countLines(bytes)).toBe(lines.length);
      expect(await readPage(chunks, first, limit)).toEqual({
        lines: lines.slice(first - 1, first - 1 + limit),
        hasMore: lines.length > first - 1 + limit,
      });
    }),
    { numRuns: 500 },
  );
});
