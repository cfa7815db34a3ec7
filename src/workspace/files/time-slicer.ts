import { setImmediate as nextTurn } from 'node:timers/promises';

const SLICE_MS = 10;

/**
 * Keeps a long loop of synchronous file calls from blocking the event loop. Those calls are faster
 * than asynchronous ones. Use it as `if (slicer.isDue) await slicer.pause()`.
 */
export class TimeSlicer {
  #sliceEnd = performance.now() + SLICE_MS;

  constructor(private readonly signal?: AbortSignal) {}

  get isDue(): boolean {
    return performance.now() > this.#sliceEnd;
  }

  /** Yields to the event loop. Rejects if the signal has aborted. */
  async pause(): Promise<void> {
    await nextTurn();
    this.signal?.throwIfAborted();
    this.#sliceEnd = performance.now() + SLICE_MS;
  }
}
