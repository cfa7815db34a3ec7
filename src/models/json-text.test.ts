import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readArguments } from './json-text.js';

const objects = fc.dictionary(fc.string(), fc.jsonValue()).map((value) => JSON.stringify(value));

test('reads any whole object as it is', () => {
  fc.assert(
    fc.property(objects, (json) => {
      expect(readArguments(json)).toEqual({ input: JSON.parse(json) });
    }),
  );
});

test('takes an object that is cut anywhere for truncated', () => {
  fc.assert(
    fc.property(objects, fc.nat(), (json, cut) => {
      const start = json.slice(0, 1 + (cut % (json.length - 1)));
      expect(readArguments(start)).toEqual({ input: {}, problem: 'truncated' });
    }),
  );
});

test.each(['{"a": 1,}', '{"a": 1}{"a": 2}', 'null', 'path=a'])('%s is malformed', (json) => {
  expect(readArguments(json)).toEqual({ input: {}, problem: 'malformed' });
});
