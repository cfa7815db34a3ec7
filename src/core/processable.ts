import { onAbort } from './abort.js';
import { checksError, isUnproven } from './checks.js';
import { codeOf, messageOf, TenonError } from './errors.js';
import { EventQueue } from './event-queue.js';
import type { Envelope, RunFinished, RunStarted, TenonEvent } from './events.js';
import type { ThreadState } from './folds/thread-state.js';
import { newId } from './ids.js';
import { joinRun } from './joined-run.js';
import { Journal } from './journal.js';
import { createLogger } from './logging.js';
import { MemoryStore } from './memory-store.js';
import type { Outcome } from './outcome.js';
import { executeRoot } from './root-run.js';
import type { Run } from './run.js';
import { activeRun } from './run.js';
import type { Approver } from './scope.js';
import { isStepError, unstorable } from './steps.js';
import type { Store } from './store.js';
import { isSameValue, restoreValue, type StoredValue, storeValue } from './stored-value.js';

/** Settings for one run. All but `threadId` and `signal` can also be given to `Agent.create`. */
export interface RunOptions {
  /** Continues this thread, or starts it. Without one, every run starts afresh. */
  threadId?: string;
  signal?: AbortSignal;
  /** Where threads are kept. By default, in memory. */
  store?: Store;
  /** US dollars. No request starts once the run has spent this much. */
  maxCost?: number;
  /** Answers requests for approval. Without it they are denied, or wait in the store. */
  onApproval?: Approver;
  /** Logs each step, each call and a preview of its result to the console's error stream. */
  enableLogging?: boolean;
}

type RunDefaults = Omit<RunOptions, 'threadId' | 'signal'>;

/** The options of a run, for every run of which this is the root. */
export interface ProcessableOptions extends RunDefaults {
  /** What it does, for a model that has it as a tool or a route. */
  description?: string;
}

/** What can be a step: an agent, a pipeline or any other `Processable`, or a plain function. */
export type Runnable<In, Out> =
  Processable<In, Out> | ((input: In, run: Run) => Out | Promise<Out>);

/** Stands for the input of the run that is being resumed. */
const RESUME = Symbol('resume');

/** What `process` throws when a run ends without an answer to rely on. `code` says why. */
export class RunError extends TenonError {
  override name = 'RunError';
  /** The run's last event, with what the model had said and what it cost. */
  readonly partial: RunFinished & Envelope;
  /** The path of the step that failed, if it was one. */
  readonly path?: string;

  constructor(partial: RunFinished & Envelope, cause: unknown) {
    super(codeOf(cause), messageOf(cause), { cause });
    this.partial = partial;
    if (isStepError(cause)) this.path = cause.path;
  }
}

/** Anything that turns an input into an output as a run of a thread. */
export abstract class Processable<In, Out> {
  readonly name: string;
  readonly description?: string;
  /** US dollars. As a step, it has this budget within that of the run. */
  readonly maxCost?: number;
  /**
   * Never set. It makes TypeScript check `In` strictly, which it does not for a method's
   * parameters.
   */
  declare readonly _input?: (input: In) => void;
  /**
   * True for an agent: its input is stored as a message, and the same input again is a new message,
   * not a resume.
   */
  protected readonly isConversation: boolean = false;
  /** @internal */
  readonly defaults: RunDefaults;
  readonly #memory = new MemoryStore();

  constructor(name: string, options: ProcessableOptions = {}) {
    this.name = name;
    this.description = options.description;
    this.maxCost = options.maxCost;
    this.defaults = options;
  }

  /** Does the work as part of a run that has already started. */
  abstract execute(input: In, run: Run): Promise<Out>;

  /** Runs to the end and gives the answer. Throws a `RunError` without one, or if checks fail. */
  process(input: In, options: RunOptions = {}): Promise<Out> {
    return answerOf(this.stream(input, options));
  }

  /** Goes on with the thread's last run, after a crash, a stop or a failure. */
  resume(options: RunOptions & { threadId: string }): Promise<Out> {
    return answerOf(this.#stream(RESUME, options, activeRun.get()?.run));
  }

  /** Runs, giving each event. The last is `run.finished`. Leaving the loop early stops the run. */
  stream(input: In, options: RunOptions = {}): AsyncGenerator<TenonEvent, Outcome<Out>> {
    // Inside a code agent or an action block it joins that run, unless it is given another thread.
    const around = activeRun.get();
    const { threadId = around?.run.threadId, store = around?.run.store, signal, maxCost } = options;
    const isHere = around && threadId === around.run.threadId && store === around.run.store;
    if (!isHere || (around.run.ended.aborted && !around.run.stopped.aborted)) {
      return this.#stream(input, options, around?.run);
    }
    const remembers = options.threadId !== undefined;
    return joinRun(around, { work: this, input, signal, maxCost, remembers });
  }

  /**
   * Runs in a thread of its own. If another run started it, it inherits that run's limits and stops
   * with it.
   */
  async *#stream(
    given: In | typeof RESUME,
    options: RunOptions,
    starter: Run | undefined,
  ): AsyncGenerator<TenonEvent, Outcome<Out>> {
    const { store, maxCost, onApproval, enableLogging, isDurable } = this.#settle(options);
    const isKept = !this.isConversation && given !== RESUME;
    const stored = isKept ? await storeValue(given) : undefined;
    if (stored?.isLost && isDurable) throw unstorable(`the input of ${this.name}`);
    const thread = await store.createThread({ id: options.threadId ?? newId(), title: this.name });
    const queue = new EventQueue();
    const log = enableLogging ? createLogger(this.name) : undefined;
    let runId = newId();
    const journal = await Journal.open(store, thread.id, (event) => {
      if (event.runId !== runId) return;
      log?.(event);
      queue.push(event);
    });

    const earlier = await this.#taskToResume(journal.state, given, stored);
    if (given === RESUME && (!earlier || earlier.input?.isLost)) {
      await journal.close();
      throw new TenonError('usage', `Thread ${thread.id} has no run of ${this.name} to resume.`);
    }
    if (earlier) runId = journal.state.openRun?.runId ?? runId;
    const input = async () => (given === RESUME ? await restoreValue(earlier?.input ?? {}) : given);
    const controller = new AbortController();
    const listeners = [options.signal, starter?.stopped].map((it) =>
      onAbort(it, () => controller.abort()),
    );
    const outcome = executeRoot(journal, {
      runId,
      start: { agent: this.name, input: stored ?? earlier?.input, isResume: earlier && true },
      maxCost,
      isDurable,
      approver: onApproval,
      signal: controller.signal,
      execute: async (run) => {
        if (starter?.isReadOnly) run.makeReadOnly();
        if (starter) run.inherited.values = starter.inherited.values;
        return this.execute((await input()) as In, run);
      },
    }).finally(() => journal.close().then(() => queue.close()));
    try {
      yield* queue;
      return await outcome;
    } finally {
      for (const stopListening of listeners) stopListening();
      controller.abort();
      await outcome;
    }
  }

  /**
   * The unfinished run to continue, if any. A restarted program that passes the same input means
   * the same task.
   */
  async #taskToResume(
    { unfinished }: ThreadState,
    given: unknown,
    stored: StoredValue | undefined,
  ): Promise<RunStarted | undefined> {
    if (unfinished?.agent !== this.name) return undefined;
    const isSame = stored
      ? unfinished.input !== undefined && (await isSameValue(stored, unfinished.input))
      : given === RESUME || given === undefined;
    return isSame ? unfinished : undefined;
  }

  #settle(options: RunOptions): RunDefaults & { store: Store; isDurable: boolean } {
    const defaults = this.defaults;
    const maxCost = options.maxCost ?? defaults.maxCost;
    if (maxCost !== undefined && !(maxCost >= 0)) {
      throw new TenonError('usage', `maxCost must be a number of dollars, not ${maxCost}.`);
    }
    // Nobody can come back to a thread without an id, so it is not kept.
    const memory = options.threadId === undefined ? new MemoryStore() : this.#memory;
    return {
      store: options.store ?? defaults.store ?? memory,
      isDurable: (options.store ?? defaults.store) !== undefined,
      maxCost,
      onApproval: options.onApproval ?? defaults.onApproval,
      enableLogging: options.enableLogging ?? defaults.enableLogging,
    };
  }
}

async function answerOf<Out>(events: AsyncGenerator<TenonEvent, Outcome<Out>>): Promise<Out> {
  let next = await events.next();
  while (!next.done) next = await events.next();
  const outcome = next.value;
  if (!outcome.ok) throw new RunError(outcome.finished, outcome.error);
  if (!isUnproven(outcome.finished.checks)) return outcome.output;
  throw new RunError(outcome.finished, checksError());
}
