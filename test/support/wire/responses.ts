import {
  argumentRules,
  base64Of,
  halves,
  imageRules,
  isMisplaced,
  namedSse,
  sign,
  textIn,
  toolRules,
  uniqueIdRules,
} from './rules.js';

const isSystem = (item) => item.role === 'system' || item.role === 'developer';
const ofType = (body, type) => body.input.filter((item) => item.type === type);

function* itemRules(item, body) {
  const bare = item.type === 'reasoning' && !item.encrypted_content;
  if (bare || item.type === 'item_reference') {
    yield `Item with id '${item.id}' not found. Items are not persisted when \`store\` is false.`;
  } else if (item.type === 'reasoning' && isMisplaced(item.encrypted_content, body.model)) {
    yield `The encrypted content for item ${item.id} could not be verified.`;
  }
  if (item.call_id !== undefined && !/^.{1,64}$/s.test(item.call_id)) {
    yield 'call_id must have 1 to 64 characters';
  }
  if (item.type === 'function_call') yield* argumentRules(item.arguments);
  for (const part of [item.content, item.output].filter(Array.isArray).flat()) {
    if (part.type === 'input_image') yield* imageRules(base64Of(part.image_url));
  }
}

function* itemEvents(reply, body) {
  if (reply.reasoning !== undefined) {
    const item = { type: 'reasoning', id: `rs_${reply.number}`, summary: [] };
    const type = 'response.reasoning_summary_text.delta';
    yield {
      added: item,
      deltas: halves(reply.reasoning).map((delta) => ({ type, summary_index: 0, delta })),
      done: { ...item, encrypted_content: sign(body.model) },
    };
  }
  if (reply.search) {
    const { query, sources } = reply.search;
    const item = { type: 'web_search_call', id: `ws_${reply.number}`, status: 'completed' };
    const action = {
      type: 'search',
      query,
      sources: sources.map(({ url }) => ({ type: 'url', url })),
    };
    yield { added: item, deltas: [], done: { ...item, action } };
  }
  if (reply.text !== undefined) {
    const phase = reply.calls.length > 0 ? 'commentary' : 'final_answer';
    const item = { type: 'message', id: `msg_${reply.number}`, role: 'assistant', phase };
    const type = 'response.output_text.delta';
    const citations = (reply.search?.sources ?? []).map((source) => ({
      type: 'response.output_text.annotation.added',
      annotation: { type: 'url_citation', start_index: 0, end_index: 1, ...source },
    }));
    const deltas = halves(reply.text).map((delta) => ({ type, delta }));
    yield { added: item, deltas: [...deltas, ...citations], done: item };
  }
  for (const { id, name, json } of reply.calls) {
    if (body.tools?.some((tool) => tool.type === 'custom' && tool.name === name)) {
      yield customCallEvents(id, name, JSON.parse(json).input);
      continue;
    }
    const item = { type: 'function_call', id: `fc_${id}`, call_id: id, name, arguments: '' };
    const type = 'response.function_call_arguments.delta';
    yield {
      added: item,
      deltas: halves(json).map((delta) => ({ type, delta })),
      done: { ...item, arguments: json, status: 'completed' },
    };
  }
}

function customCallEvents(id, name, input) {
  const item = { type: 'custom_tool_call', id: `ctc_${id}`, call_id: id, name, input: '' };
  const type = 'response.custom_tool_call_input.delta';
  const deltas = halves(input).map((delta) => ({ type, delta }));
  return { added: item, deltas, done: { ...item, input, status: 'completed' } };
}

export const responses = {
  path: /^\/v1\/responses$/,
  overflow: { code: 'context_length_exceeded', message: 'Your input exceeds the context window.' },
  ping: ': ping\n\n',
  frame: namedSse,
  errorBody: (error) => ({
    type: 'error',
    sequence_number: 0,
    error: { type: 'server_error', code: 'server_error', ...error },
  }),

  read: (body) => ({
    system: body.instructions ?? textIn(body.input.find(isSystem)?.content),
    tools: (body.tools ?? []).map((tool) => tool.name ?? tool.type),
    toolResults: ofType(body, 'function_call_output').map((item) => ({
      id: item.call_id,
      text: textIn(item.output),
    })),
  }),

  *violations(body) {
    const calls = ofType(body, 'function_call').map((item) => item.call_id);
    const outputs = ofType(body, 'function_call_output').map((item) => item.call_id);
    for (const id of calls) if (!outputs.includes(id)) yield `No tool output found for ${id}.`;
    for (const id of outputs) if (!calls.includes(id)) yield `No tool call found for ${id}.`;
    yield* uniqueIdRules(calls);
    for (const [index, item] of body.input.entries()) {
      yield* itemRules(item, body);
      const next = body.input[index + 1];
      if (item.type === 'reasoning' && (!next || next.role === 'user')) {
        yield `Item '${item.id}' of type 'reasoning' was provided without its following item.`;
      }
    }
    const tools = (body.tools ?? []).filter((tool) => tool.type === 'function');
    const specs = tools.map((tool) => ({ name: tool.name, schema: tool.parameters }));
    yield* toolRules(specs, /^[\w-]{1,128}$/);
    if (tools.some((tool) => tool.strict === undefined)) yield 'strict must be set explicitly';
    if (body.prompt_cache_key?.length > 64) yield 'prompt_cache_key is longer than 64 characters';
    if (body.max_output_tokens < 16) yield 'max_output_tokens must be at least 16';
    if (body.reasoning && body.model.startsWith('gpt-4')) yield 'Unsupported parameter: reasoning';
  },

  stream(reply, body) {
    const { input, output, cacheRead } = reply.usage;
    const usage = {
      input_tokens: input,
      input_tokens_details: { cached_tokens: cacheRead },
      output_tokens: output,
    };
    const items = [...itemEvents(reply, body)].flatMap(({ added, deltas, done }, output_index) => [
      { type: 'response.output_item.added', output_index, item: added },
      ...deltas.map((delta) => ({ ...delta, output_index, item_id: added.id })),
      { type: 'response.output_item.done', output_index, item: done },
    ]);
    const done = items.filter(({ type }) => type.endsWith('item.done')).map(({ item }) => item);
    const reason =
      { length: 'max_output_tokens', refusal: 'content_filter' }[reply.finish] ?? reply.finish;
    const response = { id: `resp_${reply.number}`, created_at: 1, model: body.model };
    return {
      content: [{ type: 'response.created', response }, ...items],
      ending: [
        reason === 'stop'
          ? { type: 'response.completed', response: { ...response, output: done, usage } }
          : { type: 'response.incomplete', response: { usage, incomplete_details: { reason } } },
      ],
    };
  },
};
