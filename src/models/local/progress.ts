import type { GenerateOptions } from '../../core/model.js';

const INTERVAL_MS = 200;

/** What each slow step of preparing a model is given. */
export interface Progress {
  signal: AbortSignal;
  /** A report that only moves `bytes` on is dropped if it comes too soon after the last. */
  report(text: string, bytes?: { done: number; total: number }): void;
}

export function progressTo({ signal, onEvent }: GenerateOptions): Progress {
  let last = { text: '', time: 0 };
  return {
    signal,
    report(text, bytes) {
      const isDue = bytes && (bytes.done === bytes.total || Date.now() - last.time >= INTERVAL_MS);
      if (signal.aborted || (text === last.text && !isDue)) return;
      last = { text, time: Date.now() };
      onEvent({ type: 'model.preparing', text, ...(bytes && { bytes }) });
    },
  };
}
