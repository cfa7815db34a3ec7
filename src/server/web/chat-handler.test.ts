import { expect, onTestFinished, test } from 'vitest';
import { eventually } from '../../../test/support/command.js';
import { agentWith, never } from '../../../test/support/runs.js';
import { TenonClient } from '../../api/client.js';
import { pipeline } from '../../compose/pipeline.js';
import { Chat } from '../../react/chat.js';
import { chatHandler } from './chat-handler.js';

function serve(agent) {
  const handler = chatHandler(agent, { user: ({ headers }) => headers.get('x-user') ?? undefined });
  const clientOf = (user) =>
    new TenonClient({
      url: 'http://app.test/any/path',
      headers: user && { 'x-user': user },
      fetch: (url, init) => handler(new Request(url, init)),
    });
  const chat = new Chat(clientOf('ann'));
  chat.connect();
  onTestFinished(() => chat.disconnect());
  const texts = (expected) =>
    eventually(() =>
      expect([chat.getState().status, ...chat.getState().messages.map(({ text }) => text)]).toEqual(
        ['idle', ...expected],
      ),
    );
  return { handler, clientOf, chat, texts };
}

test('a chat is stopped, fails, is retried and remembers', async () => {
  const agent = agentWith('a', [never, new Error('Down'), 'Fine']);
  const { chat, texts } = serve(agent);
  await chat.send({ text: 'Hi' });
  await eventually(() => expect(agent.model.requests).toHaveLength(1));
  await chat.stop();
  await texts(['Hi', '']);
  await chat.send({ text: 'Again' });
  await eventually(() => expect(chat.getState().error).toMatchObject({ message: 'Down' }));
  await chat.retry();
  await texts(['Hi', '', 'Again', '', 'Again', 'Fine']);
  expect(chat.getState().error).toBeUndefined();
});

test('any Processable is given the text of each message', async () => {
  const { chat, texts } = serve(
    pipeline()
      .step((text) => text.toUpperCase())
      .build(),
  );
  await chat.send({ text: 'one' });
  await texts(['one', 'ONE']);
  await chat.send({ text: 'two' });
  await texts(['one', 'ONE', 'two', 'TWO']);
});

test("a thread is its user's alone, no form can post, and the prompt stays on the server", async () => {
  const { handler, clientOf, chat, texts } = serve(
    agentWith('a', ['Fine'], { instructions: 'OWN-PROMPT' }),
  );
  await chat.send({ text: 'Hi' });
  await texts(['Hi', 'Fine']);
  const { threadId } = chat.getState();
  expect(JSON.stringify(await clientOf('ann').read(threadId))).not.toContain('OWN-PROMPT');
  await expect(clientOf('bob').read(threadId)).rejects.toMatchObject({ status: 404 });
  await expect(clientOf().create()).rejects.toMatchObject({ status: 401 });
  const form = new Request('http://app.test/v1/threads', {
    method: 'POST',
    headers: { 'x-user': 'ann' },
    body: '{}',
  });
  expect((await handler(form)).status).toBe(400);
});
