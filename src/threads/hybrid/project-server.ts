import type { TenonClient } from '../../api/client.js';
import { PROJECT_RPC, projectHandlers } from '../../api/project-rpc.js';
import { INTERRUPTED, NOT_RUN } from '../../core/folds/round.js';
import { newId } from '../../core/ids.js';
import type { CallHooks, Project, ProjectCall, ProjectResult } from '../../core/project.js';
import { RpcServer } from '../../rpc/server.js';
import type { Consents } from './consents.js';
import { RelayChannel } from './relay-channel.js';
import { restrictedProject, type ServedProject } from './restricted-project.js';

interface Options {
  client: TenonClient;
  threadId: string;
  project: ServedProject;
  consents: Consents;
}

/** Serves this machine's project to one thread on a server. A tool call runs once, however often it is sent. */
export class ProjectServer {
  /** The user has asked only for agents that change nothing. */
  isReadOnly = true;
  /** The user has stopped the run, which the server may not have heard yet. */
  isStopped = false;
  /** The client id, by which the server knows whether one client has seen all of a run's calls. */
  readonly id: string = newId();
  readonly #project: Project;
  readonly #channel: RelayChannel;
  readonly #rpc: RpcServer<typeof PROJECT_RPC>;
  /** Every tool call that has begun here, by its RPC id. The value is the run that may rejoin it. */
  readonly #begun = new Map<string, string | undefined>();

  constructor({ client, threadId, project, consents }: Options) {
    this.#project = restrictedProject(project, { threadId, isReadOnly: () => this.isReadOnly });
    this.#channel = new RelayChannel(client, threadId, this.id);
    const handlers = projectHandlers(
      (id) => ({ ...this.#project, call: (call, hooks) => this.#runToolCall(id, call, hooks) }),
      (request, sent) => consents.verify(request, sent),
    );
    this.#rpc = new RpcServer(this.#channel, PROJECT_RPC, handlers);
  }

  /** Resolves after `close`. Rejects when the server refuses this client, or is gone for good. */
  serve(): Promise<void> {
    return this.#channel
      .follow((wanted, openRunId) => this.#cancelUnwanted(wanted, openRunId))
      .finally(() => this.stopCalls());
  }

  /** Cancels all calls at once, whether or not the server can be reached. */
  stopCalls(): void {
    for (const id of this.#channel.runningCalls) this.#rpc.cancel(id);
  }

  /** Resolves when all calls have ended. */
  async close(): Promise<void> {
    this.#channel.close();
    this.stopCalls();
    await this.#rpc.idle();
  }

  /** A paused run wants none of its calls for now, but rejoins its tool calls when it resumes. */
  #cancelUnwanted(wanted: string[], openRunId: string | undefined): void {
    for (const id of this.#channel.runningCalls) {
      const mayBeRejoined = openRunId !== undefined && this.#begun.get(id) === openRunId;
      if (!mayBeRejoined && !wanted.includes(id)) this.#rpc.cancel(id);
    }
  }

  async #runToolCall(id: string, call: ProjectCall, hooks: CallHooks): Promise<ProjectResult> {
    if (call.isRepeat || this.#begun.has(id)) return INTERRUPTED;
    this.#begun.set(id, call.isCheck ? undefined : call.runId);
    if (this.isStopped) return NOT_RUN;
    return this.#project.call(call, hooks);
  }
}
