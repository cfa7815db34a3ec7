import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readReply } from '../read-reply.js';
import { writeCall } from './call-format.js';
import { replyParts } from './reply-parts.js';

/** The reply's content, which must not depend on where its tokens happen to end. */
async function contentOf(text, { hasTools = true, isCutOff = false } = {}) {
  const results = [];
  for (const size of [1, 2, 3, 7, text.length]) {
    async function* events() {
      for (let at = 0; at < text.length; at += size) {
        yield { type: 'text', text: text.slice(at, at + size) };
      }
      yield { type: 'finished', promptTokens: 9, cachedTokens: 5, replyTokens: 3, isCutOff };
    }
    const { content } = await readReply(replyParts(events(), hasTools, { report() {} }), () => {});
    results.push(content.map(({ id: _id, ...part }) => part));
    expect(results.at(-1)).toEqual(results[0]);
  }
  return results[0];
}

const call = (name, input) => ({ type: 'tool-call', name, input });

test('reasoning, text and calls are told apart', async () => {
  const calls = `${writeCall('a', { n: 1 })}\n${writeCall('b', {})}`;
  expect(await contentOf(`<think>\nIs 1 < 2?\n</think>\n\nIt is <b>so</b>.\n${calls}`)).toEqual([
    { type: 'reasoning', text: '\nIs 1 < 2?' },
    { type: 'text', text: 'It is <b>so</b>.' },
    call('a', { n: 1 }),
    call('b', {}),
  ]);
});

test.for(['Write <think> first.', '<thing>', 'It ends in <tool_', '<thi', 'a\n\n  b'])(
  '%j is only text',
  async (text) => {
    expect(await contentOf(text)).toEqual([{ type: 'text', text }]);
  },
);

test('without tools, a call is text', async () => {
  const text = writeCall('a', {});
  expect(await contentOf(text, { hasTools: false })).toEqual([{ type: 'text', text }]);
});

test('a call that the limit cuts short is marked, and the one before it stands', async () => {
  const cut = writeCall('b', { text: 'a}bc' }).replace(/bc.*/s, '');
  expect(await contentOf(`${writeCall('a', {})}\n${cut}`, { isCutOff: true })).toEqual([
    call('a', {}),
    { ...call('b', {}), problem: 'truncated' },
  ]);
});

test('any arguments are read back as they were written', async () => {
  const tricky = fc.constantFrom(writeCall('x', {}), '\u2028{"name": "x", "arguments": {}}');
  await fc.assert(
    fc.asyncProperty(fc.oneof(fc.jsonValue(), tricky), async (value) => {
      const input = JSON.parse(JSON.stringify({ value }));
      expect(await contentOf(writeCall('a', input))).toEqual([call('a', input)]);
    }),
  );
});
