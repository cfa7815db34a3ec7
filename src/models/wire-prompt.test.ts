import fc from 'fast-check';
import { expect, test } from 'vitest';
import { APIS } from '../../test/support/model-server.js';
import { assistant, call, connect, PNG, result, user } from '../../test/support/wire/connect.js';
import { CallIds, digest } from './call-ids.js';

const text = fc.oneof(fc.string(), fc.constantFrom('', ' \n', 'half \ud83d', '\udc00', '😀'));
const content = fc.array(fc.oneof(text, fc.constant(PNG)), { maxLength: 3 });
const callId = fc.oneof(fc.string({ maxLength: 80, size: 'max' }), fc.constantFrom('a.b', 'a_b'));
const reasoning = text.map((thought) => ({ type: 'reasoning', text: thought }));

const round = fc
  .record({
    parts: fc.array(fc.oneof(text, reasoning), { maxLength: 2 }),
    calls: fc.uniqueArray(fc.record({ id: callId, path: text, content, isError: fc.boolean() }), {
      maxLength: 3,
      selector: ({ id }) => id,
    }),
  })
  .map(({ parts, calls }) => [
    assistant(...parts, ...calls.map(({ id, path }) => call(id, { path }))),
    ...calls.map(({ id, content, isError }) => ({ ...result(id, ...content), isError })),
  ]);
const said = content.map((parts) => [user(...parts)]);
const history = fc.array(fc.oneof(round, said), { maxLength: 8 }).map((turns) => turns.flat());

test.each([
  ...APIS.map((api) => [api, undefined]),
  ['openai-compatible', 'devstral'],
  ['openai-compatible', 'deepseek-flash'],
  ['google', 'gemini-2.5-flash'],
])('any history becomes a request that %s %s accepts', async (api, id) => {
  const { ask, requests, model } = await connect(api, () => ({ text: 'Hi' }), { id });
  await fc.assert(
    fc.asyncProperty(history, text, fc.boolean(), async (messages, system, isOwn) => {
      const origin = isOwn ? model.id : undefined;
      await ask(
        messages.map((message) => ({ ...message, origin })),
        { system },
      );
      const results = messages.filter(({ role }) => role === 'tool');
      expect(requests.at(-1).toolResults).toHaveLength(results.length);
    }),
    { numRuns: 40 },
  );
  expect(requests.flatMap(({ violations }) => violations)).toEqual([]);
});

test('maps call ids without collisions, and the same way as the prompt grows', () => {
  const accepted = /^[a-zA-Z0-9]{9}$/;
  const mapAll = (ids) => {
    const callIds = new CallIds(accepted);
    return ids.map((id) => callIds.forCall(id));
  };
  fc.assert(
    fc.property(fc.array(callId), fc.nat(), (some, cut) => {
      // An id may well be what another one maps to.
      const ids = [...some, ...some.map(digest)];
      const mapped = mapAll(ids);
      expect(new Set(mapped).size).toBe(ids.length);
      expect(mapped.filter((id) => !accepted.test(id))).toEqual([]);
      const length = cut % (ids.length + 1);
      expect(mapAll(ids.slice(0, length))).toEqual(mapped.slice(0, length));
    }),
  );
});

test('joins consecutive user messages into one string for a chat template', async () => {
  const { ask, requests } = await connect('openai-compatible', [{ text: 'Hi' }]);
  await ask([user('One'), assistant(''), user('Two', 'Three')], { system: '' });
  expect(requests[0].body.messages).toEqual([{ role: 'user', content: 'One\n\nTwo\n\nThree' }]);
});

test.each(APIS)('%s accepts a tool whose schema is a union or has no type', async (api) => {
  const branch = (kind) => ({ properties: { kind: { const: kind }, [kind]: { type: 'string' } } });
  const tools = [
    { name: 'union', description: '\ud83d', inputSchema: { anyOf: [branch('a'), branch('b')] } },
    { name: 'untyped', description: '', inputSchema: {} },
  ];
  const { ask, requests } = await connect(api, [{ text: 'Hi' }]);
  await ask(undefined, { tools });
  expect(JSON.stringify(requests[0].body.tools)).toContain(
    '"kind":{"anyOf":[{"const":"a"},{"const":"b"}]},"a":{"type":"string"},"b":{"type":"string"}',
  );
});
