import { halves, imageRules, isObject } from './rules.js';

const DEFAULT_WINDOW = 4096;

export const ollama = {
  path: /^\/api\/chat$/,
  contentType: 'application/x-ndjson',
  overflow: { message: 'the input length exceeds the context length' },
  ping: '\n',
  frame: (data) => `${JSON.stringify(data)}\n`,
  errorBody: (error) => ({ error: error.message }),

  read: ({ messages, tools = [] }) => ({
    system: messages.find((message) => message.role === 'system')?.content ?? '',
    tools: tools.map((tool) => tool.function.name),
    toolResults: messages
      .filter((message) => message.role === 'tool')
      .map((message) => ({ id: message.tool_call_id, text: message.content })),
  }),

  *violations({ messages, think }) {
    if (!/^(user|tool)$/.test(messages.at(-1)?.role)) yield 'the last message would be continued';
    if (![undefined, true, false, 'low', 'medium', 'high'].includes(think)) {
      yield `invalid think value: ${think}`;
    }
    for (const message of messages) {
      if (typeof message.content !== 'string') yield 'content must be a string';
      for (const image of message.images ?? []) yield* imageRules(image);
      for (const call of message.tool_calls ?? []) {
        if (!isObject(call.function.arguments)) yield 'arguments must be an object';
      }
    }
  },

  stream(reply, body) {
    const line = (message) => ({
      model: body.model,
      message: { role: 'assistant', content: '', ...message },
      done: false,
    });
    const calls = reply.calls.map(({ id, name, json }) => ({
      id,
      function: { name, arguments: JSON.parse(json || '{}') },
    }));
    // Like the real server, it trims the prompt to its window without a word unless told not to.
    const window = body.truncate === false ? Infinity : (body.options?.num_ctx ?? DEFAULT_WINDOW);
    return {
      content: [
        ...halves(reply.reasoning).map((thinking) => line({ thinking })),
        ...halves(reply.text).map((content) => line({ content })),
        ...calls.map((call) => line({ tool_calls: [call] })),
      ],
      ending: [
        {
          ...line({}),
          done: true,
          done_reason: reply.finish,
          prompt_eval_count: Math.min(reply.usage.input, window),
          eval_count: reply.usage.output,
        },
      ],
    };
  },
};
