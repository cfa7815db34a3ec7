import { setImmediate as nextTurn } from 'node:timers/promises';

const SLICE_MS = 10;

/** Cuts a long run of synchronous file calls, which are the quickest, into short slices. */
export class TimeSlicer {
  #sliceEnd = performance.now() + SLICE_MS;

  constructor(private readonly signal?: AbortSignal) {}

  get isDue(): boolean {
    return performance.now() > this.#sliceEnd;
  }

  /** Lets other work run. Rejects once the signal has aborted. */
  async pause(): Promise<void> {
    await nextTurn();
    this.signal?.throwIfAborted();
    this.#sliceEnd = performance.now() + SLICE_MS;
  }
}
