import fc from 'fast-check';
import { expect, test } from 'vitest';
import { errorText } from './error-text.js';

const inner = JSON.stringify({ type: 'error', error: { type: 'bad', message: 'No such tool' } });

test.each([
  [
    { error: { message: 'Provider returned error', metadata: { raw: inner } } },
    'Provider returned error: No such tool',
  ],
  [
    { error: { message: `litellm.BadRequestError - b'${inner}'. Model Group=x` } },
    'litellm.BadRequestError - No such tool',
  ],
  [
    { message: "Error code: 400 - {'error': {'message': 'No such tool', 'param': None}}" },
    'Error code: 400 - No such tool',
  ],
  [
    { detail: [{ loc: ['body', 'session_id'], msg: 'Extra inputs' }] },
    'body.session_id: Extra inputs',
  ],
  [{ error: 'Bad Request', message: 'No such tool' }, 'No such tool'],
  [{ Message: 'Not authorized' }, 'Not authorized'],
  [{ error: { code: 'busy' } }, 'busy'],
  [{ unheard: { of: true } }, ''],
])('%j says "%s"', (body, text) => {
  expect(errorText(JSON.stringify(body))).toBe(text);
});

test('finds the message, and shows no JSON, however gateways wrap an error', () => {
  const wrappers = [
    (text) => ({ error: { message: text, code: 400 } }),
    (text) => [{ error: { message: `Upstream failed: ${text}` } }],
    (text) => ({ detail: text }),
    (text) => ({ error: { message: 'Provider returned error', metadata: { raw: text } } }),
  ];
  const chain = fc.array(fc.constantFrom(...wrappers), { minLength: 1, maxLength: 3 });
  fc.assert(
    fc.property(fc.lorem(), chain, (message, gateways) => {
      const text = errorText(gateways.reduce((body, wrap) => JSON.stringify(wrap(body)), message));
      expect(text).toContain(message);
      expect(text).not.toMatch(/[{}"]/);
    }),
  );
});
