import { expect, test } from 'vitest';
import { environmentFor } from '../../test/support/model-server.js';
import { serve, talkTo } from '../../test/support/wire/connect.js';
import { Agent } from '../core/agent.js';
import { resolveModel } from './resolve-model.js';

const [FIRST, SECOND] = ['anthropic/claude-sonnet-5-6', 'openai/gpt-5.5'];
const stopDetails = { type: 'refusal', category: 'cyber', explanation: 'It looks like malware' };
const REFUSAL = { finish: 'refusal', stopDetails, usage: { input: 1000, output: 0 } };
const busyFor = (seconds) => ({ status: 529, headers: { 'retry-after': String(seconds) } });

async function listOf(script, names = [FIRST, SECOND]) {
  const { url, requests } = await serve(script);
  const env = { ...environmentFor('anthropic', url).env, ...environmentFor('openai', url).env };
  const asked = () => requests.map(({ api }) => api);
  return { asked, ...talkTo(resolveModel(names, { env, limits: { retryDelayMs: 1 } })) };
}

test('a refusal goes to the next model, and its reason and its cost are kept', async () => {
  const { ask, eventsOf } = await listOf([
    REFUSAL,
    { text: 'Hi', usage: { input: 1000, output: 0 } },
  ]);
  expect(await ask()).toMatchObject({
    model: SECOND,
    usage: { inputTokens: 1000, cost: expect.closeTo(0.002 + 0.005, 6) },
  });
  expect(eventsOf('warning').map(({ text }) => text)).toEqual([
    `${FIRST} refused to go on (cyber: It looks like malware). ${SECOND} has taken over.`,
  ]);
});

test.each([[[FIRST]], [[FIRST, SECOND]]])(
  '%j ends the run with the reason for a refusal',
  async (names) => {
    const { model } = await listOf([REFUSAL, { status: 401 }], names);
    await expect(Agent.create({ name: 'a', model }).process('Hello')).rejects.toThrow(
      `${FIRST} refused to go on (cyber: It looks like malware).`,
    );
  },
);

test('retries briefly, but tries the next model rather than wait', async () => {
  const { ask, asked, eventsOf } = await listOf([busyFor(0), busyFor(45), { text: 'Hi' }]);
  expect((await ask()).model).toBe(SECOND);
  expect(asked()).toEqual(['anthropic', 'anthropic', 'openai']);
  expect(eventsOf('model.retrying').at(-1).reason).toMatch(/HTTP 529.*Trying openai/);
});

test.each([
  ['is busy too', busyFor(45)],
  ['has failed', { status: 401 }],
])('comes back to a busy model when the next %s', async (_, failure) => {
  const { ask, asked } = await listOf([busyFor(45), failure, { text: 'Hi' }]);
  expect((await ask()).model).toBe(FIRST);
  expect(asked()).toEqual(['anthropic', 'openai', 'anthropic']);
});
