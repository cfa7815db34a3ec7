import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import type { LanguageModelV3Usage } from '@ai-sdk/provider';
import { type Driver, type Endpoint, portableCallId } from '../driver.js';
import { nearestEffort } from '../facts.js';
import { parseModelName } from '../model-name.js';
import { NO_SEARCH, wantsSearch } from '../web-search.js';
import { sessionId, withCacheMarkers } from './caching.js';
import { keepReasoning, PACKAGE, withReasoningFields } from './chat-reasoning.js';
import { repairChatStream } from './chat-stream.js';
import { eventStreamFetch } from './event-stream.js';
import { CACHE_MARKERS, effortLevels, named, withOptionalFields } from './optional-fields.js';

const OPTIONAL = [
  CACHE_MARKERS,
  named('stream_options'),
  named('prompt_cache_key'),
  ...['max_tokens', 'max_completion_tokens'].map((name) => ({
    ...named(name),
    error: new RegExp(`(unsupported|unrecognized|unknown|extra).{0,60}${name}`, 'i'),
  })),
  ...['thinking_blocks', 'reasoning_details', 'reasoning_items', 'reasoning_content'].map((name) =>
    named(`messages.*.${name}`),
  ),
  ...effortLevels('reasoning_effort'),
];

type ChatMessage = { role: string; content: string | object[] };

export function createDriver(endpoint: Endpoint): Driver {
  const { modelId, like = modelId, baseUrl, key } = endpoint;
  const family = parseModelName(like)?.family;
  const needsReasoning = /deepseek/i.test(`${baseUrl} ${like}`);
  // Created once, because creating it compiles its schemas.
  const model = createOpenAICompatible({
    name: PACKAGE,
    baseURL: baseUrl,
    apiKey: key,
    includeUsage: true,
    fetch: withOptionalFields(eventStreamFetch(endpoint, repairChatStream), OPTIONAL),
    transformRequestBody: (body) =>
      family === 'claude' ? { ...body, messages: withCacheMarkers(body.messages, marked) } : body,
  })(modelId);

  return {
    dialect: { callId: portableCallId(like), joinsText: true, replays: () => true },
    async *stream({ prompt, tools, maxOutputTokens, effort, facts, cacheKey, abortSignal }) {
      if (wantsSearch(endpoint, tools)) yield NO_SEARCH;
      const levels = facts.efforts ?? ['none', 'low', 'medium', 'high'];
      const gptFields = family === 'gpt' && {
        max_completion_tokens: maxOutputTokens,
        prompt_cache_key: sessionId(cacheKey),
      };
      const fields = { reasoningEffort: nearestEffort(effort, levels), ...gptFields };
      const { stream } = await model.doStream({
        prompt: prompt.map((message) => withReasoningFields(message, needsReasoning)),
        tools,
        maxOutputTokens: gptFields ? undefined : maxOutputTokens,
        providerOptions: { [PACKAGE]: fields },
        includeRawChunks: true,
        abortSignal,
      });
      for await (const part of keepReasoning(stream)) {
        yield part.type === 'finish' ? { ...part, usage: withCacheWrites(part.usage) } : part;
      }
    },
  };
}

/** Gateways pass a marker on to Claude if it is on a part of the message's content. */
function marked(message: ChatMessage): ChatMessage {
  const { content } = message;
  const parts = typeof content === 'string' ? [{ type: 'text', text: content }] : content;
  const last = { ...parts.at(-1), cache_control: { type: 'ephemeral' } };
  return { ...message, content: parts.with(-1, last) };
}

/** Writing to the cache costs extra, and gateways report it under names of their own. */
function withCacheWrites(usage: LanguageModelV3Usage): LanguageModelV3Usage {
  const { cache_creation_input_tokens: written, prompt_tokens_details: details } = usage.raw ?? {};
  const cacheWrite = Number(written ?? Object(details).cache_write_tokens) || 0;
  return { ...usage, inputTokens: { ...usage.inputTokens, cacheWrite } };
}
