import fc from 'fast-check';
import { expect, test } from 'vitest';
import { printable } from './printable.js';

test('control sequences become visible, and ordinary text is left alone', () => {
  expect(printable('\x1b]0;title\x07a\rb\u202e')).toBe('\\u001b]0;title\\u0007a\\u000db\\u202e');
  expect(printable('café\t😀\r\n日本語\n')).toBe('café\t😀\n日本語\n');
});

test('a line of JSON keeps its meaning', () => {
  const text = fc.string({ unit: fc.constantFrom(...'a"\\\n\r\x1b\x7f\x9b\u202e') });
  fc.assert(
    fc.property(text, (it) => {
      const line = printable(JSON.stringify(it));
      expect(line).toMatch(/^[ -~]*$/);
      expect(JSON.parse(line)).toBe(it);
    }),
  );
});
