import type { GenerateOptions } from '../../core/model.js';

const INTERVAL_MS = 200;

/** Cancellation and progress reports for installing, downloading and loading a model. */
export interface Progress {
  signal: AbortSignal;
  /** Reports that change only `bytes` are throttled. */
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
