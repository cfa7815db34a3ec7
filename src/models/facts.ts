import type { WebSearch } from '../core/messages.js';
import { EFFORTS, type Effort } from '../core/model.js';
import type { Usage } from '../core/usage.js';

/** US dollars for a million tokens. */
type Rates = readonly [input: number, output: number, cacheRead: number, cacheWrite: number];

/** What the catalogue or the server says of a model. Whatever is unknown is absent. */
export interface ModelFacts {
  /** The catalogue's id for the model, such as `claude-opus-5-6`. */
  listedAs?: string;
  /** The catalogue lacks the model, and `listedAs` is its newest sibling. The price is an estimate. */
  isInherited?: boolean;
  window?: number;
  maxOutput?: number;
  vision?: boolean;
  /** The effort levels that the model accepts, lowest first. Empty for a model that does not reason. */
  efforts?: readonly Effort[];
  rates?: Rates;
  /** The rates for a whole request whose prompt has more tokens than `above`. */
  longPrompt?: { above: number; rates: Rates };
}

/** Some models, such as gpt-5.1, reason only when asked. So one that is known to reason is asked. */
export function effortFor(wanted: Effort | undefined, { efforts }: ModelFacts): Effort | undefined {
  return nearestEffort(wanted ?? (efforts && 'medium'), efforts);
}

/** The closest level that the model supports. A tie goes to the lower level. */
export function nearestEffort(
  wanted: Effort | undefined,
  levels: readonly Effort[] = EFFORTS,
): Effort | undefined {
  if (!wanted) return undefined;
  const distance = (level: Effort): number =>
    Math.abs(EFFORTS.indexOf(level) - EFFORTS.indexOf(wanted));
  return levels.toSorted((a, b) => distance(a) - distance(b))[0];
}

export function costOf(usage: Omit<Usage, 'cost'>, facts: ModelFacts): number | null {
  const { longPrompt } = facts;
  const rates = longPrompt && usage.inputTokens > longPrompt.above ? longPrompt.rates : facts.rates;
  if (!rates) return null;
  const [input, output, cacheRead, cacheWrite] = rates;
  const uncached = Math.max(0, usage.inputTokens - usage.cacheReadTokens - usage.cacheWriteTokens);
  const microdollars =
    uncached * input +
    usage.outputTokens * output +
    usage.cacheReadTokens * cacheRead +
    usage.cacheWriteTokens * cacheWrite;
  return microdollars / 1e6;
}

/** List prices in US dollars: Google charges for each query, Anthropic and OpenAI for each search. */
export function costOfSearch({ queries, error }: WebSearch, { listedAs }: ModelFacts): number {
  if (error || queries.length === 0) return 0;
  return listedAs?.startsWith('gemini') ? 0.014 * queries.length : 0.01;
}
