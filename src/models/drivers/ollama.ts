// Ollama's native API: unlike its OpenAI-compatible one, it can set the window and refuse to trim.

import type { LanguageModelV3Message } from '@ai-sdk/provider';
import * as z from 'zod';
import { readLines } from '../../system/http-body.js';
import { newCallId } from '../call-ids.js';
import type { Driver, DriverCall, Endpoint, StreamPart } from '../driver.js';
import { USUAL_CALL_ID } from '../driver.js';
import { failureFrom } from '../failure.js';
import { tryParse } from '../json-text.js';
import { NO_SEARCH, wantsSearch } from '../web-search.js';
import { LINE_CHARACTERS, post } from './post.js';

const toolCall = z.object({
  id: z.string().nullish(),
  function: z.object({ name: z.string(), arguments: z.unknown().optional() }),
});

const chatLine = z.object({
  message: z
    .object({
      content: z.string().nullish(),
      thinking: z.string().nullish(),
      tool_calls: z.array(toolCall).nullish(),
    })
    .optional(),
  done: z.boolean(),
  done_reason: z.string().optional(),
  prompt_eval_count: z.number().optional(),
  eval_count: z.number().optional(),
});

export function createDriver(endpoint: Endpoint): Driver {
  return {
    dialect: { callId: USUAL_CALL_ID, joinsText: true, replays: () => true },
    async *stream(call) {
      if (wantsSearch(endpoint, call.tools)) yield NO_SEARCH;
      const { body } = await post(`${endpoint.baseUrl}/api/chat`, endpoint, {
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify(requestFor(endpoint.modelId, call)),
        signal: call.abortSignal,
      });
      for await (const text of readLines(body, LINE_CHARACTERS)) {
        if (text.trim() === '') continue;
        const line = chatLine.safeParse(tryParse(text));
        if (!line.success) throw failureFrom(text);
        yield* partsOf(line.data);
      }
    },
  };
}

function requestFor(model: string, { prompt, tools, effort, facts }: DriverCall): object {
  return {
    model,
    stream: true,
    // An overflow is then an error, and the thread is compacted.
    truncate: false,
    shift: false,
    options: { num_ctx: facts.window },
    // Only gpt-oss has effort levels.
    think:
      effort && (model.includes('gpt-oss') ? effort.replace('none', 'low') : effort !== 'none'),
    tools: tools?.map(({ name, description, inputSchema: parameters }) => ({
      type: 'function',
      function: { name, description, parameters },
    })),
    messages: prompt.flatMap(toMessages),
  };
}

function toMessages(message: LanguageModelV3Message): object[] {
  const { role } = message;
  if (role === 'system') return [{ role, content: message.content }];
  if (role === 'tool') {
    return message.content
      .filter((part) => part.type === 'tool-result')
      .map(({ toolCallId, toolName, output }) => ({
        role,
        content: 'value' in output ? output.value : '',
        tool_name: toolName,
        tool_call_id: toolCallId,
      }));
  }
  const parts = [...message.content];
  const joined = (type: 'text' | 'reasoning'): string =>
    parts.flatMap((part) => (part.type === type ? part.text : [])).join('\n\n');
  const images = parts.filter((part) => part.type === 'file').map((part) => part.data);
  const calls = parts
    .filter((part) => part.type === 'tool-call')
    .map((call) => ({
      id: call.toolCallId,
      function: { name: call.toolName, arguments: call.input },
    }));
  return [
    {
      role,
      content: joined('text'),
      thinking: joined('reasoning') || undefined,
      images: images.length > 0 ? images : undefined,
      tool_calls: calls.length > 0 ? calls : undefined,
    },
  ];
}

function* partsOf(line: z.infer<typeof chatLine>): Iterable<StreamPart> {
  const { thinking, content, tool_calls: calls } = line.message ?? {};
  if (thinking) yield { type: 'reasoning-delta', id: 'reasoning', delta: thinking };
  if (content) yield { type: 'text-delta', id: 'text', delta: content };
  for (const call of calls ?? []) {
    const id = call.id || newCallId();
    const toolName = call.function.name;
    const input = JSON.stringify(call.function.arguments ?? {});
    yield { type: 'tool-input-start', id, toolName };
    yield { type: 'tool-input-delta', id, delta: input };
    yield { type: 'tool-call', toolCallId: id, toolName, input };
  }
  if (!line.done) return;
  const { done_reason: raw, prompt_eval_count: read, eval_count: written } = line;
  yield {
    type: 'finish',
    finishReason: { unified: raw === 'length' ? 'length' : 'stop', raw },
    usage: {
      inputTokens: { total: read, noCache: read, cacheRead: 0, cacheWrite: 0 },
      outputTokens: { total: written, text: undefined, reasoning: undefined },
    },
  };
}
