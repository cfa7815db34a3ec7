import type { ApprovalAnswer } from '../core/approval.js';
import { BUILT_IN_NAMES, type Catalogue } from '../core/definitions.js';
import { TenonError } from '../core/errors.js';
import type { StoredEvent, TenonEvent } from '../core/events.js';
import { newId } from '../core/ids.js';
import { Listeners } from '../core/listeners.js';
import type { Model } from '../core/model.js';
import type { NewThread, Store, ThreadInfo, ThreadQuery } from '../core/store.js';
import type { NewMessage, Threads } from '../core/threads.js';
import type { UndoReport, UndoRequest } from '../core/undo.js';
import { toContent } from '../core/user-input.js';
import { findProfile } from '../extensions/library/profiles.js';
import {
  catalogueOf,
  definitionsOf,
  type LibraryChoices,
  type LibraryProject,
  openLibrary,
} from './open-library.js';
import { ThreadRunner } from './thread-runner.js';
import { describeUndo } from './undo-notice.js';
import { watchThread } from './watch-thread.js';

type ClosableProject = LibraryProject & { close(): Promise<string[]> };

export interface RunChoices extends LibraryChoices {
  model: Model;
  maxCost?: number;
  /** Someone will answer approvals. Otherwise they are denied at once. */
  attended: boolean;
}

export interface ThreadsOptions {
  store: Store;
  /** Called once for each thread. Its background commands last until the service closes. */
  openProject(): ClosableProject;
  /** A service that starts no run does without. */
  runs?: RunChoices;
}

/** The `Threads` service in this process: the coder, run on a store. */
export class LocalThreads implements Threads {
  readonly #store: Store;
  readonly #options: ThreadsOptions;
  readonly #listeners = new Listeners<TenonEvent>();
  readonly #opened = new Map<string, { runner: ThreadRunner; project: ClosableProject }>();
  readonly #closing = new AbortController();

  constructor(options: ThreadsOptions) {
    this.#store = options.store;
    this.#options = options;
  }

  catalogue(): Promise<Catalogue> {
    return this.#withProject(catalogueOf);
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

  async send(threadId: string, message: NewMessage): Promise<string> {
    const content = toContent(message.content);
    const { runner, project } = this.#open(threadId);
    const isBuiltIn = BUILT_IN_NAMES.includes(message.agent);
    const agent = isBuiltIn
      ? message.agent
      : findProfile(await definitionsOf(project), message.agent).name;
    return runner.send({ kind: 'message', id: newId(), ...message, content, agent });
  }

  async resume(threadId: string): Promise<string | undefined> {
    return this.#open(threadId).runner.resume();
  }

  stop(threadId: string, runId: string): Promise<void> {
    this.#opened.get(threadId)?.runner.expectEnd(runId);
    return this.#store.post(threadId, { kind: 'stop', id: newId(), runId });
  }

  approve(threadId: string, approvalId: string, answer: ApprovalAnswer): Promise<void> {
    const id = `approval:${approvalId}`;
    return this.#store.post(threadId, { kind: 'approval', id, approvalId, answer });
  }

  skip(threadId: string, callId: string): Promise<void> {
    return this.#store.post(threadId, { kind: 'skip', id: `skip:${callId}`, callId });
  }

  undo(request: UndoRequest): Promise<UndoReport | undefined> {
    return this.#withProject(async (project) => {
      const preview = await project.undo({ ...request, preview: true });
      if (!preview || request.preview) return preview;
      const { threadId } = preview;
      // The thread may have been erased, or be one that a program kept elsewhere.
      if (!(await this.#store.getThread(threadId))) return await project.undo(request);
      return await this.#whileIdle(threadId, async () => {
        const report = await project.undo({ ...request, threadId });
        const text = report && describeUndo(request.direction, report);
        if (text) await this.#store.post(threadId, { kind: 'notice', id: newId(), text });
        return report;
      });
    });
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

  async close(): Promise<string[]> {
    this.#closing.abort();
    const closing = [...this.#opened].map(async ([threadId, { runner, project }]) => {
      await runner.idle();
      const notices = await project.close();
      // The thread's next run tells the model, which would otherwise count on a server that is gone.
      for (const text of notices) {
        await this.#store.post(threadId, { kind: 'notice', id: newId(), text });
      }
      return notices;
    });
    return (await Promise.all(closing)).flat();
  }

  async #withProject<T>(work: (project: ClosableProject) => Promise<T>): Promise<T> {
    const project = this.#options.openProject();
    try {
      return await work(project);
    } finally {
      await project.close();
    }
  }

  #open(threadId: string): { runner: ThreadRunner; project: ClosableProject } {
    const known = this.#opened.get(threadId);
    if (known) return known;
    const { runs, openProject } = this.#options;
    if (!runs) throw new TenonError('usage', 'This service has no model to run with.');
    const { model, maxCost, attended, ...choices } = runs;
    const project = openProject();
    const runner = new ThreadRunner({
      store: this.#store,
      threadId,
      maxCost,
      approver: attended ? 'inbox' : undefined,
      signal: this.#closing.signal,
      execute: async (agent, run) =>
        (await openLibrary(project, () => model, choices)).run(agent, undefined, run),
      onEvent: (event) => this.#listeners.notify(threadId, event),
    });
    this.#opened.set(threadId, { runner, project });
    return { runner, project };
  }

  /** Taking the lease refuses a thread that is running, here or anywhere. */
  async #whileIdle<T>(threadId: string, change: () => Promise<T>): Promise<T> {
    const lease = await this.#store.acquire(threadId);
    try {
      return await change();
    } finally {
      await this.#store.release(lease);
    }
  }
}
