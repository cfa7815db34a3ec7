import { describe, expect, test } from 'vitest';
import { imagePart, noise } from '../../test/support/images.js';
import { assistant, connect, PNG, user } from '../../test/support/wire/connect.js';

test.each([
  'too many images and documents: 7 + 0 > 6',
  'Exceeded maximum number of images (6) allowed in the request.',
  'At most 6 image(s) may be provided in one prompt.',
  'Too many images',
])('a server that says "%s" gets the newest images from then on', async (error) => {
  const numbersIn = ({ text }) => (text.match(/(?<=shot )\d+/g) ?? []).map(Number);
  const script = (request) =>
    numbersIn(request).length > 6 ? { status: 400, error } : { text: 'Seen' };
  const { ask, requests } = await connect('openai-compatible', script);
  const messages = [];
  for (let n = 0; n < 14; n++) {
    messages.push(user({ ...PNG, note: `shot ${n}` }));
    await ask(messages);
    expect(numbersIn(requests.at(-1)).at(-1)).toBe(n);
    messages.push(assistant('Seen'));
  }
  expect(requests).toHaveLength(15);
});

describe("a gateway that limits a request's size", () => {
  const gateway = ({ text }) =>
    text.length > 100_000 ? { status: 413, raw: 'Request Entity Too Large' } : { text: 'Seen' };
  const shot = (n, side) => user({ ...imagePart(noise(side, side, n)), note: `shot ${n}` });

  test('gets the newest images, and a note for one that is too large alone', async () => {
    const { ask, requests } = await connect('anthropic', gateway);
    await ask([shot(1, 300)]);
    expect(requests.at(-1).text).toContain('the provider refused it');
    await ask([2, 3, 4, 5].flatMap((n) => [assistant('Seen'), shot(n, 150)]));
    expect(requests.at(-1).text.match(/shot \d/g)).toEqual(['shot 4', 'shot 5']);
  });

  test('causes a compaction if most of the request is text', async () => {
    const { ask } = await connect('anthropic', gateway);
    const messages = [user('word '.repeat(30_000), PNG)];
    await expect(ask(messages)).rejects.toMatchObject({ code: 'context-overflow' });
  });
});
