import type { LanguageModelV3Message } from '@ai-sdk/provider';
import { createOpenRouter } from '@openrouter/ai-sdk-provider';
import { isObject } from '../../core/json.js';
import { type Driver, type Endpoint, portableCallId, type StreamPart, stateOf } from '../driver.js';
import { repairChatStream } from './chat-stream.js';
import { eventStreamFetch } from './event-stream.js';

const CACHED = { cacheControl: { type: 'ephemeral' } };
const REASONING = 'reasoning';

export function createDriver(endpoint: Endpoint): Driver {
  const { modelId, baseUrl, key } = endpoint;
  const model = createOpenRouter({
    baseURL: baseUrl,
    apiKey: key,
    compatibility: 'strict',
    fetch: eventStreamFetch(endpoint, repairChatStream),
  }).chat(modelId, { usage: { include: true } });
  // Other models cache without being asked.
  const isClaude = modelId.includes('anthropic/');

  return {
    dialect: {
      callId: portableCallId(modelId),
      joinsText: true,
      replays: (part) => Boolean(stateOf(part, 'openrouter', 'reasoning_details')),
    },
    async *stream({ prompt, tools, maxOutputTokens, effort, abortSignal }) {
      const reasoning = effort && { effort: effort === 'max' ? 'xhigh' : effort };
      const { stream } = await model.doStream({
        prompt: isClaude ? prompt.map(withCachedSystem) : prompt,
        tools,
        maxOutputTokens,
        // At the top level, the marker stands for the request's last block.
        providerOptions: { openrouter: { reasoning, ...(isClaude && CACHED) } },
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
