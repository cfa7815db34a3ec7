import fc from 'fast-check';
import { expect, it } from 'vitest';
import { keystrokesOf } from './keys.js';

it.each([
  ['next', ['next\r']],
  ['next\n', ['next\r']],
  ['next<Enter>', ['next', '\r']],
  ['if a:\r\n  b\n\n', ['if a:\r', '  b\r', '\r']],
  ['<Down><down><Space><ENTER>', ['\x1b[B', '\x1b[B', ' ', '\r']],
  ['<Ctrl-C><C-d><ctrl+z>', ['\x03', '\x04', '\x1a']],
  ['<g><G>', ['g', 'G']],
  ['re<Tab>', ['re', '\t']],
  ['\x03', ['\x03']],
  ['\x1b[B', ['\x1b[B']],
  ['ptype Vec<T>', ['ptype Vec<T>\r']],
  ['render(<Tab>a</Tab>)', ['render(<Tab>a</Tab>)\r']],
  ['<div>', ['<div>\r']],
])('types %j as %j', (input, keystrokes) => {
  expect(keystrokesOf(input)).toEqual(keystrokes);
});

it('types each line unchanged with one Enter, and then the keys', () => {
  const line = fc.string({ unit: fc.constantFrom(...'a é😀<>\\', '<Up>') }).map((it) => `${it};`);
  const key = fc.constantFrom(['<Up>', '\x1b[A'], ['<Enter>', '\r'], ['<Ctrl-A>', '\x01']);
  fc.assert(
    fc.property(fc.array(line, { minLength: 1 }), fc.array(key), (lines, keys) => {
      const input = `${lines.join('\n')}\n${keys.map(([name]) => name).join('')}`;
      const expected = [...lines.map((it) => `${it}\r`), ...keys.map(([, sent]) => sent)];
      expect(keystrokesOf(input)).toEqual(expected);
    }),
  );
});

it.each(['x'.repeat(4_001), 'x\n'.repeat(8_001)])('refuses what a terminal would cut', (input) => {
  expect(() => keystrokesOf(input)).toThrow('Write it to a file');
});
