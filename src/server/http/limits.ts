import { ApiError } from '../../api/api-error.js';

/** How often an event stream sends a comment, so that proxies and clients keep it open. */
export const HEARTBEAT_MS = 15_000;

export const LIMITS = {
  bodyBytes: 1_000_000,
  /** For a message, or a client's result. */
  largeBodyBytes: 64_000_000,
  nesting: 200,
  /** How many values a body of JSON may have. */
  values: 100_000,
  /** For each user. */
  requestsPerMinute: 3_000,
  /** For each user, on the two routes that a hybrid thread's tools use. */
  relayedPerMinute: 60_000,
  /** For each user. */
  streams: 1_000,
};

/** Counts requests by the minute. */
export class RateLimit {
  readonly #limit: number;
  readonly #counts = new Map<string, number>();
  #minute = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  count(userId: string): void {
    const now = Date.now();
    const minute = Math.floor(now / 60_000);
    if (minute !== this.#minute) this.#counts.clear();
    this.#minute = minute;
    const count = (this.#counts.get(userId) ?? 0) + 1;
    this.#counts.set(userId, count);
    if (count <= this.#limit) return;
    const seconds = Math.ceil(60 - ((now / 1_000) % 60));
    throw new ApiError(
      429,
      'limit',
      `You have made over ${this.#limit} requests in a minute. Try again in ${seconds} s.`,
      seconds,
    );
  }
}
