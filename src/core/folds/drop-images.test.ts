import fc from 'fast-check';
import { expect, test } from 'vitest';
import { imagesOf, REQUEST_LIMIT, sizeOfImages } from '../images.js';
import { NO_USAGE } from '../usage.js';
import { Conversation } from './conversation.js';
import { ThreadState } from './thread-state.js';

const CONTEXT = { type: 'context.started', model: 'any', system: '', tools: [] } as const;
const DATA = 'A'.repeat(5_000_000);

const image = (size, note = '') => ({ type: 'image', data: DATA.slice(0, size), note });
const imagesIn = ({ messages }) => messages.flatMap(({ content }) => imagesOf(content));
const message = (...content) => ({ type: 'message.received', content });
const reply = (...content) => ({ type: 'reply.finished', content, usage: NO_USAGE, model: 'any' });
const round = (id, ...content) => [
  reply({ type: 'tool-call', id, name: 'look', input: {} }),
  { type: 'tool.finished', callId: id, result: { content } },
];

function fold(events) {
  const conversation = new Conversation();
  for (const event of events) conversation.apply(event);
  return conversation;
}

test('any log folds into a prompt within the limits, which changes only when it says so', () => {
  const sizes = fc.oneof(
    fc.array(fc.integer({ min: 1, max: 5_000_000 }), { maxLength: 5 }),
    fc.array(fc.constant(10), { maxLength: 60, size: 'max' }),
  );
  const step = fc.record({ isUser: fc.boolean(), sizes, restarts: fc.boolean() });
  const property = fc.property(fc.array(step, { maxLength: 15, size: 'max' }), (steps) => {
    const conversation = fold([CONTEXT]);
    let sent = [];
    for (const [n, { isUser, sizes, restarts }] of steps.entries()) {
      const added = sizes.map((size) => image(size));
      const events = isUser ? [reply(), message(...added)] : round(`${n}`, ...added);
      for (const event of events) conversation.apply(event);
      const { messages } = conversation.prompt();
      const images = imagesIn({ messages });
      expect(images.length).toBeLessThanOrEqual(REQUEST_LIMIT.count);
      expect(sizeOfImages(images)).toBeLessThanOrEqual(REQUEST_LIMIT.characters);
      if (sizeOfImages(added) <= REQUEST_LIMIT.characters) {
        expect(added.every((it) => images.includes(it))).toBe(true);
      }
      const hasGrown = sent.every((it, index) => it === messages[index]);
      expect(hasGrown || conversation.hasDroppedImages).toBe(true);
      if (restarts) conversation.apply({ ...CONTEXT, keptImages: images.length });
      expect(conversation.images.length).toBe(images.length);
      sent = conversation.prompt().messages;
    }
  });
  fc.assert(property, { numRuns: 150 });
});

test("a drop keeps the user's attachment and the newest results, and says how to see the rest", () => {
  const rounds = Array.from({ length: 18 }, (_, n) => round(`${n}`, image(1e6, `${n}`)));
  const prompt = fold([CONTEXT, message(image(1e6, 'design')), ...rounds.flat()]).prompt();
  expect(imagesIn(prompt).map(({ note }) => note)).toEqual('design 13 14 15 16 17'.split(' '));
  expect(prompt.messages[2].content[0].text).toContain('read its file or repeat the call');
});

test('earlier requests and finished steps do not keep their images', () => {
  const state = new ThreadState();
  const paths = Array.from({ length: 30 }, (_, n) => `/${n}`);
  for (const path of paths) {
    const work = [CONTEXT, message(image(5e6)), reply()];
    for (const event of [{ type: 'step.started' }, ...work, { type: 'step.finished' }]) {
      state.apply({ ...event, path });
    }
    state.apply({ ...message(image(5e6)), path: '/' });
  }
  const holding = paths.filter((path) => {
    const conversation = state.conversation(path);
    return imagesOf([...conversation.images, ...conversation.requests.flat()]).length > 0;
  });
  expect(holding).toEqual(['/27', '/28', '/29']);
  expect(imagesOf(state.conversation('/').requests.flat())).toHaveLength(1);
});
