import { describe, expect, test } from 'vitest';
import { connect, modelAt, talkTo, turnOf, user } from '../../test/support/wire/connect.js';
import { callsOf, searchesOf, textOf } from '../core/messages.js';

const ON = { webSearch: true };
const sources = [{ url: 'https://nodejs.org/en/blog', title: 'Node.js blog' }];
const search = { query: 'node release', sources };
const usage = { input: 1000, output: 0 };
const OK = { text: 'Hi', usage };
const offersSearch = ({ body }) => /web_search|googleSearch/.test(JSON.stringify(body.tools));

describe.each([
  ['anthropic', 0.01, /"server_tool_use".*"node release".*"encrypted_content":"page"/],
  ['openai', 0.01, /"web_search_call".*"node release"/],
  ['google', 0.014, /"toolCall".*"node release".*"signed-.*"toolResponse"/],
  ['openrouter', 0, /Node 26/],
])('%s', (api, price, replayed) => {
  test('reports its search and the price, and gets it back in a new process', async () => {
    const script = [{ reasoning: 'Hmm', search, text: 'Node 26', usage }, OK];
    const { ask, url, requests } = await connect(api, script, ON);
    const reply = await ask();
    const next = await talkTo(modelAt(api, url, ON)).ask([user('Hello'), ...turnOf(reply)]);

    expect(offersSearch(requests[0])).toBe(true);
    expect(callsOf(reply.content)).toEqual([]);
    // OpenRouter does not tell the query, and has the price in what it charges.
    const queries = api === 'openrouter' ? [] : [search.query];
    expect(searchesOf(reply.content)).toEqual([{ queries, sources }]);
    expect(reply.usage.cost - next.usage.cost).toBeCloseTo(price, 6);
    expect(requests).toHaveLength(2);
    expect(JSON.stringify(requests[1].body)).toMatch(replayed);
  });

  test("keeps another model's search out of the prompt", async () => {
    const { ask, requests } = await connect(api, [{ search, text: 'Node 26' }, OK], ON);
    const [message, ...rest] = turnOf(await ask());
    await ask([user('Hello'), { ...message, origin: 'other/model' }, ...rest]);
    expect(requests[1].text).not.toContain(search.query);
  });

  test('offers no search by default, nor for a summary', async () => {
    const { ask, url, requests } = await connect(api, [OK, OK]);
    await ask();
    await talkTo(modelAt(api, url, ON)).ask(undefined, { tools: [] });
    expect(requests.map(offersSearch)).toEqual([false, false]);
  });

  test('goes on without a search that the account may not use', async () => {
    const refusal = { status: 400, error: 'Web search is not enabled for this organization.' };
    const { ask, requests, eventsOf } = await connect(api, [refusal, OK, OK], ON);
    await ask();
    await ask();
    expect(requests.map(offersSearch)).toEqual([true, false, false]);
    expect(eventsOf('warning')).toMatchObject([
      { text: expect.stringContaining('without web search') },
    ]);
  });
});

test.each([
  ['openai-compatible', undefined],
  ['ollama', undefined],
  ['google', 'gemini-2.5-pro'],
])('%s %s says once that it has no search', async (api, id) => {
  const { ask, eventsOf } = await connect(api, [OK, OK], { ...ON, id });
  await ask();
  await ask();
  expect(eventsOf('warning')).toMatchObject([{ text: expect.stringContaining('no web search') }]);
});

test('a reply that Claude pauses is continued, and stored as one', async () => {
  const paused = { reasoning: 'Hmm', search: { query: search.query }, finish: 'pause_turn', usage };
  const script = [paused, { search: { sources }, text: 'Node 26', usage }, OK];
  const { ask, requests } = await connect('anthropic', script, ON);
  const reply = await ask();
  await ask([user('Hello'), ...turnOf(reply)]);

  const typesIn = ({ body }) => body.messages[1].content.map(({ type }) => type);
  expect(requests[1].body.messages).toHaveLength(2);
  expect(typesIn(requests[1])).toEqual(['thinking', 'server_tool_use']);
  expect(typesIn(requests[2])).toEqual([
    'thinking',
    'server_tool_use',
    'web_search_tool_result',
    'text',
  ]);
  expect(textOf(reply.content)).toBe('Node 26');
  expect(searchesOf(reply.content)).toEqual([{ queries: [search.query], sources }]);
  expect(reply).toMatchObject({ finish: 'stop', usage: { cost: expect.closeTo(0.014, 6) } });
});

test('text around a search and between citations keeps its spaces, which Claude is not sent', async () => {
  const text = (words) => [
    { type: 'text', text: '' },
    { type: 'text_delta', text: words },
  ];
  const call = { type: 'server_tool_use', id: 's', name: 'web_search', input: { query: 'q' } };
  const found = { type: 'web_search_tool_result', tool_use_id: 's', content: [] };
  const blocks = [text('Searching.'), [call], [found], text('One.'), text(' '), text('Two.')];
  const raw = [
    { type: 'message_start', message: { usage: { input_tokens: 1 } } },
    ...blocks.flatMap(([content_block, ...deltas], index) => [
      { type: 'content_block_start', index, content_block },
      ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
      { type: 'content_block_stop', index },
    ]),
    { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { output_tokens: 1 } },
    { type: 'message_stop' },
  ];
  const { ask, requests, eventsOf } = await connect('anthropic', [{ raw }, OK], ON);
  const reply = await ask();
  const streamed = eventsOf('text.delta')
    .map((event) => event.text)
    .join('');
  await ask([user('Hello'), ...turnOf(reply)]);

  expect(textOf(reply.content)).toBe('Searching.\n\nOne. Two.');
  expect(streamed).toBe(textOf(reply.content));
  expect(requests[1].body.messages[1].content).toHaveLength(5);
});

test('a reply that is paused again and again counts as cut short', async () => {
  const script = () => ({ search, finish: 'pause_turn' });
  const { ask, requests } = await connect('anthropic', script, ON);
  expect((await ask()).finish).toBe('length');
  expect(requests).toHaveLength(9);
});

test('a search that never ended does not spoil the thread', async () => {
  const cutOff = { text: 'Looking', search: { query: search.query }, finish: 'length' };
  const { ask, requests } = await connect('anthropic', [cutOff, OK], ON);
  await ask([user('Hello'), ...turnOf(await ask())]);
  expect(requests.at(-1).text).not.toContain(search.query);
});

test('a failed search says why, and is free', async () => {
  const script = [{ ...OK, search: { query: 'q', error: 'too_many_requests' } }];
  const reply = await (await connect('anthropic', script, ON)).ask();
  expect(searchesOf(reply.content)).toMatchObject([{ error: 'too_many_requests' }]);
  expect(reply.usage.cost).toBe(0.002);
});

test("Vertex AI's search is reported, though it shows no call", async () => {
  const error = 'Unknown name "includeServerSideToolInvocations" at \'tool_config\'';
  const script = [{ status: 400, error }, { search, text: 'Node 26' }, OK];
  const { ask, requests } = await connect('google', script, ON);
  const reply = await ask();
  await ask([user('Hello'), ...turnOf(reply)]);

  expect(searchesOf(reply.content)).toEqual([{ queries: [search.query], sources }]);
  expect(requests[2].body.contents[1].parts).toMatchObject([{ text: 'Node 26' }]);
});
