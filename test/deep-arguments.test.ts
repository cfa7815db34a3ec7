import { expect, test } from 'vitest';
import { Conversation } from '../src/core/folds/conversation.js';
import { NO_USAGE } from '../src/core/usage.js';
import { newUserWithModel } from './support/command.js';
import { APIS } from './support/model-server.js';

const nested = (depth) => `${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`;

test.each(APIS)('arguments nested 4,000 deep are an error for the model (%s)', async (api) => {
  const deep = { calls: [{ name: 'read_file', json: nested(4_000) }] };
  const script = [deep, { text: 'Sorry' }, { text: 'Still here' }];
  const { tenon, requests } = await newUserWithModel(script, { api });
  expect(await tenon('-p', 'Go')).toMatchObject({ code: 0, stdout: 'Sorry\n' });
  expect(JSON.stringify(requests[1].body)).toContain('nested more than 100 levels deep');
  expect(await tenon('-p', '--continue', 'More')).toMatchObject({
    code: 0,
    stdout: 'Still here\n',
  });
});

test('a thread that was stored with such arguments can go on', () => {
  const conversation = new Conversation();
  const content = [{ type: 'tool-call', id: 'a', name: 'read', input: JSON.parse(nested(4_000)) }];
  conversation.apply({ type: 'reply.finished', content, finish: 'stop', usage: NO_USAGE });
  expect(conversation.openReply.content).toMatchObject([{ input: {}, problem: 'too-deep' }]);
  expect(JSON.stringify(conversation.prompt()).length).toBeLessThan(1_000);
});
