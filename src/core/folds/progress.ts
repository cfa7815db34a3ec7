import type { StepFinished, StepStarted, StoredEvent } from '../events.js';
import type { InboxItem } from '../store.js';

export interface StepRecord {
  path: string;
  started: StepStarted & { seq: number };
  finished?: StepFinished;
}

/** How far a task has come. It outlasts a run that is resumed, and ends with one that is not. */
export class Progress {
  readonly steps = new Map<string, StepRecord>();
  /** The paths whose conversation holds the input that they were given. */
  readonly informed = new Set<string>();
  /** For each path, what its code has taken from the inbox. */
  readonly received = new Map<string, InboxItem[]>();

  apply(event: StoredEvent): void {
    const { path } = event;
    switch (event.type) {
      case 'step.started':
        this.steps.set(path, { path, started: event });
        break;
      case 'step.finished':
        Object.assign(this.steps.get(path) ?? {}, { finished: event });
        break;
      case 'message.received':
        if (event.messageId === undefined) this.informed.add(path);
        break;
      case 'event.received':
        this.received.set(path, [...(this.received.get(path) ?? []), event.item]);
    }
  }
}
