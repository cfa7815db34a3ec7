import { stoppedError, TenonError } from '../core/errors.js';
import type { TenonEvent } from '../core/events.js';
import { newId } from '../core/ids.js';
import { Inbox, type ItemOf } from '../core/inbox.js';
import { Journal } from '../core/journal.js';
import { Mutex } from '../core/mutex.js';
import { endOpenRun, executeRoot } from '../core/root-run.js';
import type { Run } from '../core/run.js';
import type { RunSettings } from '../core/scope.js';
import { type Store, threadBusy } from '../core/store.js';
import { nextAction, type RunRequest, type RunStart, runStateOf } from './next-action.js';
import type { ThreadFiles } from './thread-files.js';
import { ThreadInbox } from './thread-inbox.js';

export interface RunnerOptions {
  store: Store;
  threadId: string;
  /** Aborts when the service closes. */
  signal?: AbortSignal;
  files?: ThreadFiles;
  /** Called as each run starts. */
  settings(): RunSettings;
  execute(start: RunStart, run: Run): Promise<unknown>;
  onEvent(event: TenonEvent): void;
  /**
   * The lease is released after each run, and the caller starts the next. A worker sets this,
   * because a server records each run's id and options before the run starts.
   */
  isScheduledByCaller?: boolean;
  /** Called each time the lease is acquired. If it throws, the lease is released unused. */
  onLeaseAcquired?(): Promise<void>;
}

interface ActiveRun {
  runId: string;
  journal: Journal;
  ended: Promise<void>;
  /** The run has finished or was told to stop, so it takes no more messages. */
  isEnding?: boolean;
}

/** Carries out what `nextAction` decides for one thread, and holds its lease while a run is active. */
export class ThreadRunner {
  readonly #options: RunnerOptions;
  #active: ActiveRun | undefined;
  /** Keeps a message from arriving between the last read of the inbox and the lease's release. */
  readonly #mutex = new Mutex();

  constructor(options: RunnerOptions) {
    this.#options = options;
  }

  /** The id of the active run. */
  get runId(): string | undefined {
    return this.#active?.runId;
  }

  /** The active run's log has a question without an answer. */
  get isAsking(): boolean {
    return Boolean(this.#active?.journal.state.openRun?.questions.size);
  }

  /** Like `isAsking`, but false if the answer is already in the inbox. */
  async lacksAnswer(): Promise<boolean> {
    const { store, threadId } = this.#options;
    const answers = await new Inbox(store, threadId).pending('approval');
    const questions = this.#active?.journal.state.openRun?.questions;
    return this.isAsking && !answers.some(({ approvalId }) => questions?.has(approvalId));
  }

  /** Stores a message, and starts a run unless one is active. Returns the run's id. */
  async send(message: ItemOf<'message'>): Promise<string> {
    const { store, threadId } = this.#options;
    await this.waitForEndingRun();
    return this.#mutex.runExclusive(async () => {
      const active = this.#active;
      if (active) return store.post(threadId, message).then(() => active.runId);
      return this.#withJournal(async (journal) => {
        await store.post(threadId, message);
        const runId = await this.#advance(journal, { kind: 'message', messageId: message.id });
        return runId ?? new ThreadInbox(store, threadId).runThatTook(message.id);
      });
    });
  }

  /**
   * Takes the thread's next action, unless a run is active. Returns the id of the run that is
   * active afterwards. Without a request, this recovers from a crash or a pause.
   */
  async run(request?: RunRequest, newRunId?: string): Promise<string | undefined> {
    await this.waitForEndingRun();
    return this.#mutex.runExclusive(async () => {
      if (!this.#active) return this.#withJournal((it) => this.#advance(it, request, newRunId));
      if (request?.kind === 'compact') throw threadBusy(this.#options.threadId, 'a run');
      return this.#active.runId;
    });
  }

  /** Records `run.paused` and releases the lease. The run stays open in the log. */
  async pause(reason: string): Promise<void> {
    await this.#mutex.runExclusive(() =>
      this.#active
        ? this.#active.journal.pause(reason)
        : this.#withJournal((journal) => journal.pause(reason)),
    );
    await this.waitUntilIdle();
  }

  /** Ends a run that a pause or a crash left open. `savesFiles: false` skips `files.conclude`. */
  endOpenRun(error = stoppedError(), { savesFiles = true } = {}): Promise<void> {
    const conclude = savesFiles ? this.#options.files?.conclude : undefined;
    return this.#mutex.runExclusive(() =>
      this.#withJournal((it) => endOpenRun(it, error, conclude)),
    );
  }

  /** Call this with a stop, so that the next message starts a new run instead of joining this one. */
  markEnding(runId: string): void {
    if (this.#active?.runId === runId) this.#active.isEnding = true;
  }

  /** If the active run has finished or was stopped, waits until it has released the lease. */
  async waitForEndingRun(): Promise<void> {
    if (this.#active?.isEnding) await this.#active.ended;
  }

  async waitUntilIdle(): Promise<void> {
    await this.#mutex.done;
    while (this.#active) await this.#active.ended;
    await this.#mutex.done;
  }

  async #advance(
    journal: Journal,
    request: RunRequest | undefined,
    newRunId = newId(),
  ): Promise<string | undefined> {
    const { store, threadId, files } = this.#options;
    const { openRun } = journal.state;
    const action = nextAction(runStateOf(journal.state), await store.pending(threadId), request);
    switch (action.type) {
      case 'idle':
        return undefined;
      case 'end':
        await endOpenRun(journal, stoppedError(), files?.conclude);
        return request && this.#advance(journal, request, newRunId);
      case 'continue':
        return openRun && this.#start(journal, openRun.runId, openRun.started);
      case 'start':
        return this.#start(journal, newRunId, action.start);
    }
  }

  #start(journal: Journal, runId: string, start: RunStart): string {
    const { settings, signal, execute, files } = this.#options;
    const ended = executeRoot(journal, {
      ...settings(),
      runId,
      start: files ? withFileLocation(start, files) : start,
      signal,
      conclude: files?.conclude,
      execute: (run) => execute(start, run),
    }).then(({ finished }) =>
      this.#mutex.runExclusive(() => this.#afterRun(journal, finished.status !== 'completed')),
    );
    this.#active = { runId, journal, ended };
    return runId;
  }

  async #afterRun(journal: Journal, isHalted: boolean): Promise<void> {
    const { store, threadId, signal, isScheduledByCaller } = this.#options;
    if (!isScheduledByCaller && !signal?.aborted && !journal.lost.aborted) {
      // If the inbox cannot be read, its messages stay there for a later run.
      const action = nextAction({ isHalted }, await store.pending(threadId).catch(() => []));
      if (action.type === 'start') return void this.#start(journal, newId(), action.start);
    }
    await journal.close();
    this.#active = undefined;
  }

  /** Acquires the lease for `work`, and releases it afterwards unless `work` has started a run. */
  async #withJournal<T>(work: (journal: Journal) => Promise<T>): Promise<T> {
    const { store, threadId, signal, onEvent, onLeaseAcquired } = this.#options;
    if (signal?.aborted) throw new TenonError('stopped', 'Tenon is shutting down.');
    const journal = await Journal.open(store, threadId, (event) => {
      if (event.type === 'run.finished') this.markEnding(event.runId);
      onEvent(event);
    });
    try {
      await onLeaseAcquired?.();
      return await work(journal);
    } finally {
      if (this.#active?.journal !== journal) await journal.close();
    }
  }
}

export function withFileLocation(
  start: RunStart,
  { location }: Pick<ThreadFiles, 'location'>,
): RunStart {
  return { ...start, settings: { ...start.settings, fileLocation: location } };
}
