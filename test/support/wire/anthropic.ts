import {
  halves,
  imageRules,
  isBlank,
  isMisplaced,
  isObject,
  namedSse,
  sign,
  textIn,
  toolRules,
  uniqueIdRules,
} from './rules.js';

const blocksOf = (content) =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []);
const ofType = (message, type) => blocksOf(message?.content).filter((block) => block.type === type);
const isThinking = (block) => block.type === 'thinking' || block.type === 'redacted_thinking';

/** A thinking block is bound to all that came before it. */
const bindingOf = (body, index) => [
  body.model,
  body.system,
  body.tools,
  body.messages.slice(0, index),
];

function* blockRules(block) {
  if (block.type === 'text' && isBlank(block.text)) {
    yield 'text content blocks must contain non-whitespace text';
  }
  if (block.type === 'image') yield* imageRules(block.source.data);
  if (block.type === 'tool_use') {
    if (!/^[\w-]+$/.test(block.id)) yield `tool_use.id ${block.id} has invalid characters`;
    if (!isObject(block.input)) yield 'tool_use.input must be an object';
  }
  if (block.type === 'tool_result') {
    if (blocksOf(block.content).length === 0) yield 'tool_result.content must not be empty';
    for (const inner of blocksOf(block.content)) yield* blockRules(inner);
  }
  if (isThinking(block) && block.cache_control) yield 'thinking blocks cannot have cache_control';
}

function* messageRules(body, index) {
  const message = body.messages[index];
  const blocks = blocksOf(message.content);
  if (blocks.length === 0) yield `messages.${index} must have non-empty content`;
  for (const block of blocks) yield* blockRules(block);

  for (const { signature, thinking } of ofType(message, 'thinking')) {
    if (!signature) yield `messages.${index}: thinking.signature: Field required`;
    else if (isMisplaced(signature, bindingOf(body, index), thinking)) {
      yield 'Invalid `signature` in `thinking` block: it is bound to a different conversation';
    }
  }
  const answered = ofType(message, 'web_search_tool_result').map((block) => block.tool_use_id);
  for (const { id } of ofType(message, 'server_tool_use')) {
    if (!answered.includes(id) && index < body.messages.length - 1) {
      yield `\`web_search\` tool use ${id} was found without a corresponding \`web_search_tool_result\` block`;
    }
  }
  const calls = ofType(body.messages[index - 1], 'tool_use').map((block) => block.id);
  const leading = blocks.slice(0, calls.length).map((block) => block.tool_use_id);
  if (calls.some((id) => !leading.includes(id))) {
    yield 'tool_use ids were found without tool_result blocks immediately after';
  }
  if (ofType(message, 'tool_result').length > calls.length) {
    yield 'unexpected tool_use_id found in tool_result blocks';
  }
}

function* settingRules({ model, thinking, max_tokens, output_config, ...body }) {
  const [, family, major, minor = 0] = /claude-([a-z]+)-(\d+)(?:[-.](\d)\b)?/.exec(model) ?? [];
  const version = Number(`${major}.${minor}`);
  const alwaysThinks = family === 'fable' || (family !== 'haiku' && version >= 5.5);
  if (!(max_tokens > 0)) yield 'max_tokens: Field required';
  if (max_tokens > (version <= 4.5 ? 64_000 : 128_000)) yield 'max_tokens is above the maximum';
  if (thinking?.type === 'enabled') {
    if (version >= 4.7) yield 'thinking.type "enabled" is not supported for this model';
    if (!(thinking.budget_tokens >= 1024 && thinking.budget_tokens < max_tokens)) {
      yield 'budget_tokens must be at least 1024 and below max_tokens';
    }
  }
  if (thinking?.type === 'adaptive' && version <= 4.5) yield 'adaptive thinking is not supported';
  if (thinking?.type === 'disabled' && alwaysThinks) yield 'thinking cannot be disabled';
  if (thinking?.type === 'between_tools' && !model.includes('sonnet-5-5')) {
    yield 'between_tools is not supported for this model';
  }
  if (output_config?.effort && !/^(low|medium|x?high|max)$/.test(output_config.effort)) {
    yield `effort ${output_config.effort} is not supported`;
  }
  if (version >= 4.7 && (body.temperature ?? body.top_p ?? body.top_k) !== undefined) {
    yield 'sampling parameters are not supported for this model';
  }
}

/** A `search` without a `query` only ends the one before, and one without `sources` stays open. */
function* searchEvents({ search: { id = 'srvtoolu_1', query, sources, error } }) {
  if (query) {
    const delta = { type: 'input_json_delta', partial_json: JSON.stringify({ query }) };
    yield [{ type: 'server_tool_use', id, name: 'web_search', input: {} }, delta];
  }
  const content = error
    ? { type: 'web_search_tool_result_error', error_code: error }
    : sources?.map((it) => ({ type: 'web_search_result', encrypted_content: 'page', ...it }));
  if (content) yield [{ type: 'web_search_tool_result', tool_use_id: id, content }];
}

function* blockEvents(reply, body) {
  if (reply.reasoning !== undefined) {
    const signature = sign(bindingOf(body, body.messages.length), reply.reasoning);
    yield [
      { type: 'thinking', thinking: '' },
      ...halves(reply.reasoning).map((thinking) => ({ type: 'thinking_delta', thinking })),
      { type: 'signature_delta', signature },
    ];
  }
  if (reply.search) yield* searchEvents(reply);
  if (reply.text !== undefined) {
    const deltas = halves(reply.text).map((text) => ({ type: 'text_delta', text }));
    yield [{ type: 'text', text: '' }, ...deltas];
  }
  for (const { id, name, json } of reply.calls) {
    const deltas = halves(json).map((part) => ({ type: 'input_json_delta', partial_json: part }));
    yield [{ type: 'tool_use', id, name, input: {} }, ...deltas];
  }
}

export const anthropic = {
  path: /^\/v1\/messages$/,
  overflow: { type: 'invalid_request_error', message: 'prompt is too long: 9 tokens > 8 maximum' },
  ping: namedSse({ type: 'ping' }),
  frame: namedSse,
  errorBody: (error) => ({ type: 'error', error: { type: 'api_error', ...error } }),

  read: (body) => ({
    system: textIn(body.system),
    tools: (body.tools ?? []).map((tool) => tool.name),
    toolResults: body.messages
      .flatMap((message) => ofType(message, 'tool_result'))
      .map((block) => ({ id: block.tool_use_id, text: textIn(block.content) })),
  }),

  *violations(body) {
    const { messages, tools = [] } = body;
    const isPaused = ofType(messages.at(-1), 'server_tool_use').length > 0;
    if (messages.at(-1)?.role !== 'user' && !isPaused)
      yield 'the conversation must end with a user message';
    for (const block of blocksOf(body.system)) yield* blockRules(block);
    for (const index of messages.keys()) yield* messageRules(body, index);
    yield* uniqueIdRules(messages.flatMap((m) => ofType(m, 'tool_use')).map((call) => call.id));
    yield* settingRules(body);
    const specs = tools.map((tool) => ({ name: tool.name, schema: tool.input_schema }));
    yield* toolRules(specs, /^[\w-]{1,64}$/);
    const blocks = [body, ...tools, ...blocksOf(body.system)].concat(
      messages.flatMap((message) => blocksOf(message.content)),
    );
    if (blocks.filter((block) => block.cache_control).length > 4) {
      yield 'A maximum of 4 blocks with cache_control may be provided';
    }
  },

  stream(reply, body) {
    const { input, output, cacheRead, cacheWrite } = reply.usage;
    const usage = {
      input_tokens: input - cacheRead - cacheWrite,
      cache_read_input_tokens: cacheRead,
      cache_creation_input_tokens: cacheWrite,
      output_tokens: 1,
    };
    const stop = reply.calls.length > 0 ? 'tool_use' : 'end_turn';
    const reason = { stop, length: 'max_tokens' }[reply.finish] ?? reply.finish;
    const blocks = [...blockEvents(reply, body)].flatMap(([content_block, ...deltas], index) => [
      { type: 'content_block_start', index, content_block },
      ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
      { type: 'content_block_stop', index },
    ]);
    return {
      content: [
        { type: 'message_start', message: { id: 'msg_1', model: body.model, usage } },
        ...blocks,
      ],
      ending: [
        {
          type: 'message_delta',
          delta: { stop_reason: reason, stop_details: reply.stopDetails },
          usage: { output_tokens: output },
        },
        { type: 'message_stop' },
      ],
    };
  },
};
