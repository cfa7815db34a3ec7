import { createAnthropic } from '@ai-sdk/anthropic';
import type { JSONObject } from '@ai-sdk/provider';
import type { Effort } from '../../core/model.js';
import { type Driver, type Endpoint, stateOf, USUAL_CALL_ID } from '../driver.js';
import { parseModelName } from '../model-name.js';
import { searchTool, wantsSearch } from '../web-search.js';
import { withCacheMarkers } from './caching.js';
import { eventStreamFetch } from './event-stream.js';
import {
  CACHE_MARKERS,
  effortLevels,
  named,
  WEB_SEARCH,
  withOptionalFields,
} from './optional-fields.js';

const CACHED = { anthropic: { cacheControl: { type: 'ephemeral' } } };
const SEARCH = searchTool('anthropic.web_search_20250305');
const MIN_BUDGET = 1024;
const BUDGETS: Record<Effort, number> = {
  none: 0,
  low: 2048,
  medium: 8192,
  high: 16_384,
  xhigh: 24_576,
  max: 32_000,
};

const OPTIONAL = [
  CACHE_MARKERS,
  WEB_SEARCH,
  // Bedrock gets a beta in place of this field, and refuses it for some models.
  { ...named('tools.*.eager_input_streaming'), error: /eager_input_streaming|invalid beta flag/i },
  named('thinking.display'),
  ...effortLevels('output_config', /output_config|effort/i),
  { name: 'the settings for thinking', error: /thinking|reasoning/i, paths: ['thinking'] },
];

export function createDriver(endpoint: Endpoint): Driver {
  const { modelId, like = modelId, baseUrl, key } = endpoint;
  const fetch = withOptionalFields(eventStreamFetch(endpoint), OPTIONAL);
  const model = createAnthropic({
    baseURL: baseUrl,
    apiKey: key,
    fetch: (url, init) => fetch(url, { ...init, headers: withoutBetas(init?.headers) }),
  })(like);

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
      const name = parseModelName(facts.listedAs ?? like);
      // Claude 4.5 and older take a token budget instead, as do other models behind the same API.
      const isAdaptive = name?.family === 'claude' && name.version > 405;
      // The limit is a required field, so an unknown model needs a guess.
      const limit = maxOutputTokens ?? Math.min(32_000, Math.ceil(facts.window / 4));
      const budget = isAdaptive ? 0 : budgetFor(effort, limit);
      const anthropic = isAdaptive
        ? adaptiveThinking(effort, facts.efforts !== undefined)
        : { thinking: budget > 0 ? { type: 'enabled', budgetTokens: budget } : undefined };
      const search = wantsSearch(endpoint, tools) ? [SEARCH] : [];
      const { stream } = await model.doStream({
        prompt: withCacheMarkers(prompt, (message) => ({ ...message, providerOptions: CACHED })),
        tools: [...(tools ?? []), ...search],
        // The provider's package adds the budget back.
        maxOutputTokens: limit - budget,
        providerOptions: { anthropic },
        abortSignal,
      });
      yield* stream;
    },
  };
}

/** The package asks for betas that these requests do not use, and gateways refuse those they lack. */
function withoutBetas(headers: RequestInit['headers']): Record<string, string> {
  const { 'anthropic-beta': _unused, ...others } = headers as Record<string, string>;
  return others;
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
