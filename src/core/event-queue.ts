import type { TenonEvent } from './events.js';

/** Past this many waiting events, deltas are merged instead of queued. */
const BACKLOG = 256;
const MAX_MERGED_OUTPUT = 64_000;

/** Hands events from a run to a reader that may be slower. The run never waits for the reader. */
export class EventQueue implements AsyncIterable<TenonEvent> {
  #events: TenonEvent[] = [];
  #end: { error?: unknown } | undefined;
  #wake: (() => void) | undefined;

  push(event: TenonEvent): void {
    const last = this.#events.length >= BACKLOG ? this.#events.at(-1) : undefined;
    const merged = last && merge(last, event);
    if (merged) this.#events[this.#events.length - 1] = merged;
    else this.#events.push(event);
    this.#wake?.();
  }

  /** The reader gets what is waiting, and then the error if there is one. */
  close(error?: unknown): void {
    this.#end ??= { error };
    this.#wake?.();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<TenonEvent, void> {
    while (this.#events.length > 0 || !this.#end) {
      if (this.#events.length === 0) {
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
        });
      }
      yield* this.#events.splice(0);
    }
    if (this.#end.error !== undefined) throw this.#end.error;
  }
}

function merge(a: TenonEvent, b: TenonEvent): TenonEvent | undefined {
  if (a.path !== b.path) return undefined;
  if (a.type === 'output.delta' && b.type === a.type && a.callId === b.callId) {
    return { ...a, text: (a.text + b.text).slice(-MAX_MERGED_OUTPUT) };
  }
  if ((a.type === 'text.delta' || a.type === 'reasoning.delta') && b.type === a.type) {
    return { ...a, text: a.text + b.text };
  }
  return undefined;
}
