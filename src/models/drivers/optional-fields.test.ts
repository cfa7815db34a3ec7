import { expect, test } from 'vitest';
import { connect, TOOLS, user } from '../../../test/support/wire/connect.js';

/** A server that refuses any request whose body has `text` in it. */
const refusing = (text, error) => (request) =>
  JSON.stringify(request.body).includes(text) ? { status: 400, error } : { text: 'Hi' };

test.each([
  [
    'anthropic',
    'eager_input_streaming',
    'tools.0.custom.eager_input_streaming: Extra inputs are not permitted',
  ],
  ['anthropic', '"display"', 'thinking.adaptive.display: Extra inputs are not permitted'],
  ['anthropic', 'output_config', 'output_config: Extra inputs are not permitted'],
  ['anthropic', 'cache_control', 'system.0.cache_control: Extra inputs are not permitted'],
  ['openai', 'prompt_cache_key', "Unknown parameter: 'prompt_cache_key'."],
  ['openai', '"include"', "Unknown parameter: 'include'."],
  ['openai', '"include"', 'Encrypted content is not supported with this model.'],
  ['google', 'thinkingLevel', 'Thinking level is not supported for this model.'],
  ['openrouter', 'session_id', 'Unrecognized key: session_id'],
  ['openai-compatible', 'cache_control', "property 'cache_control' is unsupported"],
  ['openai-compatible', 'stream_options', 'Unrecognized request argument supplied: stream_options'],
  [
    'openai-compatible',
    'reasoning_effort',
    "bedrock does not support parameters: ['reasoning_effort']",
  ],
])('%s goes on without %s once it is refused, and says so', async (api, text, error) => {
  const id = api === 'openai-compatible' ? 'claude-opus-5-6' : undefined;
  const { ask, requests, eventsOf } = await connect(api, refusing(text, error), { id });
  await ask();
  await ask();

  expect(requests).toHaveLength(3);
  expect(eventsOf('model.retrying')).toMatchObject([
    { delayMs: 0, reason: expect.stringContaining('Going on without') },
  ]);
});

test.each([
  ['openrouter', 'Reasoning is mandatory for this endpoint and cannot be disabled.'],
  ['openai-compatible', '`reasoning_effort` must be one of `low`, `medium`, or `high`'],
  ['openai', "Unsupported value: 'none' is not supported with the 'gpt-oss-120b' model."],
])(
  '%s answers at effort none though the model must reason, and still takes other levels',
  async (api, message) => {
    const error = { message, param: api === 'openai' ? 'reasoning.effort' : undefined };
    const { ask, requests } = await connect(api, refusing('"none"', error), { id: 'gpt-oss-120b' });
    await ask(undefined, { effort: 'none' });
    await ask(undefined, { effort: 'high' });

    const efforts = requests.map(({ body }) => body.reasoning?.effort ?? body.reasoning_effort);
    expect(efforts).toEqual(['none', undefined, 'high']);
  },
);

test("leaves alone a tool's argument that has a refused field's name", async () => {
  const properties = { cache_control: { type: 'string' } };
  const tools = [{ ...TOOLS[0], inputSchema: { type: 'object', properties } }];
  const { ask, requests } = await connect('anthropic', refusing('ephemeral', 'No cache_control'));
  await ask(undefined, { tools });
  expect(requests[1].body.tools[0].input_schema.properties).toEqual(properties);
});

test('fails when leaving the field out does not help, and then sends it again', async () => {
  const script = refusing('Hello', 'No cache_control');
  const { ask, requests, eventsOf } = await connect('anthropic', script);
  await expect(ask()).rejects.toThrow('No cache_control');
  await ask([user('Good day')]);

  expect(requests.map(({ text }) => text.includes('ephemeral'))).toEqual([true, false, true]);
  expect(eventsOf('warning')).toEqual([]);
});
