import { ApiError } from '../../api/api-error.js';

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
  readonly #most: number;
  readonly #counts = new Map<string, number>();
  #minute = 0;

  constructor(most: number) {
    this.#most = most;
  }

  count(userId: string): void {
    const now = Date.now();
    const minute = Math.floor(now / 60_000);
    if (minute !== this.#minute) this.#counts.clear();
    this.#minute = minute;
    const count = (this.#counts.get(userId) ?? 0) + 1;
    this.#counts.set(userId, count);
    if (count <= this.#most) return;
    const seconds = Math.ceil(60 - ((now / 1_000) % 60));
    throw new ApiError(
      429,
      'limit',
      `You have made over ${this.#most} requests in a minute. Try again in ${seconds} s.`,
      seconds,
    );
  }
}
