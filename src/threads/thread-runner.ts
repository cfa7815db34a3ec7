import { TenonError } from '../core/errors.js';
import type { TenonEvent } from '../core/events.js';
import { newId } from '../core/ids.js';
import { Inbox, type ItemOf } from '../core/inbox.js';
import { Journal } from '../core/journal.js';
import { executeRoot } from '../core/root-run.js';
import type { Run, RunSettings } from '../core/run.js';
import type { Store } from '../core/store.js';

export interface RunnerOptions extends RunSettings {
  store: Store;
  threadId: string;
  /** Aborts when the service closes. */
  signal: AbortSignal;
  execute(agent: string, run: Run): Promise<unknown>;
  onEvent(event: TenonEvent): void;
}

/** Holds one thread's lease for as long as it has work, and runs that work one run at a time. */
export class ThreadRunner {
  readonly #options: RunnerOptions;
  #active: { runId: string; ended: Promise<void> } | undefined;
  /** Starting and ending take turns, so no message can slip in between a last look and a release. */
  #turn: Promise<unknown> = Promise.resolve();

  constructor(options: RunnerOptions) {
    this.#options = options;
  }

  send(message: ItemOf<'message'>): Promise<string> {
    const { store, threadId } = this.#options;
    return this.#inTurn(async () => {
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
      return this.#start(journal, newId(), message);
    });
  }

  resume(): Promise<string | undefined> {
    return this.#inTurn(async () => {
      if (this.#active) return this.#active.runId;
      const journal = await this.#open();
      const { openRun } = journal.state;
      if (openRun) return this.#start(journal, openRun.runId, { agent: openRun.agent });
      return this.#startNextOrClose(journal);
    });
  }

  /** Settles when no run is under way. */
  async idle(): Promise<void> {
    await this.#turn;
    while (this.#active) await this.#active.ended;
    await this.#turn;
  }

  #open(): Promise<Journal> {
    const { store, threadId, signal, onEvent } = this.#options;
    if (signal.aborted) throw new TenonError('stopped', 'Tenon is shutting down.');
    return Journal.open(store, threadId, onEvent);
  }

  #start(journal: Journal, runId: string, cause: { agent: string; id?: string }): string {
    const { maxCost, approver, signal, execute } = this.#options;
    const { agent } = cause;
    const root = { runId, agent, maxCost, approver, signal };
    const ended = executeRoot(journal, { ...root, execute: (run) => execute(agent, run) }).then(
      () => this.#inTurn(() => this.#startNextOrClose(journal, cause.id)).then(() => undefined),
    );
    this.#active = { runId, ended };
    return runId;
  }

  /** A run that failed before it took its message is not tried again: `tried` names that one. */
  async #startNextOrClose(journal: Journal, tried?: string): Promise<string | undefined> {
    const { store, threadId, signal } = this.#options;
    // What cannot be read now stays in the inbox for the next run.
    const waiting = await new Inbox(store, threadId).pending('message').catch(() => []);
    const latest = waiting.at(-1);
    if (latest && latest.id !== tried && !signal.aborted && !journal.lost.aborted) {
      return this.#start(journal, newId(), latest);
    }
    await journal.close();
    this.#active = undefined;
    return undefined;
  }

  #inTurn<T>(step: () => Promise<T>): Promise<T> {
    const result = this.#turn.then(step);
    this.#turn = result.catch(() => undefined);
    return result;
  }
}
