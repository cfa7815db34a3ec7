// Whatever a log holds, and wherever it was cut, the request it folds into is one that providers take.
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { Conversation } from '../src/core/folds/conversation.js';
import { cutHistory } from '../src/core/processors/history-cut.js';
import { NO_USAGE } from '../src/core/usage.js';
import { resolveModel } from '../src/models/resolve-model.js';
import { png } from './support/images.js';
import { APIS, environmentFor, startModelServer } from './support/model-server.js';

const inputSchema = { type: 'object', properties: { path: { type: 'string' } } };
const CONTEXT = {
  type: 'context.started',
  model: 'any',
  system: 'Be brief.',
  tools: [{ name: 'read_file', description: 'Reads', inputSchema }],
};

const constant = (value) => fc.constant(value);
const event = (type, fields = {}) => fc.record({ type: constant(type), ...fields });

const text = fc.oneof(fc.constantFrom('', ' \n', 'half \ud83d', '\0'), fc.string());
const callId = fc.constantFrom(
  'a',
  'b',
  '',
  'a.b',
  'a|b',
  `${'x'.repeat(70)}1`,
  `${'x'.repeat(70)}2`,
);
const image = constant({
  type: 'image',
  mediaType: 'image/png',
  data: png(1, 1).toString('base64'),
});
const content = fc.array(fc.oneof(event('text', { text }), image), { maxLength: 2 });

const part = fc.oneof(
  event('text', { text }),
  event('reasoning', { text }),
  event('tool-call', {
    id: callId,
    name: fc.constantFrom('read_file', 'gone', 'no such.tool', ''),
    input: fc.constantFrom({}, { path: 'half \ud83d' }),
  }),
);

const key = fc.constantFrom('k', 'l');

const invented = event('reply.finished', {
  content: fc.array(part, { maxLength: 4 }),
  finish: fc.constantFrom('stop', 'length', 'aborted'),
  usage: constant(NO_USAGE),
  model: fc.constantFrom(...APIS.map((api) => environmentFor(api, '').model)),
});

/** `ask` gets a signed reply to the prompt as it then is, and `compact` cuts as compaction does. */
const logs = (...apis) =>
  fc.array(
    fc.oneof(
      { arbitrary: invented, weight: 2 },
      { arbitrary: event('ask', { api: fc.constantFrom(...apis) }), weight: 2 },
      { arbitrary: event('tool.finished', { callId, result: fc.record({ content }) }), weight: 4 },
      event('message.received', { content }),
      event('notice.added', { text }),
      event('notice.pinned', { key, text, quiet: fc.boolean() }),
      event('notice.unpinned', { key, text }),
      ...['tool.started', 'approval.requested'].map((type) =>
        event(type, { callId, request: constant({}) }),
      ),
      event('run.finished'),
      fc.constantFrom(CONTEXT, { ...CONTEXT, system: 'Be thorough.' }),
      event('compact', { budget: fc.nat(400) }),
    ),
    { maxLength: 25, size: 'max' },
  );

async function toEvent(step, conversation, url) {
  const prompt = conversation.prompt();
  if (step.type === 'compact') {
    const summary = { role: 'user', content: [{ type: 'text', text: 'Summary' }], notice: {} };
    return { ...CONTEXT, messages: [summary, ...cutHistory(prompt.messages, step.budget).recent] };
  }
  if (step.type !== 'ask') return step;
  const { model, env } = environmentFor(step.api, url);
  const options = { signal: new AbortController().signal, onEvent: () => undefined };
  const reply = await resolveModel(model, { env }).generate({ ...prompt, cacheKey: 'k' }, options);
  return { type: 'reply.finished', ...reply };
}

test.each(APIS)('any log folds into a prompt that only grows, and that %s accepts', async (api) => {
  const calls = ['a', 'b'].map((id) => ({ id, name: 'read_file', input: { path: id } }));
  const server = await startModelServer(() => ({ reasoning: 'Hm', text: 'Reading', calls }));
  onTestFinished(() => server.close());

  const property = fc.asyncProperty(logs(api, api, api, ...APIS), async (log) => {
    const conversation = new Conversation();
    let sent = [];
    for (const step of [CONTEXT, ...log, { type: 'ask', api }]) {
      const event = JSON.parse(JSON.stringify(await toEvent(step, conversation, server.url)));
      expect(server.requests.splice(0).flatMap(({ violations }) => violations)).toEqual([]);
      if (event.type === 'reply.finished') sent = conversation.prompt().messages;
      if (event.type === 'context.started') sent = [];
      conversation.apply(event);
      expect(conversation.prompt().messages.slice(0, sent.length)).toEqual(sent);
    }
  });
  await fc.assert(property, { numRuns: 120 });
});
