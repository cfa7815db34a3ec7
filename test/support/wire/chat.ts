// Chat Completions, with the demands of the strictest servers that speak it.
import {
  argumentRules,
  base64Of,
  halves,
  imageRules,
  isBlank,
  isMisplaced,
  sign,
  sse,
  textIn,
  toolRules,
  uniqueIdRules,
} from './rules.js';

const callsOf = (message) => message.tool_calls ?? [];

function* orderRules(messages) {
  let open = [];
  for (const [index, message] of messages.entries()) {
    if (message.role === 'tool') {
      if (!open.includes(message.tool_call_id)) yield 'a tool message must answer a tool call';
      open = open.filter((id) => id !== message.tool_call_id);
      continue;
    }
    if (open.length > 0) yield `tool_call_ids did not have response messages: ${open}`;
    open = callsOf(message).map((call) => call.id);
    if (message.role === 'system' && index > 0) yield 'the system message must come first';
    if (message.role === messages[index - 1]?.role) yield 'conversation roles must alternate';
  }
  if (!/^(user|tool)$/.test(messages.at(-1)?.role) || open.length > 0) {
    yield 'the last message must be from the user or a tool';
  }
}

function* messageRules(message, body) {
  const parts = Array.isArray(message.content) ? message.content : [];
  const images = parts.filter((part) => part.type === 'image_url');
  if (isBlank(textIn(message.content)) && images.length + callsOf(message).length === 0) {
    yield `a ${message.role} message must have content`;
  }
  if (images.length > 0 && message.role !== 'user') yield 'only user messages may hold images';
  for (const image of images) yield* imageRules(base64Of(image.image_url.url));

  const idPattern = /stral/.test(body.model) ? /^[a-zA-Z0-9]{9}$/ : /^.{1,40}$/s;
  for (const call of callsOf(message)) {
    if (!idPattern.test(call.id)) yield `tool call id ${call.id} does not match ${idPattern}`;
    yield* argumentRules(call.function.arguments);
  }
  const needsReasoning = /^deepseek-/.test(body.model) && body.tools;
  if (needsReasoning && message.role === 'assistant' && message.reasoning_content === undefined) {
    yield 'The `reasoning_content` in the thinking mode must be passed back to the API.';
  }
  for (const { signature, text } of message.reasoning_details ?? []) {
    if (signature && isMisplaced(signature, body.model, text)) {
      yield 'Invalid `signature` in `thinking` block';
    }
  }
}

function streamOf(reasoningDeltas, reply, body) {
  const chunk = (delta, finish_reason = null) => ({
    id: `chat-${reply.number}`,
    model: body.model,
    choices: [{ index: 0, delta, finish_reason }],
  });
  const callDeltas = reply.calls.flatMap(({ id, name, json }, index) => [
    { index, id, type: 'function', function: { name, arguments: '' } },
    ...halves(json).map((part) => ({ index, function: { arguments: part } })),
  ]);
  const { input, output, cacheRead, cacheWrite, cost } = reply.usage;
  const usage = {
    prompt_tokens: input,
    completion_tokens: output,
    total_tokens: input + output,
    prompt_tokens_details: { cached_tokens: cacheRead, cache_write_tokens: cacheWrite },
    cost,
  };
  const stop = reply.calls.length > 0 ? 'tool_calls' : 'stop';
  return {
    content: [
      { role: 'assistant' },
      ...(reply.reasoning === undefined ? [] : reasoningDeltas(reply.reasoning, body)),
      ...halves(reply.text).map((content) => ({ content })),
      ...(reply.search?.sources ?? []).map((url_citation) => ({
        annotations: [{ type: 'url_citation', url_citation }],
      })),
      ...callDeltas.map((call) => ({ tool_calls: [call] })),
    ].map((delta) => chunk(delta)),
    ending: [
      chunk({}, { stop, refusal: 'content_filter' }[reply.finish] ?? reply.finish),
      ...(body.stream_options?.include_usage ? [{ choices: [], usage }] : []),
      'data: [DONE]\n\n',
    ],
  };
}

const plainReasoning = (text) => halves(text).map((part) => ({ reasoning_content: part }));

const signedReasoning = (text, body) =>
  [...halves(text).map((part) => ({ text: part })), { signature: sign(body.model, text) }].map(
    (detail) => ({
      reasoning_details: [{ type: 'reasoning.text', format: 'anthropic-claude-v1', ...detail }],
    }),
  );

export const chat = {
  path: /^\/v1\/chat\/completions$/,
  overflow: {
    type: 'exceed_context_size_error',
    message: 'the request exceeds the available context size',
  },
  ping: ': ping\n\n',
  frame: sse,
  errorBody: (error) => ({ error }),

  read: ({ messages, tools = [] }) => ({
    system: textIn(messages.find((message) => message.role === 'system')?.content),
    tools: tools.map((tool) => tool.function?.name ?? tool.type),
    toolResults: messages
      .filter((message) => message.role === 'tool')
      .map((message) => ({ id: message.tool_call_id, text: textIn(message.content) })),
  }),

  *violations(body) {
    yield* orderRules(body.messages);
    for (const message of body.messages) yield* messageRules(message, body);
    yield* uniqueIdRules(body.messages.flatMap(callsOf).map((call) => call.id));
    if (body.tools?.length === 0 || body.tools?.length > 128)
      yield 'tools must have 1 to 128 items';
    const specs = (body.tools ?? [])
      .filter((tool) => tool.function)
      .map((tool) => ({
        name: tool.function.name,
        schema: tool.function.parameters,
      }));
    yield* toolRules(specs, /^[\w-]{1,64}$/);
  },

  stream: (reply, body) => streamOf(plainReasoning, reply, body),
};

export const openrouter = {
  ...chat,
  path: /^\/api\/v1\/chat\/completions$/,
  overflow: { code: 400, message: "This endpoint's maximum context length is 8 tokens." },
  stream: (reply, body) => streamOf(signedReasoning, reply, body),
};
