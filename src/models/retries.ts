import type { Failure, FailureKind } from './failure.js';
import type { Limits } from './limits.js';

/** How often a request is repeated when nothing suggests that waiting longer would help. */
const RETRIES: Partial<Record<FailureKind, number>> = { transient: 6, unreachable: 2, stalled: 2 };
const LONGEST_DELAY_MS = 30_000;
const SLOW_ATTEMPT_MS = 5_000;

/** Decides whether one request is sent again after a failure, and when. */
export class Retries {
  readonly #limits: Limits;
  readonly #counts = new Map<FailureKind, number>();
  #retries = 0;
  #waitedMs = 0;

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  /** How much longer the request may wait, over all its retries. */
  get remainingMs(): number {
    return Math.max(0, this.#limits.longestWaitMs - this.#waitedMs);
  }

  /** A gateway may take minutes to answer 504, and bill each try, so slow attempts use up time too. */
  countAttempt(ms: number): void {
    if (ms >= SLOW_ATTEMPT_MS) this.#waitedMs += ms;
  }

  /** An outage is retried until the time is up, however often that is. Undefined means giving up. */
  delayAfter({ kind, hints }: Failure, isOutage: boolean): number | undefined {
    const count = this.#counts.get(kind) ?? 0;
    if (!isOutage && count >= (RETRIES[kind] ?? 0)) return undefined;
    const { waitMs = 0 } = hints;
    if (this.remainingMs === 0 || waitMs > this.remainingMs) return undefined;
    if (!isOutage) this.#counts.set(kind, count + 1);

    const backoff = Math.min(this.#limits.retryDelayMs * 2 ** this.#retries++, LONGEST_DELAY_MS);
    // The jitter keeps agents that failed together from coming back together.
    const delayMs = Math.max(waitMs, Math.ceil(backoff * (1 - Math.random() / 4)), 1);
    this.#waitedMs += delayMs;
    return delayMs;
  }
}
