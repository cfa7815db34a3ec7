import { TenonError } from '../core/errors.js';
import type { RunStarted, TenonEvent } from '../core/events.js';
import { newId } from '../core/ids.js';
import { Inbox, type ItemOf } from '../core/inbox.js';
import { Journal } from '../core/journal.js';
import { executeRoot } from '../core/root-run.js';
import type { Run } from '../core/run.js';
import type { RunSettings } from '../core/scope.js';
import { type Store, threadBusy } from '../core/store.js';
import { Turns } from '../core/turns.js';

export interface RunnerOptions extends RunSettings {
  store: Store;
  threadId: string;
  /** Aborts when the service closes. */
  signal: AbortSignal;
  execute(start: Start, run: Run): Promise<unknown>;
  onEvent(event: TenonEvent): void;
}

type Start = Omit<RunStarted, 'type'>;

/** Holds one thread's lease for as long as it has work, and runs that work one run at a time. */
export class ThreadRunner {
  readonly #options: RunnerOptions;
  #active: { runId: string; ended: Promise<void>; isEnding?: boolean } | undefined;
  /** Starting and ending take turns, so no message can slip in between a last look and a release. */
  readonly #turns = new Turns();

  constructor(options: RunnerOptions) {
    this.#options = options;
  }

  async send(message: ItemOf<'message'>): Promise<string> {
    const { store, threadId } = this.#options;
    await this.ending();
    return this.#turns.take(async () => {
      if (this.#active) {
        await store.post(threadId, message);
        return this.#active.runId;
      }
      const journal = await this.#open();
      try {
        await store.post(threadId, message);
      } catch (error) {
        await journal.close();
        throw error;
      }
      return this.#start(journal, newId(), startFor(message));
    });
  }

  async resume(): Promise<string | undefined> {
    await this.ending();
    return this.#turns.take(async () => {
      if (this.#active) return this.#active.runId;
      const journal = await this.#open();
      const { openRun, unfinished } = journal.state;
      if (openRun && !openRun.started.isAside) {
        return this.#start(journal, openRun.runId, openRun.started);
      }
      const [waiting] = await this.#waiting();
      if (waiting) return this.#start(journal, newId(), startFor(waiting));
      if (unfinished) {
        const { agent, settings } = unfinished;
        return this.#start(journal, newId(), { agent, settings, isResume: true });
      }
      await journal.close();
      return undefined;
    });
  }

  /** Starts a run that is no part of any task. */
  async aside(agent: string): Promise<string> {
    await this.ending();
    return this.#turns.take(async () => {
      if (this.#active) throw threadBusy(this.#options.threadId, 'a run');
      return this.#start(await this.#open(), newId(), { agent, isAside: true });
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

  #open(): Promise<Journal> {
    const { store, threadId, signal, onEvent } = this.#options;
    if (signal.aborted) throw new TenonError('stopped', 'Tenon is shutting down.');
    return Journal.open(store, threadId, (event) => {
      if (event.type === 'run.finished') this.expectEnd(event.runId);
      onEvent(event);
    });
  }

  #start(journal: Journal, runId: string, start: Start): string {
    const { maxCost, approver, signal, execute } = this.#options;
    const root = { runId, start, maxCost, approver, signal };
    const ended = executeRoot(journal, {
      ...root,
      execute: (run) => execute(start, run),
    }).then(({ finished }) =>
      this.#turns.take(() => this.#moveOn(journal, finished.status === 'completed')),
    );
    this.#active = { runId, ended };
    return runId;
  }

  /** After a stop or a failure nothing starts unasked: waiting messages stay in the inbox. */
  async #moveOn(journal: Journal, hasCompleted: boolean): Promise<void> {
    const [next] = hasCompleted && !this.#options.signal.aborted ? await this.#waiting() : [];
    if (next) {
      this.#start(journal, newId(), startFor(next));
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
