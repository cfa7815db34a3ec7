import { describe, expect, test } from 'vitest';
import {
  assistant,
  call,
  connect,
  result,
  turnOf,
  user,
} from '../../../test/support/wire/connect.js';

const OK = { text: 'Hi' };
const READ = { name: 'read_file', input: { path: 'a' } };

async function bodyFor(api, request, options) {
  const { ask, requests } = await connect(api, [OK], options);
  await ask(request.messages, request);
  return requests[0].body;
}

/** The body of the request that follows `reply`. */
async function bodyAfter(api, reply, options) {
  const { ask, requests } = await connect(api, [reply, OK], options);
  await ask([user('Hello'), ...turnOf(await ask())]);
  return requests[1].body;
}

const chatEvents = (...deltas) => [
  ...deltas.map((delta) => ({ choices: [{ delta }] })),
  { choices: [{ delta: {}, finish_reason: 'stop' }] },
];

describe('anthropic', () => {
  const adaptive = { type: 'adaptive', display: 'summarized' };

  test.each([
    ['claude-sonnet-5-6', undefined, adaptive, 'medium'],
    ['us.anthropic.claude-opus-4-8-v1:0', 'none', { type: 'disabled' }, undefined],
    ['anthropic/claude-opus-5.6', 'none', adaptive, 'low'],
    ['claude-sonnet-5-6', 'max', adaptive, 'max'],
    ['claude-sonnet-5-6', 'none', adaptive, 'low'],
    ['claude-sonnet-9', 'none', adaptive, 'low'],
    ['claude-opus-4-6', 'xhigh', adaptive, 'high'],
    ['claude-haiku-5-5', 'none', { type: 'disabled' }, undefined],
    ['claude-haiku-4-5', 'none', undefined, undefined],
    ['kimi-k3', undefined, undefined, undefined],
    ['claude-haiku-4-5', undefined, { type: 'enabled', budget_tokens: 8192 }, undefined],
    ['claude-sonnet-4-20250514', 'low', { type: 'enabled', budget_tokens: 2048 }, undefined],
  ])('%s at effort %s thinks in a way it supports', async (id, effort, thinking, level) => {
    const body = await bodyFor('anthropic', { effort }, { id });
    expect([body.thinking, body.output_config?.effort]).toEqual([thinking, level]);
  });

  test('moves cache markers to the ends of this request and the one before', async () => {
    const round = (id) => [assistant(call(id)), result(id, 'contents')];
    const messages = [user('Hello'), ...['a', 'b', 'c'].flatMap(round)];
    const body = await bodyFor('anthropic', { messages });
    const marked = body.messages.flatMap(({ content }) => content).filter((b) => b.cache_control);

    expect(body.system[0].cache_control).toEqual({ type: 'ephemeral' });
    expect(marked.map((block) => block.tool_use_id)).toEqual(['b', 'c']);
  });

  test('asks for no beta', async () => {
    const { ask, requests } = await connect('anthropic', [OK]);
    await ask();
    expect(requests[0].headers['anthropic-beta']).toBeUndefined();
  });

  test('replays thinking that has a signature and no text', async () => {
    const body = await bodyAfter('anthropic', { reasoning: '', calls: [READ] });
    expect(body.messages[1].content[0]).toMatchObject({ type: 'thinking', thinking: '' });
  });

  test('skips an event that it does not know', async () => {
    const raw = [
      { type: 'message_start', message: { usage: { input_tokens: 1 } } },
      { type: 'novelty' },
      { type: 'message_delta', delta: { stop_reason: 'novel' }, usage: { output_tokens: 1 } },
      { type: 'message_stop' },
    ];
    const { ask } = await connect('anthropic', [{ raw }]);
    expect(await ask()).toMatchObject({ finish: 'stop', content: [] });
  });
});

describe('openai', () => {
  test('is stateless, with encrypted reasoning, a cache key and loose tools', async () => {
    const body = await bodyFor('openai', { effort: 'max', cacheKey: 'k'.repeat(100) });
    expect(body).toMatchObject({
      store: false,
      include: ['reasoning.encrypted_content'],
      prompt_cache_key: expect.stringMatching(/^k{55}\w{9}$/),
      reasoning: { effort: 'xhigh', summary: 'auto' },
      tools: [{ strict: false }, { strict: false }],
    });
  });

  test('replays encrypted reasoning and the phase of a message, in order', async () => {
    const body = await bodyAfter('openai', { reasoning: 'Hmm', text: 'Look', calls: [READ] });
    expect(body.input.slice(2)).toMatchObject([
      { type: 'reasoning', encrypted_content: expect.stringMatching(/^signed-/) },
      { role: 'assistant', phase: 'commentary' },
      { type: 'function_call' },
      { type: 'function_call_output' },
    ]);
  });

  test('does without reasoning summaries when the account may not have them', async () => {
    const error = 'Your organization must be verified to generate reasoning summaries.';
    const { ask, requests } = await connect('openai', [{ status: 400, error }, OK, OK]);
    await ask(undefined, { effort: 'low' });
    await ask(undefined, { effort: 'low' });
    expect(requests.map(({ body }) => body.reasoning.summary)).toEqual([
      'auto',
      undefined,
      undefined,
    ]);
  });

  test.each([
    ['gpt-5.1', undefined, 'medium'],
    ['azure/gpt-6.2-sol', 'none', 'low'],
    ['prod-deployment', 'high', 'high'],
    ['prod-deployment', undefined, undefined],
  ])('%s at effort %s reasons at %s', async (id, effort, level) => {
    expect((await bodyFor('openai', { effort }, { id })).reasoning?.effort).toBe(level);
  });

  test('names the session in a header, whatever the id of the thread', async () => {
    const { ask, requests } = await connect('openai', [OK]);
    await ask(undefined, { cacheKey: 'zoë\nchat' });
    const [{ headers, body }] = requests;
    expect(headers['session-id']).toMatch(/^zochat\w{9}$/);
    expect(body.prompt_cache_key).toBe(headers['session-id']);
  });

  test('sends no reasoning settings to a model that does not reason', async () => {
    const body = await bodyFor('openai', { effort: 'high' }, { id: 'gpt-4.1' });
    expect(body.reasoning).toBeUndefined();
  });
});

describe('google', () => {
  const signaturesIn = (body) => body.contents[1].parts.map((part) => part.thoughtSignature);
  const signed = expect.stringMatching(/^signed-/);

  test('returns a signature on the first of parallel calls only', async () => {
    const body = await bodyAfter('google', { calls: [READ, READ] });
    expect(signaturesIn(body)).toEqual([signed, undefined]);
  });

  test('returns a signature that came in a delta of its own', async () => {
    expect(signaturesIn(await bodyAfter('google', OK))).toEqual([signed]);
  });

  test('retries a malformed function call, which is not a completion', async () => {
    const { ask, eventsOf } = await connect('google', [{ finish: 'MALFORMED_FUNCTION_CALL' }, OK]);
    await ask();
    expect(eventsOf('model.retrying')[0].reason).toContain('MALFORMED_FUNCTION_CALL');
  });

  test('passes on a call of a tool that the request does not list', async () => {
    const calls = [{ name: 'rare_tool', input: {} }];
    const { ask } = await connect('google', [{ calls, finish: 'UNEXPECTED_TOOL_CALL' }]);
    expect(await ask()).toMatchObject({ finish: 'stop', content: calls });
  });

  test.each([
    ['gemini-3.8-flash', 'none', { thinkingLevel: 'low' }],
    ['gemini-9', 'max', { thinkingLevel: 'high' }],
    ['models/gemini-3.8-flash', undefined, { thinkingLevel: 'medium' }],
    ['gemini-2.5-flash', 'none', { thinkingBudget: 0 }],
    ['gemini-2.5-pro', 'none', { thinkingBudget: 128 }],
  ])('%s at effort %s thinks with %j', async (id, effort, config) => {
    const body = await bodyFor('google', { effort }, { id });
    expect(body.generationConfig.thinkingConfig).toMatchObject(config);
  });
});

describe('openrouter', () => {
  test('asks Claude to cache, and passes the session and the effort on', async () => {
    const body = await bodyFor('openrouter', { effort: 'max' });
    const cached = { cache_control: { type: 'ephemeral' } };
    expect(body).toMatchObject({ ...cached, session_id: 'thread', reasoning: { effort: 'max' } });
    expect(body.messages[0].content).toMatchObject([cached]);
  });

  test('replays reasoning details that are only encrypted', async () => {
    const reasoning_details = [{ type: 'reasoning.encrypted', data: 'blob', id: 'r1' }];
    const raw = chatEvents({ content: 'Hi' }, { reasoning_details });
    const body = await bodyAfter('openrouter', { raw });
    expect(body.messages[2]).toMatchObject({ content: 'Hi', reasoning_details });
  });
});

describe('openai-compatible', () => {
  test.each(['reasoning', 'reasoning_content'])('returns %s under that name', async (field) => {
    const raw = chatEvents({ [field]: 'Hmm' }, { content: 'Hi' });
    const body = await bodyAfter('openai-compatible', { raw });
    expect(body.messages[2]).toEqual({ role: 'assistant', content: 'Hi', [field]: 'Hmm' });
  });

  test('gives DeepSeek its reasoning back, and empty reasoning for foreign turns', async () => {
    const script = [{ reasoning: 'Hmm', calls: [READ] }, OK];
    const { ask, requests } = await connect('openai-compatible', script, { id: 'deepseek-flash' });
    const foreign = [user('Hello'), assistant(call('a')), result('a', 'contents')];
    await ask([...foreign, ...turnOf(await ask(foreign))]);

    const turns = requests[1].body.messages.filter(({ role }) => role === 'assistant');
    expect(turns.map((turn) => turn.reasoning_content)).toEqual(['', 'Hmm']);
  });

  test('gives Claude behind a gateway cache markers, and prices what it wrote to the cache', async () => {
    const usage = { input: 100_000, cacheRead: 80_000, cacheWrite: 10_000, output: 1000 };
    const id = 'bedrock/us.anthropic.claude-opus-5-6';
    const { ask, requests } = await connect('openai-compatible', [{ ...OK, usage }], { id });
    const round = (name) => [assistant(call(name)), result(name, 'contents')];
    const reply = await ask([user('Hello'), ...['a', 'b', 'c'].flatMap(round)]);
    const [{ body }] = requests;
    const marked = body.messages.filter(({ content }) => content?.at(-1).cache_control);

    expect(marked.map((it) => it.tool_call_id ?? it.role)).toEqual(['system', 'b', 'c']);
    expect(body).toMatchObject({ model: id, max_tokens: 128_000, reasoning_effort: 'medium' });
    expect(reply.usage.cost).toBeCloseTo(0.04 + 0.016 + 0.05 + 0.02, 6);
  });

  test('gives GPT behind a gateway its own fields, and an unknown model none', async () => {
    const gpt = await bodyFor('openai-compatible', { effort: 'max' }, { id: 'gpt-6.2-sol' });
    expect(gpt).toMatchObject({
      max_completion_tokens: 128_000,
      prompt_cache_key: 'thread',
      reasoning_effort: 'max',
    });
    expect(gpt.max_tokens).toBeUndefined();
    expect(Object.keys(await bodyFor('openai-compatible', {})).sort()).toEqual([
      'messages',
      'model',
      'stream',
      'stream_options',
      'tools',
    ]);
  });

  const thinking = (fields) => ({ thinking_blocks: [{ type: 'thinking', ...fields }] });
  const detail = (fields) => ({ reasoning_details: [{ type: 'reasoning.text', ...fields }] });
  const items = { reasoning_items: [{ type: 'reasoning', id: 'rs_1', encrypted_content: 'blob' }] };

  test.each([
    [
      [{ thinking: 'Hm' }, { thinking: 'm', signature: '' }, { signature: 's' }].map(thinking),
      thinking({ thinking: 'Hmm', signature: 's' }),
    ],
    [
      [{ thinking: 'Hmm' }, { thinking: 'Hmm', signature: 's' }].map(thinking),
      thinking({ thinking: 'Hmm', signature: 's' }),
    ],
    [[thinking({ thinking: 'Unsigned' })], {}],
    [
      [{ text: 'Hm' }, { text: 'm' }, { signature: 's' }].map(detail),
      detail({ text: 'Hmm', signature: 's' }),
    ],
    [[items], items],
  ])("returns a gateway's signed reasoning whole: %j", async (deltas, fields) => {
    const raw = chatEvents(...deltas, { content: 'Hi' });
    const body = await bodyAfter('openai-compatible', { raw });
    expect(body.messages[2]).toEqual({ role: 'assistant', content: 'Hi', ...fields });
  });

  test.each([
    { extra_content: { google: { thought_signature: 'blob' } } },
    { provider_specific_fields: { thought_signature: 'blob' } },
  ])("returns Gemini's signature on its call: %j", async (fields) => {
    const signedCall = { id: 'a', function: { name: 'list_all', arguments: '{}' }, ...fields };
    const raw = chatEvents({ tool_calls: [signedCall] });
    const body = await bodyAfter('openai-compatible', { raw });
    expect(body.messages[2].tool_calls).toMatchObject([fields]);
  });
});

describe('ollama', () => {
  const messages = [user('word'.repeat(12_000))];

  test('sets the window and forbids trimming', async () => {
    const { ask, requests, eventsOf } = await connect('ollama', [OK]);
    expect((await ask(messages)).usage.inputTokens).toBeGreaterThan(12_000);
    expect(requests[0].body).toMatchObject({
      options: { num_ctx: 32_768 },
      truncate: false,
      shift: false,
    });
    expect(eventsOf('warning')).toEqual([]);
  });

  test.each(['ollama', 'openai-compatible'])('%s warns once of a trimmed prompt', async (api) => {
    const { ask, eventsOf } = await connect(api, () => ({ ...OK, usage: { input: 4096 } }));
    await ask(messages);
    await ask(messages);
    expect(eventsOf('warning')).toMatchObject([{ text: expect.stringContaining('read 4096 of') }]);
  });

  test.each([
    [['thinking'], 'none', false],
    [['thinking'], 'max', true],
    [['tools'], 'high', undefined],
  ])('with capabilities %j, effort %s sets think to %s', async (capabilities, effort, think) => {
    const body = await bodyFor('ollama', { effort }, { routes: { '/api/show': { capabilities } } });
    expect(body.think).toBe(think);
  });
});
