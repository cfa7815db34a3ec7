import { messageOf } from '../../core/errors.js';
import type { Run } from '../../core/run.js';

/** A promise that records whether it was awaited. */
class TrackedPromise<T> extends Promise<T> {
  isAwaited = false;

  static override readonly [Symbol.species] = Promise;

  // biome-ignore lint/suspicious/noThenProperty: it is a promise
  override then<A = T, B = never>(
    onValue?: ((value: T) => A | PromiseLike<A>) | null,
    onError?: ((error: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    this.isAwaited = true;
    return super.then(onValue, onError);
  }
}

/**
 * Tracks the promises of `host` calls. User code may leave a call unawaited, such as a final status
 * message. That call must still finish, and its failure must not be an unhandled rejection.
 */
export class PendingCalls {
  readonly #running = new Set<Promise<unknown>>();
  readonly #failed: { call: TrackedPromise<unknown>; error: unknown }[] = [];

  /** Replaces each method of `api` with one whose promises are tracked. */
  track<Api extends object>(api: Api): Api {
    for (const [name, method] of Object.entries(api)) {
      if (typeof method !== 'function') continue;
      Object.assign(api, { [name]: (...args: unknown[]) => this.#watch(method(...args)) });
    }
    return api;
  }

  /** Waits for all calls, and warns about each failed call that was never awaited. */
  async settle(run: Run): Promise<void> {
    while (this.#running.size > 0) await Promise.all(this.#running);
    for (const { call, error } of this.#failed) {
      if (!call.isAwaited) run.warn(`A host call that was not awaited failed: ${messageOf(error)}`);
    }
  }

  #watch(result: unknown): unknown {
    if (!(result instanceof Promise)) return result;
    const call = new TrackedPromise((resolve, reject) => result.then(resolve, reject));
    const ended: Promise<unknown> = call
      .catch((error) => this.#failed.push({ call, error }))
      .finally(() => this.#running.delete(ended));
    call.isAwaited = false;
    this.#running.add(ended);
    return call;
  }
}
