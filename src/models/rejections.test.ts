import { expect, test } from 'vitest';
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
