import { ApiError } from '../../api/api-error.js';
import type { Starting, TenonClient } from '../../api/client.js';
import type { RunOptions } from '../../api/schemas.js';
import { isReadOnlyMode } from '../../coder/modes.js';
import { within } from '../../core/abort.js';
import type { ApprovalAnswer } from '../../core/approval.js';
import { BUILT_IN_NAMES, type Catalogue } from '../../core/definitions.js';
import { TenonError } from '../../core/errors.js';
import { EventQueue } from '../../core/event-queue.js';
import type { StoredEvent, TenonEvent } from '../../core/events.js';
import { newId } from '../../core/ids.js';
import { type NewThread, type ThreadInfo, type ThreadQuery, threadBusy } from '../../core/store.js';
import type { NewMessage, ProjectThreads } from '../../core/threads.js';
import type { UndoReport, UndoRequest } from '../../core/undo.js';
import type { Workbench } from '../../core/workbench.js';
import { findProfile, profilesOf } from '../../extensions/library/profiles.js';
import type { LocalProject } from '../../project/local-project.js';
import { localWorkbench } from '../local-workbench.js';
import { OpenProjects } from '../open-projects.js';
import { undoAndTell } from '../undo-and-tell.js';
import { Consents } from './consents.js';
import { farModelDesk } from './far-model-desk.js';
import { Lender } from './lender.js';
import { withoutCode } from './serve-request.js';

/** How long leaving waits for a server. A run that it did not hear to stop pauses by itself. */
const LEAVE_MS = { usual: 8_000, lost: 500 };

export interface HybridOptions {
  client: TenonClient;
  openProject(): LocalProject;
  runs?: RunOptions;
}

/** What this machine knows of one thread. */
interface Near {
  consents: Consents;
  watchers: Set<EventQueue>;
  lender?: Lender;
  /** The run that this client has started, until it is seen to finish. */
  runId?: string;
  finishedRunId?: string;
  /** Tells of the next `run.finished`. */
  onFinished?(): void;
  /** The ids of messages, not yet taken, for an agent that may change things. */
  writers: Set<string>;
  /** Whether the last message was for one. */
  mayLastWrite?: boolean;
}

/** The `Threads` service with the loop on a server, and the project on this machine. */
export class HybridThreads implements ProjectThreads {
  readonly workbench: Workbench;
  readonly #client: TenonClient;
  readonly #projects: OpenProjects;
  readonly #options: RunOptions;
  readonly #near = new Map<string, Near>();

  constructor({ client, openProject, runs = {} }: HybridOptions) {
    this.#client = client;
    this.#projects = new OpenProjects(openProject);
    this.#options = { ...runs };
    this.workbench = localWorkbench(this.#projects, {
      ...farModelDesk(client, this.#options),
      read: (threadId) => client.read(threadId),
      goal: async ({ root, git }) =>
        (await client.request('getGoal', { query: { project: root, branch: git?.branch } })).goal,
    });
  }

  async catalogue(): Promise<Catalogue> {
    const definitions = withoutCode(await this.#projects.any().definitions());
    const { skills, problems } = definitions;
    return { agents: profilesOf(definitions), skills, actionBlocks: [], problems };
  }

  create(thread: Omit<NewThread, 'id'>): Promise<ThreadInfo> {
    return this.#client.create({
      ...thread,
      project: thread.project ?? this.#projects.any().overview().root,
    });
  }

  list(query: ThreadQuery): Promise<ThreadInfo[]> {
    return this.#client.list(query);
  }

  read(threadId: string): Promise<StoredEvent[]> {
    return this.#client.read(threadId);
  }

  async send(threadId: string, message: NewMessage): Promise<string> {
    const { id = newId() } = message;
    const agent = await this.#agentNamed(message.agent);
    const mayWrite = !isReadOnlyMode(agent);
    const near = Object.assign(this.#nearOf(threadId), { mayLastWrite: mayWrite });
    if (mayWrite) near.writers.add(id);
    return this.#start(threadId, mayWrite, (starting) =>
      this.#client.send(threadId, { ...message, id, agent }, starting),
    );
  }

  resume(threadId: string): Promise<string | undefined> {
    const mayWrite = this.#nearOf(threadId).mayLastWrite ?? true;
    return this.#start(threadId, mayWrite, (starting) => this.#client.resume(threadId, starting));
  }

  compact(threadId: string): Promise<string> {
    return this.#start(threadId, false, (starting) => this.#client.compact(threadId, starting));
  }

  stop(threadId: string, runId: string): Promise<void> {
    const { lender, runId: own } = this.#nearOf(threadId);
    if (lender && own === runId) {
      lender.isStopped = true;
      // The server is told first, or it would take the end of a call for a reason to go on.
      const told = this.#client.stop(threadId, runId);
      void within(
        told.catch(() => undefined),
        500,
      ).then(() => lender.isStopped && lender.stopCalls());
      return told;
    }
    return this.#client.stop(threadId, runId);
  }

  withdraw(threadId: string): ReturnType<ProjectThreads['withdraw']> {
    this.#nearOf(threadId).writers.clear();
    return this.#client.withdraw(threadId);
  }

  tell(threadId: string, text: string): Promise<void> {
    return this.#client.tell(threadId, text);
  }

  approve(threadId: string, approvalId: string, answer: ApprovalAnswer): Promise<void> {
    this.#nearOf(threadId).consents.give(approvalId, answer);
    return this.#client.approve(threadId, approvalId, answer);
  }

  skip(threadId: string, callId: string): Promise<void> {
    return this.#client.skip(threadId, callId);
  }

  undo(request: UndoRequest): Promise<UndoReport | undefined> {
    const ifUnknown = (error: unknown) =>
      error instanceof ApiError && error.status === 404 ? undefined : Promise.reject(error);
    return undoAndTell(this.#projects.any(), request, {
      find: (threadId) => this.#client.get(threadId).catch(ifUnknown),
      read: (threadId) => this.read(threadId),
      tell: (threadId, text) => this.tell(threadId, text),
      whileIdle: async (threadId, work) => {
        if ((await this.#client.get(threadId)).status === 'running')
          throw threadBusy(threadId, 'a run');
        return work();
      },
    });
  }

  watch(
    threadId: string,
    options: { after: number; signal: AbortSignal },
  ): AsyncIterable<TenonEvent> {
    const near = this.#nearOf(threadId);
    const events = this.#client.watch(threadId, options);
    const queue = new EventQueue();
    const pass = async (): Promise<void> => {
      for await (const event of events) {
        note(near, event);
        queue.push(near.consents.see(event));
      }
    };
    near.watchers.add(queue);
    pass()
      .then(
        () => queue.close(),
        (error) => queue.close(error),
      )
      .finally(() => near.watchers.delete(queue));
    return queue;
  }

  delete(threadId: string): Promise<void> {
    return this.#client.delete(threadId);
  }

  restore(threadId: string): Promise<void> {
    return this.#client.restore(threadId);
  }

  erase(threadId: string): Promise<void> {
    return this.#client.erase(threadId);
  }

  /** Its run cannot go on without this machine, and so is stopped. */
  async leave(threadId: string): Promise<string[]> {
    const near = this.#nearOf(threadId);
    const { runId, lender } = near;
    const patience = (): number => LEAVE_MS[this.#client.connection.isLost ? 'lost' : 'usual'];
    if (runId) {
      const finished = new Promise<void>((resolve) => {
        near.onFinished = resolve;
      });
      const stopped = this.stop(threadId, runId).then(() =>
        near.watchers.size > 0 ? finished : undefined,
      );
      await within(
        stopped.catch(() => undefined),
        patience(),
      );
    }
    Object.assign(near, { lender: undefined, runId: undefined });
    await lender?.close();
    const notices = await this.#projects.close(threadId);
    await within(Promise.allSettled(notices.map((text) => this.tell(threadId, text))), patience());
    return notices;
  }

  async close(): Promise<string[]> {
    const leaving = [...this.#near.keys()].map((threadId) => this.leave(threadId));
    const notices = await Promise.all([...leaving, this.#projects.close()]);
    await this.#client.close();
    return notices.flat();
  }

  async #agentNamed(typed: string): Promise<string> {
    if (BUILT_IN_NAMES.includes(typed)) return typed;
    const definitions = await this.#projects.any().definitions();
    const { name } = findProfile(definitions, typed);
    if (profilesOf(withoutCode(definitions)).some((it) => it.name === name)) return name;
    throw new TenonError(
      'usage',
      `${name} is code, which never runs on a server. Add --standalone.`,
    );
  }

  async #start<T extends string | undefined>(
    threadId: string,
    mayWrite: boolean,
    start: (starting: Starting) => Promise<T>,
  ): Promise<T> {
    const near = this.#nearOf(threadId);
    near.lender ??= this.#lend(threadId, near);
    const { lender } = near;
    // A run under way keeps its rights until it ends.
    const isAnew = !near.runId || lender.isStopped;
    if (mayWrite) lender.isReadOnly = false;
    else if (isAnew) lender.isReadOnly = near.writers.size === 0;
    lender.isStopped = false;
    const runId = await start({ client: lender.id, options: this.#options });
    if (runId !== near.finishedRunId) near.runId = runId;
    return runId;
  }

  #lend(threadId: string, near: Near): Lender {
    const project = this.#projects.of(threadId);
    const lender = new Lender({
      client: this.#client,
      threadId,
      project,
      consents: near.consents,
    });
    // Whoever watches would otherwise wait for a run that can get nowhere.
    lender.serve().catch((error) => {
      if (near.lender === lender) near.lender = undefined;
      void lender.close();
      for (const watcher of near.watchers) watcher.close(error);
    });
    return lender;
  }

  #nearOf(threadId: string): Near {
    const near = this.#near.get(threadId) ?? {
      consents: new Consents(),
      watchers: new Set(),
      writers: new Set(),
    };
    this.#near.set(threadId, near);
    return near;
  }
}

function note(near: Near, event: TenonEvent): void {
  if (event.type === 'message.received') near.writers.delete(event.messageId ?? '');
  // A message that waited gets a run of its own.
  if (event.type === 'run.started' && near.lender) near.runId = event.runId;
  if (event.type !== 'run.finished') return;
  near.finishedRunId = event.runId;
  if (near.runId === event.runId) {
    near.runId = undefined;
    Object.assign(near.lender ?? {}, { isStopped: false, isReadOnly: near.writers.size === 0 });
  }
  near.onFinished?.();
}
