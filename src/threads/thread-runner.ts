import { stoppedError, TenonError } from '../core/errors.js';
import type { RunStarted, TenonEvent } from '../core/events.js';
import { newId } from '../core/ids.js';
import { Inbox, type ItemOf } from '../core/inbox.js';
import { Journal } from '../core/journal.js';
import { type Conclude, endOpenRun, executeRoot } from '../core/root-run.js';
import type { Run } from '../core/run.js';
import type { RunSettings } from '../core/scope.js';
import { type Store, threadBusy } from '../core/store.js';
import { Turns } from '../core/turns.js';
import { ThreadPost } from './thread-post.js';

export interface RunnerOptions {
  store: Store;
  threadId: string;
  /** Aborts when the service closes. */
  signal: AbortSignal;
  /** Read as each run starts. */
  settings(start: Start): RunSettings;
  conclude?: Conclude;
  /** With it, the caller has promised each run's id, and so starts each run itself, even for a message that waits. */
  nextRunId?(): string;
  /** Asked each time that it has got the lease. If it throws, the lease is given back unused. */
  assertOwn?(): Promise<void>;
  execute(start: Start, run: Run): Promise<unknown>;
  onEvent(event: TenonEvent): void;
}

type Start = Omit<RunStarted, 'type'>;

/** Holds one thread's lease for as long as it has work, and runs that work one run at a time. */
export class ThreadRunner {
  readonly #options: RunnerOptions;
  #active:
    | { runId: string; journal: Journal; ended: Promise<void>; isEnding?: boolean }
    | undefined;
  /** Starting and ending take turns, so no message can slip in between a last look and a release. */
  readonly #turns = new Turns();

  constructor(options: RunnerOptions) {
    this.#options = options;
  }

  /** That of the run under way. */
  get runId(): string | undefined {
    return this.#active?.runId;
  }

  /** The log of the run under way has a question and no answer to it. */
  get isAsking(): boolean {
    return Boolean(this.#active?.journal.state.openRun?.questions.size);
  }

  /** It is asking, and no answer waits in the inbox either. */
  async lacksAnswer(): Promise<boolean> {
    const answers = await new Inbox(this.#options.store, this.#options.threadId).pending(
      'approval',
    );
    const questions = this.#active?.journal.state.openRun?.questions;
    return this.isAsking && !answers.some(({ approvalId }) => questions?.has(approvalId));
  }

  async send(message: ItemOf<'message'>): Promise<string> {
    const { store, threadId } = this.#options;
    await this.ending();
    return this.#turns.take(async () => {
      const active = this.#active;
      if (active) return store.post(threadId, message).then(() => active.runId);
      return this.#withJournal(async (journal) => {
        await store.post(threadId, message);
        const pending = await store.pending(threadId);
        if (!pending.some(({ id }) => id === message.id))
          return new ThreadPost(store, threadId).runThatTook(message.id);
        return this.#start(journal, this.#newRunId(), startFor(message));
      });
    });
  }

  resume(): Promise<string | undefined> {
    return this.#goOn(async (journal) => {
      const { openRun, unfinished } = journal.state;
      if (openRun && !openRun.started.isAside) {
        return this.#start(journal, openRun.runId, openRun.started);
      }
      const [waiting] = await this.#waiting();
      if (waiting) return this.#start(journal, this.#newRunId(), startFor(waiting));
      if (!unfinished) return undefined;
      const { agent, settings } = unfinished;
      return this.#start(journal, this.#newRunId(), { agent, settings, isResume: true });
    });
  }

  /** Does what would have happened but for a crash or a pause, and so never retries a failure. */
  recover(): Promise<string | undefined> {
    return this.#goOn(async (journal) => {
      const { openRun, unfinished } = journal.state;
      if (openRun) return this.#start(journal, openRun.runId, openRun.started);
      const [waiting] = unfinished ? [] : await this.#waiting();
      return waiting && this.#start(journal, this.#newRunId(), startFor(waiting));
    });
  }

  /** Lets go of the thread without ending its run. Gives the id of a run that is left open. */
  async pause(reason: string): Promise<string | undefined> {
    const pause = (journal: Journal) =>
      journal.pause(reason).then(() => journal.state.openRun?.runId);
    const runId = await this.#turns.take(() =>
      this.#active ? pause(this.#active.journal) : this.#withJournal(pause),
    );
    await this.idle();
    return runId;
  }

  /** Ends a run that was paused. */
  abandon(why = stoppedError(), mayConclude = true): Promise<void> {
    return this.#turns.take(() =>
      this.#withJournal((journal) =>
        endOpenRun(journal, why, mayConclude ? this.#options.conclude : undefined),
      ),
    );
  }

  /** Starts a run that is no part of any task. */
  async aside(agent: string): Promise<string> {
    await this.ending();
    return this.#turns.take(async () => {
      if (this.#active) throw threadBusy(this.#options.threadId, 'a run');
      return this.#start(await this.#open(), this.#newRunId(), { agent, isAside: true });
    });
  }

  /** Settles once a run that has said its last word has also let go of the thread. */
  async ending(): Promise<void> {
    if (this.#active?.isEnding) await this.#active.ended;
  }

  /** From now on that run takes no message: the next one starts a run of its own. */
  expectEnd(runId: string): void {
    if (this.#active?.runId === runId) this.#active.isEnding = true;
  }

  /** Settles when no run is under way. */
  async idle(): Promise<void> {
    await this.#turns.done;
    while (this.#active) await this.#active.ended;
    await this.#turns.done;
  }

  async #goOn(
    start: (journal: Journal) => Promise<string | undefined>,
  ): Promise<string | undefined> {
    await this.ending();
    return this.#turns.take(async () => this.#active?.runId ?? this.#withJournal(start));
  }

  /** The lease is given back, unless `work` has started a run. */
  async #withJournal<T>(work: (journal: Journal) => Promise<T>): Promise<T> {
    const journal = await this.#open();
    try {
      return await work(journal);
    } finally {
      if (this.#active?.journal !== journal) await journal.close();
    }
  }

  #newRunId(): string {
    return this.#options.nextRunId?.() ?? newId();
  }

  async #open(): Promise<Journal> {
    const { store, threadId, signal, onEvent, assertOwn } = this.#options;
    if (signal.aborted) throw new TenonError('stopped', 'Tenon is shutting down.');
    const journal = await Journal.open(store, threadId, (event) => {
      if (event.type === 'run.finished') this.expectEnd(event.runId);
      onEvent(event);
    });
    await assertOwn?.().catch((error) => journal.close().then(() => Promise.reject(error)));
    return journal;
  }

  #start(journal: Journal, runId: string, start: Start): string {
    const { settings, signal, execute, conclude } = this.#options;
    const root = { ...settings(start), runId, start, signal, conclude };
    const ended = executeRoot(journal, {
      ...root,
      execute: (run) => execute(start, run),
    }).then(({ finished }) =>
      this.#turns.take(() => this.#moveOn(journal, finished.status === 'completed')),
    );
    this.#active = { runId, journal, ended };
    return runId;
  }

  /** After a stop or a failure nothing starts unasked: waiting messages stay in the inbox. */
  async #moveOn(journal: Journal, hasCompleted: boolean): Promise<void> {
    const { signal, nextRunId } = this.#options;
    const isFree = hasCompleted && !signal.aborted && !journal.lost.aborted && !nextRunId;
    const [next] = isFree ? await this.#waiting() : [];
    if (next) {
      this.#start(journal, this.#newRunId(), startFor(next));
      return;
    }
    await journal.close();
    this.#active = undefined;
  }

  /** What cannot be read now stays in the inbox for a later run. */
  #waiting(): Promise<ItemOf<'message'>[]> {
    const { store, threadId } = this.#options;
    return new Inbox(store, threadId).pending('message').catch(() => []);
  }
}

function startFor({ id, agent, settings }: ItemOf<'message'>): Start {
  return { agent, messageId: id, settings };
}
