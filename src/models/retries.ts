import type { Failure, FailureKind } from './failure.js';
import type { Limits } from './limits.js';

/** How often a request is repeated unchanged. A server that is down or stuck seldom recovers. */
const RETRIES: Partial<Record<FailureKind, number>> = { transient: 6, unreachable: 2, stalled: 2 };

/** The wait before trying again, given a request's failures so far. Undefined means giving up. */
export function retryDelay(failures: readonly Failure[], limits: Limits): number | undefined {
  const last = failures.at(-1);
  const count = failures.filter(({ kind }) => kind === last?.kind).length;
  if (!last || count > (RETRIES[last.kind] ?? 0)) return undefined;
  const { waitMs } = last.hints;
  if (waitMs !== undefined) return waitMs > limits.longestWaitMs ? undefined : waitMs;
  // The jitter keeps agents that failed together from coming back together.
  return Math.round(limits.retryDelayMs * 2 ** (count - 1) * (1 - Math.random() / 4));
}
