import { expect, test } from 'vitest';
import { isStrayCall } from './call-format.js';

const HEAD = '{"name": "read_file", "arguments":';

test.for([HEAD, `<reply>\n${HEAD}`, `\n\`\`\`json\n${HEAD}`])(
  '%j is a call once it is whole',
  (text) => {
    const verdicts = [...text].map((_, at) => isStrayCall(text.slice(0, at + 1), ['read_file']));
    expect(verdicts).toEqual([...Array(text.length - 1).fill('maybe'), true]);
  },
);

test.for([
  '{"name": "Ada"',
  '{"name": "read_file", "size"',
  `For example:\n${HEAD}`,
  '<think>\nSo',
  '```ts\nlet',
])('%j is no call', (text) => {
  expect(isStrayCall(text, ['read_file'])).toBe(false);
});
