// A model that answers at once, in the three formats that the agents speak, and records the times.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';

const typed = (events) =>
  events.map((it) => `event: ${it.type}\ndata: ${JSON.stringify(it)}\n\n`).join('');

/** Each gives the stream of a reply that makes `call`, or without one says "Done". */
const FORMATS = {
  completions(call, id) {
    const delta = call
      ? {
          tool_calls: [
            {
              index: 0,
              id,
              type: 'function',
              function: { name: call.name, arguments: JSON.stringify(call.input) },
            },
          ],
        }
      : { content: 'Done' };
    const usage = { prompt_tokens: 10, completion_tokens: 1, total_tokens: 11 };
    const chunks = [
      { choices: [{ index: 0, delta: { role: 'assistant', ...delta } }] },
      { choices: [{ index: 0, delta: {}, finish_reason: call ? 'tool_calls' : 'stop' }], usage },
    ];
    return `${chunks.map((it) => `data: ${JSON.stringify({ id, ...it })}\n\n`).join('')}data: [DONE]\n\n`;
  },
  messages: (call, id, model) =>
    typed([
      {
        type: 'message_start',
        message: {
          id: `msg_${id}`,
          type: 'message',
          role: 'assistant',
          model,
          content: [],
          usage: { input_tokens: 10, output_tokens: 0 },
        },
      },
      {
        type: 'content_block_start',
        index: 0,
        content_block: call
          ? { type: 'tool_use', id, name: call.name, input: {} }
          : { type: 'text', text: '' },
      },
      {
        type: 'content_block_delta',
        index: 0,
        delta: call
          ? { type: 'input_json_delta', partial_json: JSON.stringify(call.input) }
          : { type: 'text_delta', text: 'Done' },
      },
      { type: 'content_block_stop', index: 0 },
      {
        type: 'message_delta',
        delta: { stop_reason: call ? 'tool_use' : 'end_turn' },
        usage: { output_tokens: 1 },
      },
      { type: 'message_stop' },
    ]),
  responses(call, id) {
    const made =
      typeof call?.input === 'string'
        ? { type: 'custom_tool_call', input: call.input }
        : { type: 'function_call', arguments: JSON.stringify(call?.input) };
    const item = call
      ? { ...made, name: call.name, call_id: id }
      : { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'Done' }] };
    const usage = { input_tokens: 10, output_tokens: 1, total_tokens: 11 };
    return typed([
      { type: 'response.created', response: { id } },
      { type: 'response.output_item.done', output_index: 0, item },
      { type: 'response.completed', response: { id, usage } },
    ]);
  },
};

/** `decide(n, body)` gives the call of the nth reply. Each of `requests` has when its request came and when its reply left. */
export async function startModel(decide) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const bytes = await buffer(request);
    const cameAt = performance.now();
    const format = FORMATS[request.url.replace(/\?.*/, '').split('/').at(-1)];
    if (!format || request.method !== 'POST') return response.writeHead(404).end('{}');
    const body = JSON.parse(bytes);
    // A request without tools, such as one for a title, is not counted.
    const isStep = body.tools?.length > 0 || (bytes.includes('"tools"') && !body.tools);
    const stream = format(
      isStep ? await decide(requests.length, body) : undefined,
      `call_${crypto.randomUUID().slice(0, 8)}`,
      body.model,
    );
    if (isStep) requests.push({ cameAt, leftAt: performance.now() });
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(stream);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    close: () => server.close().closeAllConnections(),
  };
}
