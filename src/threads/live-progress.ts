import type { TenonEvent } from '../core/events.js';
import type { OrderedEvent } from './watch-thread.js';

const MAX_OUTPUT = 16_000;

type Restated = Extract<TenonEvent, { type: 'progress.restated' }>;
type Retrying = Extract<TenonEvent, { type: 'model.retrying' }>;

/** What a run has streamed and not yet stored, by path. */
export class LiveProgress {
  readonly #paths = new Map<string, Restated>();
  #lastSeq = 0;
  /** The wait for a retry, while it is the run's latest news. */
  #wait?: { event: Retrying; since: number };

  /** Returns the event, with `afterSeq` added if it is not stored. */
  apply(event: TenonEvent): OrderedEvent {
    this.#lastSeq = event.seq ?? this.#lastSeq;
    this.#wait = event.type === 'model.retrying' ? { event, since: Date.now() } : undefined;
    switch (event.type) {
      case 'text.delta':
        this.#at(event).text += event.text;
        break;
      case 'reasoning.delta':
        this.#at(event).reasoning += event.text;
        break;
      case 'output.delta': {
        const { outputs } = this.#at(event);
        outputs[event.callId] = ((outputs[event.callId] ?? '') + event.text).slice(-MAX_OUTPUT);
        break;
      }
      case 'reply.finished':
      case 'model.retrying':
        Object.assign(this.#at(event), { text: '', reasoning: '' });
        break;
      case 'tool.finished':
      case 'check.finished':
      case 'setup.finished':
        delete this.#at(event).outputs[event.callId];
        break;
      case 'step.finished':
        this.#paths.delete(event.path);
        break;
      case 'run.paused':
      case 'run.finished':
        this.#paths.clear();
    }
    return event.seq === undefined ? { ...event, afterSeq: this.#lastSeq } : event;
  }

  /** Events with everything streamed so far, for a watcher that connects in the middle of a reply. */
  restate(): OrderedEvent[] {
    const progress = [...this.#paths.values()]
      .filter(
        ({ text, reasoning, outputs }) => text || reasoning || Object.keys(outputs).length > 0,
      )
      .map((it) => ({ ...it, outputs: { ...it.outputs }, afterSeq: this.#lastSeq }));
    return [...progress, ...this.#restOfWait()];
  }

  #restOfWait(): OrderedEvent[] {
    if (!this.#wait) return [];
    const { event, since } = this.#wait;
    const passed = Math.min(Date.now() - since, event.delayMs);
    const waitLeftMs = event.waitLeftMs && event.waitLeftMs - passed;
    return [{ ...event, delayMs: event.delayMs - passed, waitLeftMs, afterSeq: this.#lastSeq }];
  }

  #at({ threadId, runId, path }: TenonEvent): Restated {
    const known = this.#paths.get(path) ?? {
      type: 'progress.restated',
      threadId,
      runId,
      path,
      text: '',
      reasoning: '',
      outputs: Object.create(null),
    };
    this.#paths.set(path, known);
    return known;
  }
}
