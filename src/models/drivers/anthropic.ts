import { createAnthropic } from '@ai-sdk/anthropic';
import type { JSONObject, LanguageModelV3Message } from '@ai-sdk/provider';
import type { Effort } from '../../core/model.js';
import { authHeaders } from '../auth-headers.js';
import { type Driver, type Endpoint, stateOf, USUAL_CALL_ID } from '../driver.js';
import { eventStreamFetch } from './event-stream.js';

const CACHED = { anthropic: { cacheControl: { type: 'ephemeral' } } };
const MIN_BUDGET = 1024;
const BUDGETS: Record<Effort, number> = {
  none: 0,
  low: 2048,
  medium: 8192,
  high: 16_384,
  xhigh: 24_576,
  max: 32_000,
};

export function createDriver(endpoint: Endpoint): Driver {
  const { modelId, baseUrl, key, env } = endpoint;
  const model = createAnthropic({
    baseURL: baseUrl,
    ...(env.ANTHROPIC_API_KEY ? { apiKey: key } : { authToken: key }),
    headers: authHeaders('anthropic', endpoint),
    fetch: eventStreamFetch(endpoint),
  })(modelId);

  return {
    dialect: {
      callId: USUAL_CALL_ID,
      imagesInResults: true,
      replays: (part) =>
        Boolean(
          stateOf(part, 'anthropic', 'signature') ?? stateOf(part, 'anthropic', 'redactedData'),
        ),
    },
    async *stream({ prompt, tools, effort, facts, abortSignal, maxOutputTokens }) {
      // The limit is a required field, so an unknown model needs a guess.
      const limit = maxOutputTokens ?? Math.min(32_000, Math.ceil(facts.window / 4));
      const isAdaptive = thinksAdaptively(modelId);
      const budget = isAdaptive ? 0 : budgetFor(effort, limit);
      const anthropic = isAdaptive
        ? adaptiveThinking(effort, facts.efforts !== undefined)
        : { thinking: budget > 0 ? { type: 'enabled', budgetTokens: budget } : undefined };
      const { stream } = await model.doStream({
        prompt: withCacheMarkers(prompt),
        tools,
        // The provider's package adds the budget back.
        maxOutputTokens: limit - budget,
        providerOptions: { anthropic },
        abortSignal,
      });
      yield* stream;
    },
  };
}

/**
 * Claude 4.5 and older take a token budget instead of adaptive thinking, as do other models behind
 * the same API.
 */
function thinksAdaptively(modelId: string): boolean {
  const [, major, minor = 0] = /claude-[a-z]+-(\d+)(?:[-.](\d)\b)?/.exec(modelId) ?? [];
  return Number(`${major}.${minor}`) > 4.5;
}

function adaptiveThinking(effort: Effort | undefined, isListed: boolean): JSONObject {
  if (effort === 'none' && isListed) return { thinking: { type: 'disabled' } };
  // A model too new for the catalogue may well refuse to stop thinking.
  const level = effort === 'none' ? 'low' : effort;
  return { thinking: { type: 'adaptive', display: 'summarized' }, effort: level };
}

/** At least half of the output limit is left for the answer. */
function budgetFor(effort: Effort | undefined, limit: number): number {
  const budget = Math.min(BUDGETS[effort ?? 'none'], Math.floor(limit / 2));
  return budget < MIN_BUDGET ? 0 : budget;
}

/**
 * Marks the system prompt, which other threads share; the end of this request; and the end of the
 * one before, since a marker looks back only 20 blocks and a round of calls may have more.
 */
function withCacheMarkers(prompt: LanguageModelV3Message[]): LanguageModelV3Message[] {
  const previousEnd = prompt.findLastIndex(({ role }) => role === 'assistant') - 1;
  return prompt.map((message, index) =>
    message.role === 'system' || index === previousEnd || index === prompt.length - 1
      ? { ...message, providerOptions: CACHED }
      : message,
  );
}
