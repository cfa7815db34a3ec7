import { onAbort } from './abort.js';
import { isUnproven } from './checks.js';
import { codeOf, messageOf, TenonError } from './errors.js';
import { EventQueue } from './event-queue.js';
import type { Envelope, RunFinished, TenonEvent } from './events.js';
import { newId } from './ids.js';
import { Journal } from './journal.js';
import { createLogger } from './logging.js';
import { MemoryStore } from './memory-store.js';
import { executeRoot, type Outcome } from './root-run.js';
import type { Approver, Run } from './run.js';
import type { Store } from './store.js';

/** Settings for one run. All but `threadId` and `signal` can also be given to `Agent.create`. */
export interface RunOptions {
  /** Continues this thread, or starts it. Without one, every run starts afresh. */
  threadId?: string;
  signal?: AbortSignal;
  /** Where threads are kept. By default, in memory. */
  store?: Store;
  /** US dollars. No request starts once the run has spent this much. */
  maxCost?: number;
  /** Answers requests for approval. Without it they are denied. */
  onApproval?: Approver;
  /** Logs each step, each call and a preview of its result to the console's error stream. */
  enableLogging?: boolean;
}

export type RunDefaults = Omit<RunOptions, 'threadId' | 'signal'>;

/** What `process` throws when a run ends without an answer to rely on. `code` says why. */
export class RunError extends TenonError {
  override name = 'RunError';
  /** The run's last event, with what the model had said and what it cost. */
  readonly partial: RunFinished & Envelope;

  constructor(partial: RunFinished & Envelope, cause: unknown) {
    super(codeOf(cause), messageOf(cause), { cause });
    this.partial = partial;
  }
}

/** Anything that turns an input into an output as a run of a thread. */
export abstract class Processable<In, Out> {
  readonly name: string;
  readonly #defaults: RunDefaults;
  readonly #memory = new MemoryStore();

  constructor(name: string, defaults: RunDefaults = {}) {
    this.name = name;
    this.#defaults = defaults;
  }

  /** Does the work as part of a run that has already started. */
  abstract execute(input: In, run: Run): Promise<Out>;

  /** Runs to the end and gives the answer. Throws a `RunError` without one, or if checks fail. */
  async process(input: In, options?: RunOptions): Promise<Out> {
    const events = this.stream(input, options);
    let next = await events.next();
    while (!next.done) next = await events.next();
    const outcome = next.value;
    if (!outcome.ok) throw new RunError(outcome.finished, outcome.error);
    if (!isUnproven(outcome.finished.checks)) return outcome.output;
    const problem = new TenonError('checks', "The project's checks did not pass.");
    throw new RunError(outcome.finished, problem);
  }

  /** Runs, giving each event. The last is `run.finished`. Leaving the loop early stops the run. */
  async *stream(input: In, options: RunOptions = {}): AsyncGenerator<TenonEvent, Outcome<Out>> {
    const { store, maxCost, onApproval, enableLogging } = this.#settle(options);
    const thread = await store.createThread({ id: options.threadId ?? newId(), title: this.name });
    const queue = new EventQueue();
    const log = enableLogging ? createLogger(this.name) : undefined;
    const runId = newId();
    const journal = await Journal.open(store, thread.id, (event) => {
      if (event.runId !== runId) return;
      log?.(event);
      queue.push(event);
    });
    const controller = new AbortController();
    const stopListening = onAbort(options.signal, () => controller.abort());
    const outcome = executeRoot(journal, {
      runId,
      start: { agent: this.name },
      maxCost,
      approver: onApproval,
      signal: controller.signal,
      execute: (run) => this.execute(input, run),
    }).finally(() => journal.close().then(() => queue.close()));
    try {
      yield* queue;
      return await outcome;
    } finally {
      stopListening();
      controller.abort();
      await outcome;
    }
  }

  #settle(options: RunOptions): RunDefaults & { store: Store } {
    const defaults = this.#defaults;
    const maxCost = options.maxCost ?? defaults.maxCost;
    if (maxCost !== undefined && !(maxCost >= 0)) {
      throw new TenonError('usage', `maxCost must be a number of dollars, not ${maxCost}.`);
    }
    // Nobody can come back to a thread without an id, so it is not kept.
    const memory = options.threadId === undefined ? new MemoryStore() : this.#memory;
    return {
      store: options.store ?? defaults.store ?? memory,
      maxCost,
      onApproval: options.onApproval ?? defaults.onApproval,
      enableLogging: options.enableLogging ?? defaults.enableLogging,
    };
  }
}
