import type { LanguageModelV3Message } from '@ai-sdk/provider';
import { createOpenRouter } from '@openrouter/ai-sdk-provider';
import { isObject } from '../../core/json.js';
import { type Driver, type Endpoint, portableCallId, type StreamPart, stateOf } from '../driver.js';
import { parseModelName } from '../model-name.js';
import { searchTool, wantsSearch } from '../web-search.js';
import { sessionId } from './caching.js';
import { repairChatStream } from './chat-stream.js';
import { eventStreamFetch } from './event-stream.js';
import {
  CACHE_MARKERS,
  effortLevels,
  named,
  WEB_SEARCH,
  withOptionalFields,
} from './optional-fields.js';

const CACHED = { cacheControl: { type: 'ephemeral' } };
/** Otherwise Claude is silent until a call's argument is whole. */
const EAGER = { openrouter: { eager_input_streaming: true } };
const REASONING = 'reasoning';

const OPTIONAL = [
  CACHE_MARKERS,
  WEB_SEARCH,
  named('session_id'),
  named('tools.*.eager_input_streaming'),
  ...effortLevels('reasoning'),
];

export function createDriver(endpoint: Endpoint): Driver {
  const { modelId, like = modelId, baseUrl, key } = endpoint;
  const model = createOpenRouter({
    baseURL: baseUrl,
    apiKey: key,
    compatibility: 'strict',
    fetch: withOptionalFields(eventStreamFetch(endpoint, repairChatStream), OPTIONAL),
  }).chat(modelId, { usage: { include: true } });
  // Other models cache without being asked.
  const isClaude = parseModelName(like)?.family === 'claude';

  return {
    dialect: {
      callId: portableCallId(like),
      joinsText: true,
      replays: (part) => Boolean(stateOf(part, 'openrouter', 'reasoning_details')),
    },
    async *stream({ prompt, tools, maxOutputTokens, effort, cacheKey, abortSignal }) {
      const own = (tools ?? []).map((it) => (isClaude ? { ...it, providerOptions: EAGER } : it));
      // OpenRouter sends a session's requests to one provider, whose cache then has the prompt.
      const fields = { reasoning: effort && { effort }, session_id: sessionId(cacheKey) };
      const { stream } = await model.doStream({
        prompt: isClaude ? prompt.map(withCachedSystem) : prompt,
        tools: wantsSearch(endpoint, tools) ? [...own, searchTool('openrouter.web_search')] : own,
        maxOutputTokens,
        // At the top level, the marker stands for the request's last block.
        providerOptions: { openrouter: { ...fields, ...(isClaude && CACHED) } },
        abortSignal,
      });
      yield* withDetailsOnReasoning(stream);
    },
  };
}

function withCachedSystem(message: LanguageModelV3Message): LanguageModelV3Message {
  const providerOptions = { openrouter: CACHED };
  return message.role === 'system' ? { ...message, providerOptions } : message;
}

/**
 * The provider's package copies `reasoning_details` onto several parts, or onto none when they are
 * all encrypted. They are complete only at the finish, and are kept once, on the reasoning.
 */
async function* withDetailsOnReasoning(
  parts: AsyncIterable<StreamPart>,
): AsyncIterable<StreamPart> {
  for await (const part of parts) {
    if (part.type === 'reasoning-delta') yield { ...part, id: REASONING };
    else if (part.type === 'tool-call') yield { ...part, providerMetadata: undefined };
    else if (part.type === 'finish') {
      const all = part.providerMetadata?.openrouter?.reasoning_details;
      const details = Array.isArray(all) ? all.filter((detail) => !lacksSignature(detail)) : [];
      if (details.length > 0) {
        const providerMetadata = { openrouter: { reasoning_details: details } };
        yield { type: 'reasoning-end', id: REASONING, providerMetadata };
      }
      yield part;
    } else if (part.type !== 'reasoning-start' && part.type !== 'reasoning-end') yield part;
  }
}

function lacksSignature(detail: unknown): boolean {
  if (!isObject(detail) || detail.type !== 'reasoning.text' || detail.signature) return false;
  return /^(anthropic|google)/.test(String(detail.format ?? 'anthropic'));
}
