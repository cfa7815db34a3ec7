import { createCoder } from '../coder/coder.js';
import { isMode, MODES, type Mode } from '../coder/modes.js';
import type { ApprovalAnswer } from '../core/approval.js';
import { TenonError } from '../core/errors.js';
import type { StoredEvent, TenonEvent } from '../core/events.js';
import { newId } from '../core/ids.js';
import { Listeners } from '../core/listeners.js';
import type { Effort, Model } from '../core/model.js';
import type { Project } from '../core/project.js';
import type { NewThread, Store, ThreadInfo, ThreadQuery } from '../core/store.js';
import type { Threads } from '../core/threads.js';
import { toContent, type UserInput } from '../core/user-input.js';
import { ThreadRunner } from './thread-runner.js';
import { watchThread } from './watch-thread.js';

type ClosableProject = Project & { close(): Promise<void> };

/** What runs need. A service that only lists and reads threads does without. */
export interface RunEnvironment {
  model: Model;
  effort?: Effort;
  maxSteps?: number;
  maxCost?: number;
  /** Someone will answer approvals. Otherwise they are denied at once. */
  attended: boolean;
  /** Called once for each thread. Its background commands last until the service closes. */
  openProject(): ClosableProject;
}

/** The `Threads` service in this process: the coder, run on a store. */
export class LocalThreads implements Threads {
  readonly #store: Store;
  readonly #environment: RunEnvironment | undefined;
  readonly #listeners = new Listeners<TenonEvent>();
  readonly #opened = new Map<string, { runner: ThreadRunner; project: ClosableProject }>();
  readonly #closing = new AbortController();

  constructor(store: Store, environment?: RunEnvironment) {
    this.#store = store;
    this.#environment = environment;
  }

  create(thread: Omit<NewThread, 'id'>): Promise<ThreadInfo> {
    return this.#store.createThread({ ...thread, id: newId() });
  }

  list(query: ThreadQuery): Promise<ThreadInfo[]> {
    return this.#store.listThreads(query);
  }

  read(threadId: string): Promise<StoredEvent[]> {
    return this.#store.read(threadId, 0);
  }

  async send(threadId: string, message: { content: UserInput; agent: string }): Promise<string> {
    const item = { content: toContent(message.content), agent: toMode(message.agent) };
    return this.#runner(threadId).send({ kind: 'message', id: newId(), ...item });
  }

  async resume(threadId: string): Promise<string | undefined> {
    return this.#runner(threadId).resume();
  }

  stop(threadId: string, runId: string): Promise<void> {
    return this.#store.post(threadId, { kind: 'stop', id: newId(), runId });
  }

  approve(threadId: string, callId: string, answer: ApprovalAnswer): Promise<void> {
    return this.#store.post(threadId, { kind: 'approval', id: newId(), callId, answer });
  }

  watch(
    threadId: string,
    options: { after: number; signal: AbortSignal },
  ): AsyncIterable<TenonEvent> {
    return watchThread(this.#store, this.#listeners, threadId, options);
  }

  delete(threadId: string): Promise<void> {
    return this.#whileIdle(threadId, () => this.#store.setDeleted(threadId, true));
  }

  restore(threadId: string): Promise<void> {
    return this.#store.setDeleted(threadId, false);
  }

  erase(threadId: string): Promise<void> {
    return this.#whileIdle(threadId, () => this.#store.eraseThread(threadId));
  }

  async close(): Promise<void> {
    this.#closing.abort();
    const closeOne = async (runner: ThreadRunner, project: ClosableProject): Promise<void> => {
      await runner.idle();
      await project.close();
    };
    await Promise.all([...this.#opened.values()].map((it) => closeOne(it.runner, it.project)));
  }

  #runner(threadId: string): ThreadRunner {
    const known = this.#opened.get(threadId);
    if (known) return known.runner;
    if (!this.#environment) throw new TenonError('usage', 'This service has no model to run with.');
    const { model, effort, maxSteps, maxCost, attended, openProject } = this.#environment;
    const project = openProject();
    const runner = new ThreadRunner({
      store: this.#store,
      threadId,
      maxCost,
      approver: attended ? 'inbox' : undefined,
      signal: this.#closing.signal,
      execute(agent, run) {
        const coder = createCoder({ project, mode: toMode(agent), model, effort, maxSteps });
        return coder.execute(undefined, run);
      },
      onEvent: (event) => this.#listeners.notify(threadId, event),
    });
    this.#opened.set(threadId, { runner, project });
    return runner;
  }

  /** Taking the lease refuses a thread that is running, here or anywhere. */
  async #whileIdle(threadId: string, change: () => Promise<void>): Promise<void> {
    const lease = await this.#store.acquire(threadId);
    try {
      await change();
    } finally {
      await this.#store.release(lease);
    }
  }
}

function toMode(agent: string): Mode {
  if (isMode(agent)) return agent;
  throw new TenonError('usage', `There is no agent "${agent}". Use ${MODES.join(', ')}.`);
}
