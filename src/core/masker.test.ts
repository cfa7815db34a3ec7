import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Masker } from './masker.js';

const masker = new Masker(Object.entries({ A: 'abab-secret', B: 'secret-xyz-long' }));

test('text is masked the same however it is cut into pieces', () => {
  const piece = fc.constantFrom('ab', 'abab-secret', 'secret', '-xyz-long', '-', ' ', '\n');
  fc.assert(
    fc.property(fc.array(piece), fc.array(fc.nat(60)), (pieces, cuts) => {
      const [text, written] = [pieces.join(''), []];
      const stream = masker.stream((it) => written.push(it));
      for (const [n, end] of [...cuts.sort((a, b) => a - b), text.length].entries())
        stream.push(text.slice(cuts[n - 1] ?? 0, end));
      stream.end();
      expect(written.join('')).toBe(masker.text(text));
    }),
    { numRuns: 500 },
  );
});

test('a key of several lines is masked even when it is shown with line numbers', () => {
  const lines = [
    '-----BEGIN KEY-----',
    'MIIEvQIBADANBgkqhkiG9w0B',
    'AQEFAASCBKcwggSjAgEAAoIB',
    '-----END KEY-----',
  ];
  const shown = new Masker([['PEM', lines.join('\n')]]).value({
    text: lines.map((it, n) => `${n}|${it}`),
  });
  expect(shown.text.slice(1, 3)).toEqual(['1|[secret PEM]', '2|[secret PEM]']);
});
