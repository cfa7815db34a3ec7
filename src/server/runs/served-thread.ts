import { ApiError } from '../../api/api-error.js';
import type { Starting } from '../../api/client.js';
import type { RelayEvent } from '../../api/relay.js';
import type { RunOptions } from '../../api/schemas.js';
import { messageOf } from '../../core/errors.js';
import type { RunStarted, TenonEvent } from '../../core/events.js';
import type { Listeners } from '../../core/listeners.js';
import type { Project } from '../../core/project.js';
import type { Run } from '../../core/run.js';
import { type Store, threadBusy } from '../../core/store.js';
import { Turns } from '../../core/turns.js';
import type { SqlStore } from '../../store/sql-store.js';
import { compactThread } from '../../threads/compact-thread.js';
import { openLibrary } from '../../threads/open-library.js';
import { ThreadPost } from '../../threads/thread-post.js';
import { ThreadRunner } from '../../threads/thread-runner.js';
import type { Database } from '../data/database.js';
import type { OwnedThread } from '../data/directory.js';
import { getOrg } from '../data/orgs.js';
import {
  type Assignment,
  dropAssignment,
  readAssignment,
  saveAssignment,
  takeSlot,
} from '../data/slots.js';
import { assertWithinBudget } from '../data/usage.js';
import type { Log } from '../log.js';
import { Relay } from './relay.js';
import { remoteProject } from './remote-project.js';
import type { ServerModels } from './server-models.js';

/** What all of a server's threads share. */
export interface Plant {
  db: Database;
  store: SqlStore;
  models: ServerModels;
  listeners: Listeners<TenonEvent>;
  log: Log;
  /** That of a thread that has none. */
  noProject: Project;
  /** How long a run waits for its client before it pauses. */
  pauseAfterMs: number;
}

type Begin<T> = (runner: ThreadRunner) => Promise<T>;

const NEVER = new AbortController().signal;

/** One thread on the server: its slot, its runs, and the client that runs its tools. */
export class ServedThread {
  readonly post: ThreadPost;
  readonly relay = new Relay();
  readonly thread: OwnedThread;
  readonly #plant: Plant;
  readonly #store: Store;
  readonly #runner: ThreadRunner;
  /** A slot is taken and freed in turn with whatever starts, stops or pauses a run. */
  readonly #turns = new Turns();
  #assignment: Assignment | undefined;
  #hasSlot = false;
  #settled: Promise<void> = Promise.resolve();
  #absence: NodeJS.Timeout | undefined;

  constructor(plant: Plant, thread: OwnedThread) {
    this.#plant = plant;
    this.thread = thread;
    this.#store = plant.store.forUser(thread.userId);
    this.post = new ThreadPost(this.#store, thread.id);
    this.#runner = new ThreadRunner({
      store: this.#store,
      threadId: thread.id,
      signal: NEVER,
      settings: () => {
        const { maxCost, attended = true } = this.#assignment?.options ?? {};
        return { maxCost, approver: attended ? 'inbox' : undefined };
      },
      execute: (start, run) => this.#execute(start, run),
      onEvent: (event) => this.#onEvent(event),
    });
  }

  get hasSlot(): boolean {
    return this.#hasSlot;
  }

  /** Settles when it holds no slot. */
  async whenFree(): Promise<void> {
    while (this.#hasSlot) await Promise.all([this.#turns.done, this.#settled]);
  }

  /** Settles once a run that has said its last word has given back its slot. */
  async whenEnded(): Promise<void> {
    await this.#runner.ending();
    if (!this.#runner.runId) await this.#settled;
  }

  /** Gets a slot, unless a run is under way, and lets `begin` start one. */
  start<T>(starting: Starting, begin: Begin<T>): Promise<T> {
    return this.#inTurn(async () => {
      await this.#runner.ending();
      const client = this.#clientFor(starting);
      if (this.#runner.runId && client !== this.#assignment?.client) {
        if (this.relay.isPresent()) throw threadBusy(this.thread.id, 'another terminal');
        await this.#pause('Another client takes over.');
      }
      const before = this.#assignment;
      const { model } = this.thread;
      const options = starting.options ?? before?.options ?? {};
      const isHandedOver = before?.isHandedOver || (before && before.client !== client);
      const chosen =
        model && !options.model
          ? { model: [model], chosen: { ...options.chosen, model: true } }
          : {};
      await this.#assign({ ...before, options: { ...options, ...chosen }, client, isHandedOver });
      return this.#run(begin);
    });
  }

  /** Goes on with paused work. A hybrid thread's goes on only for the client that had it. */
  wake(client?: string): Promise<void> {
    return this.#inTurn(async () => {
      const assignment = this.#assignment;
      if (!assignment || this.#hasSlot || assignment.client !== client) return;
      await takeSlot(this.#plant.db, this.thread, assignment);
      await this.#run((runner) => runner.recover());
    });
  }

  stop(runId?: string): Promise<void> {
    return this.#inTurn(async () => {
      const active = this.#runner.runId;
      if (active) {
        this.#runner.expectEnd(runId ?? active);
        return this.post.stop(runId ?? active);
      }
      if (!this.#assignment || (runId && runId !== this.#assignment.openRunId)) return;
      this.relay.bind(this.#assignment.client);
      await this.#runner.abandon('The run was stopped.');
      await this.#free();
    });
  }

  pause(reason: string): Promise<void> {
    return this.#inTurn(() => this.#pause(reason));
  }

  /** Gives the function that ends the connection. */
  connect(client: string, send: (event: RelayEvent) => void): Promise<() => void> {
    return this.#inTurn(async () => {
      const openRunId =
        this.#assignment?.client === client ? this.#assignment.openRunId : undefined;
      const disconnect = this.relay.connect(client, send, openRunId);
      this.#watchClient();
      return () => {
        disconnect();
        this.#watchClient();
      };
    });
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    return this.#turns.take(async () => {
      this.#assignment ??= await readAssignment(this.#plant.db, this.thread.id);
      return work();
    });
  }

  #clientFor({ client }: Starting): string | undefined {
    if (this.thread.kind !== 'hybrid') return undefined;
    const own = this.#runner.runId ? this.#assignment?.client : this.relay.anyClient;
    if (client ?? own) return client ?? own;
    const fix = `Open it there with: tenon --session ${this.thread.id}`;
    throw new ApiError(
      409,
      'usage',
      `This thread's tools are on a machine that is not connected. ${fix}`,
    );
  }

  async #assign(assignment: Assignment): Promise<void> {
    const { db, models } = this.#plant;
    const { orgId, userId } = this.thread;
    // A model that may not be used is refused here, before any message is stored.
    models.sourceFor(await getOrg(db, orgId), userId, assignment.options);
    await assertWithinBudget(db, orgId);
    if (this.#runner.runId) await saveAssignment(db, this.thread, 'running', assignment);
    else await takeSlot(db, this.thread, assignment);
    this.#assignment = assignment;
  }

  async #run<T>(begin: Begin<T>): Promise<T> {
    this.#hasSlot = true;
    this.relay.bind(this.#assignment?.client);
    try {
      return await begin(this.#runner);
    } finally {
      this.#watchClient();
      const freeIfIdle = async () =>
        void (this.#runner.runId || (this.#hasSlot && (await this.#free())));
      this.#settled = this.#runner
        .idle()
        .then(() => this.#turns.take(freeIfIdle))
        .catch((error) => this.#logFailure(error));
    }
  }

  async #pause(reason: string): Promise<void> {
    if (!this.#assignment) return;
    this.relay.mute();
    this.#assignment.openRunId = await this.#runner.pause(reason);
    const hasMessages = (await this.#store.pending(this.thread.id)).some(
      ({ kind }) => kind === 'message',
    );
    await this.#free(hasMessages);
  }

  /** The assignment is kept while there is work to go on with. */
  async #free(hasWork = false): Promise<void> {
    const { db } = this.#plant;
    const kept = hasWork || this.#assignment?.openRunId ? this.#assignment : undefined;
    this.#assignment = kept;
    this.#hasSlot = false;
    this.#watchClient();
    await (kept
      ? saveAssignment(db, this.thread, 'paused', kept)
      : dropAssignment(db, this.thread.id));
  }

  #watchClient(): void {
    if (this.thread.kind !== 'hybrid' || !this.#hasSlot || this.relay.isPresent()) {
      clearTimeout(this.#absence);
      this.#absence = undefined;
      return;
    }
    const pauseIfAway = async (): Promise<void> => {
      this.#absence = undefined;
      if (this.#hasSlot && !this.relay.isPresent())
        await this.#pause("The user's machine is away.");
    };
    const later = () => this.#inTurn(pauseIfAway).catch((error) => this.#logFailure(error));
    this.#absence ??= setTimeout(later, this.#plant.pauseAfterMs);
  }

  async #execute({ agent, isAside }: Omit<RunStarted, 'type'>, run: Run): Promise<unknown> {
    const { db, models, noProject } = this.#plant;
    const { options = {} as RunOptions, isHandedOver = false } = this.#assignment ?? {};
    const source = models.sourceFor(
      await getOrg(db, this.thread.orgId),
      this.thread.userId,
      options,
    );
    if (isAside) return compactThread(source, run);
    const project =
      this.thread.kind === 'hybrid' ? remoteProject(this.relay, run, isHandedOver) : noProject;
    return (await openLibrary(project, source, options)).run(agent, undefined, run);
  }

  #onEvent(event: TenonEvent): void {
    const { type, runId } = event;
    if (this.#assignment && type === 'run.started')
      Object.assign(this.#assignment, { openRunId: runId, isHandedOver: false });
    if (this.#assignment && type === 'run.finished') this.#assignment.openRunId = undefined;
    if (type === 'run.finished') this.relay.finish();
    this.#plant.listeners.notify(this.thread.id, event);
    if (!type.startsWith('run.')) return;
    const ending =
      event.type === 'run.finished' ? { status: event.status, code: event.error?.code } : {};
    this.#plant.log('info', type, {
      threadId: this.thread.id,
      runId,
      user: this.thread.userId,
      ...ending,
    });
  }

  #logFailure(error: unknown): void {
    this.#plant.log('error', messageOf(error), { threadId: this.thread.id });
  }
}
