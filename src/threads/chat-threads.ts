import type { Agent } from '../core/agent.js';
import type { ApprovalAnswer } from '../core/approval.js';
import type { TenonEvent } from '../core/events.js';
import type { ItemOf } from '../core/inbox.js';
import { Listeners } from '../core/listeners.js';
import { receivePending } from '../core/loop/receive.js';
import { textOf } from '../core/messages.js';
import { ROOT_PATH } from '../core/paths.js';
import type { Processable } from '../core/processable.js';
import type { Run } from '../core/run.js';
import type { Store } from '../core/store.js';
import { LiveProgress } from './live-progress.js';
import { ThreadPost } from './thread-post.js';
import { ThreadRunner } from './thread-runner.js';
import { watchThread } from './watch-thread.js';

type Root = Agent<unknown> | Processable<string, unknown>;

/** Threads whose root is one agent of a user's own program. */
export class ChatThreads {
  readonly #agent: Root;
  readonly #store: Store;
  readonly #maxCost: number | undefined;
  readonly #onFailure: (message: string) => void;
  readonly #listeners = new Listeners<TenonEvent>();
  readonly #inUse = new Map<string, { runner: ThreadRunner; live: LiveProgress; users: number }>();

  constructor(
    agent: Root,
    store: Store,
    maxCost: number | undefined,
    onFailure: (message: string) => void,
  ) {
    this.#onFailure = onFailure;
    this.#agent = agent;
    this.#store = store;
    this.#maxCost = maxCost;
  }

  send(threadId: string, message: Omit<ItemOf<'message'>, 'kind' | 'agent'>): Promise<string> {
    return this.#use(threadId, (runner) =>
      runner.send({ ...message, kind: 'message', agent: this.#agent.name }),
    );
  }

  resume(threadId: string): Promise<string | undefined> {
    return this.#use(threadId, (runner) => runner.resume());
  }

  stop(threadId: string): Promise<void> {
    return this.#use(threadId, async (runner) => {
      const { runId } = runner;
      if (!runId) return runner.abandon();
      runner.expectEnd(runId);
      await new ThreadPost(this.#store, threadId).stop(runId);
    });
  }

  approve(threadId: string, approvalId: string, answer: ApprovalAnswer): Promise<void> {
    return new ThreadPost(this.#store, threadId).approve(approvalId, answer);
  }

  /** A run that the end of the last process cut short goes on once somebody looks. */
  watch(threadId: string, after: number, signal: AbortSignal): AsyncIterable<TenonEvent> {
    const events = watchThread(this.#store, this.#listeners, threadId, { after, signal });
    for (const event of this.#inUse.get(threadId)?.live.restate() ?? [])
      this.#listeners.notify(threadId, event);
    this.#use(threadId, (runner) => runner.recover()).catch(() => undefined);
    return events;
  }

  async #use<T>(threadId: string, work: (runner: ThreadRunner) => Promise<T>): Promise<T> {
    const entry = this.#inUse.get(threadId) ?? { ...this.#open(threadId), users: 0 };
    this.#inUse.set(threadId, entry);
    entry.users++;
    return work(entry.runner).finally(() => {
      void entry.runner.idle().then(() => --entry.users === 0 && this.#inUse.delete(threadId));
    });
  }

  #open(threadId: string): { runner: ThreadRunner; live: LiveProgress } {
    const live = new LiveProgress();
    const runner = new ThreadRunner({
      store: this.#store,
      threadId,
      signal: new AbortController().signal,
      settings: () => ({
        maxCost: this.#maxCost,
        isShared: true,
        approver: this.#agent.defaults.onApproval ?? 'inbox',
      }),
      execute: (_start, run) => this.#execute(run),
      onEvent: (event) => {
        if (event.type === 'run.finished' && event.status === 'error')
          this.#onFailure(event.error?.message ?? '');
        this.#listeners.notify(threadId, live.apply(event));
      },
    });
    return { runner, live };
  }

  /** An agent takes its messages itself. Anything else is given the text of one. */
  async #execute(run: Run): Promise<unknown> {
    if ('isAgent' in this.#agent) return this.#agent.execute(undefined, run);
    run.events.keepMessages();
    if (!run.hasStep('answer')) await receivePending([], run);
    const log = await this.#store.read(run.threadId, 0);
    const last = log
      .filter((it) => it.type === 'message.received')
      .findLast(({ path }) => path === ROOT_PATH);
    return run.step('answer', this.#agent, textOf(last?.content ?? []));
  }
}
