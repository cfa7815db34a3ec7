import { visibleText } from './visible-text.js';

const INTERVAL_MS = 50;
const MAX_BATCH = 8_000;

/** Passes output on for display in timed batches. An oversized batch keeps only its end. */
export class LiveOutput {
  #pending = '';
  #skipped = false;
  #timer?: NodeJS.Timeout;
  #show?: (text: string) => void;

  constructor(show: (text: string) => void) {
    this.#show = show;
  }

  add(text: string): void {
    if (!this.#show) return;
    this.#skipped ||= this.#pending.length + text.length > MAX_BATCH;
    this.#pending = (this.#pending + text.slice(-MAX_BATCH)).slice(-MAX_BATCH);
    this.#timer ??= setTimeout(() => this.#flush(), INTERVAL_MS);
  }

  /** Shows what is pending, and nothing after it. */
  close(): void {
    this.#flush();
    this.#show = undefined;
  }

  #flush(): void {
    const text = (this.#skipped ? '\n…\n' : '') + visibleText(this.#pending);
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#pending = '';
    this.#skipped = false;
    if (text) this.#show?.(text);
  }
}
