import type { ApprovalAnswer } from '../core/approval.js';
import { BUILT_IN_NAMES, type Catalogue } from '../core/definitions.js';
import { TenonError } from '../core/errors.js';
import type { StoredEvent, TenonEvent } from '../core/events.js';
import { newId } from '../core/ids.js';
import { Inbox } from '../core/inbox.js';
import { Listeners } from '../core/listeners.js';
import type { Model } from '../core/model.js';
import { compactNow } from '../core/processors/compaction.js';
import type { Run } from '../core/run.js';
import type { Lease, NewThread, Store, ThreadInfo, ThreadQuery } from '../core/store.js';
import type { NewMessage, Threads } from '../core/threads.js';
import type { UndoReport, UndoRequest } from '../core/undo.js';
import { toContent } from '../core/user-input.js';
import type { Workbench } from '../core/workbench.js';
import { findProfile } from '../extensions/library/profiles.js';
import { findModel } from '../models/find-model.js';
import type { LocalProject } from '../project/local-project.js';
import { localWorkbench } from './local-workbench.js';
import { catalogueOf, definitionsOf, openLibrary } from './open-library.js';
import { OpenProjects } from './open-projects.js';
import type { RunChoices } from './run-choices.js';
import { ThreadRunner } from './thread-runner.js';
import { describeUndo } from './undo-notice.js';
import { watchThread } from './watch-thread.js';

export interface ThreadsOptions {
  store: Store;
  /** Called once for each thread. Its background commands last until the thread is left. */
  openProject(): LocalProject;
  /** A service that starts no run does without. */
  runs?: RunChoices;
}

/** The `Threads` service in this process: the coder, run on a store. */
export class LocalThreads implements Threads {
  readonly workbench: Workbench;
  readonly #store: Store;
  readonly #projects: OpenProjects;
  readonly #runs: RunChoices | undefined;
  readonly #listeners = new Listeners<TenonEvent>();
  readonly #runners = new Map<string, ThreadRunner>();
  readonly #closing = new AbortController();

  constructor({ store, openProject, runs }: ThreadsOptions) {
    this.#store = store;
    this.#projects = new OpenProjects(openProject);
    this.#runs = runs && { ...runs };
    this.workbench = localWorkbench(store, this.#projects, this.#runs);
  }

  async catalogue({ loadsCode = false } = {}): Promise<Catalogue> {
    return catalogueOf(this.#projects.any(), loadsCode);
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
    const runner = this.#runner(threadId);
    const isBuiltIn = BUILT_IN_NAMES.includes(message.agent);
    const agent = isBuiltIn
      ? message.agent
      : findProfile(await definitionsOf(this.#projects.of(threadId)), message.agent).name;
    return runner.send({ ...message, kind: 'message', id: message.id ?? newId(), content, agent });
  }

  async resume(threadId: string): Promise<string | undefined> {
    return this.#runner(threadId).resume();
  }

  stop(threadId: string, runId: string): Promise<void> {
    this.#runners.get(threadId)?.expectEnd(runId);
    return this.#store.post(threadId, { kind: 'stop', id: newId(), runId });
  }

  withdraw(threadId: string): ReturnType<Threads['withdraw']> {
    return this.#whileIdle(threadId, async (lease) => {
      const waiting = await new Inbox(this.#store, threadId).pending('message');
      const ids = waiting.map(({ id }) => id);
      await this.#store.append(lease, [], ids);
      return waiting.map(({ id, content }) => ({ id, content }));
    });
  }

  tell(threadId: string, text: string): Promise<void> {
    return this.#store.post(threadId, { kind: 'notice', id: newId(), text });
  }

  async compact(threadId: string): Promise<string> {
    return this.#runner(threadId).aside('compact');
  }

  approve(threadId: string, approvalId: string, answer: ApprovalAnswer): Promise<void> {
    const id = `approval:${approvalId}`;
    return this.#store.post(threadId, { kind: 'approval', id, approvalId, answer });
  }

  skip(threadId: string, callId: string): Promise<void> {
    return this.#store.post(threadId, { kind: 'skip', id: `skip:${callId}`, callId });
  }

  async undo(request: UndoRequest): Promise<UndoReport | undefined> {
    const project = this.#projects.any();
    const preview = await project.undo({ ...request, preview: true });
    if (!preview || request.preview) return preview;
    const { threadId } = preview;
    // The thread may have been erased, or be one that a program kept elsewhere.
    if (!(await this.#store.getThread(threadId))) return project.undo(request);
    return this.#whileIdle(threadId, async () => {
      const report = await project.undo({ ...request, threadId });
      const text = report && describeUndo(request.direction, report);
      if (text) await this.tell(threadId, text);
      return report;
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

  async leave(threadId: string): Promise<string[]> {
    await this.#runners.get(threadId)?.idle();
    this.#runners.delete(threadId);
    const notices = await this.#projects.close(threadId);
    // The thread's next run tells the model, which would otherwise count on a server that is gone.
    for (const text of notices) await this.tell(threadId, text);
    return notices;
  }

  async close(): Promise<string[]> {
    this.#closing.abort();
    const leaving = [...this.#runners.keys()].map((threadId) => this.leave(threadId));
    return (await Promise.all([...leaving, this.#projects.close()])).flat();
  }

  #runner(threadId: string): ThreadRunner {
    const known = this.#runners.get(threadId);
    if (known) return known;
    const runs = this.#runs;
    if (!runs) throw new TenonError('usage', 'This service has no model to run with.');
    const project = this.#projects.of(threadId);
    const runner = new ThreadRunner({
      store: this.#store,
      threadId,
      maxCost: runs.maxCost,
      approver: runs.attended ? 'inbox' : undefined,
      signal: this.#closing.signal,
      async execute({ agent, isAside }, run) {
        const { model, ...choices } = runs;
        if (isAside) return compactThread(model, run);
        return (await openLibrary(project, () => model, choices)).run(agent, undefined, run);
      },
      onEvent: (event) => this.#listeners.notify(threadId, event),
    });
    this.#runners.set(threadId, runner);
    return runner;
  }

  /** Taking the lease refuses a thread that is running, here or anywhere. */
  async #whileIdle<T>(threadId: string, change: (lease: Lease) => Promise<T>): Promise<T> {
    await this.#runners.get(threadId)?.ending();
    const lease = await this.#store.acquire(threadId);
    try {
      return await change(lease);
    } finally {
      await this.#store.release(lease);
    }
  }
}

/** By the model that has seen the conversation, since its agent may allow no other. */
async function compactThread(usual: Model, run: Run): Promise<string> {
  const { context } = run.conversation;
  const hasShrunk =
    context &&
    (await compactNow(
      findModel(context.model, () => usual),
      run,
    ));
  return hasShrunk ? '' : 'The conversation is too short to gain from a summary.';
}
