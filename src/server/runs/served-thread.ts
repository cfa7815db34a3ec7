import { isDeepStrictEqual } from 'node:util';
import { ApiError } from '../../api/api-error.js';
import type { Starting } from '../../api/client.js';
import type { RelayEvent } from '../../api/relay.js';
import type { RunOptions } from '../../api/schemas.js';
import { isUnproven } from '../../core/checks.js';
import { messageOf } from '../../core/errors.js';
import type { TenonEvent } from '../../core/events.js';
import { threadBusy } from '../../core/store.js';
import { Turns } from '../../core/turns.js';
import { LiveProgress } from '../../threads/live-progress.js';
import { ThreadPost } from '../../threads/thread-post.js';
import { ThreadRunner } from '../../threads/thread-runner.js';
import { type OwnedThread, saveStanding } from '../data/directory.js';
import { getOrg } from '../data/orgs.js';
import {
  type Assignment,
  dropAssignment,
  readAssignment,
  saveAssignment,
  takeSlot,
} from '../data/slots.js';
import { assertWithinBudget } from '../data/usage.js';
import type { Plant } from './plant.js';
import { Relay } from './relay.js';
import { remoteProject } from './remote-project.js';
import { conclude, executeRun, type Start } from './thread-work.js';

/** `messageId` is that of the message which `begin` is to send, if it sends one. */
export type Beginning<T> = Starting & {
  messageId?: string;
  begin(runner: ThreadRunner): Promise<T>;
};

const NEVER = new AbortController().signal;

/** One thread on the server: its slot, its runs, and whoever they wait for. */
export class ServedThread {
  readonly post: ThreadPost;
  readonly relay = new Relay();
  readonly live = new LiveProgress();
  readonly thread: OwnedThread;
  readonly #plant: Plant;
  readonly #runner: ThreadRunner;
  /** A slot is taken and freed in turn with whatever starts, stops or pauses a run. */
  readonly #turns = new Turns();
  #assignment: Assignment | undefined;
  #slot: { freed: Promise<void>; free(): void } | undefined;
  #patience: NodeJS.Timeout | undefined;

  constructor(plant: Plant, thread: OwnedThread) {
    const store = plant.store.forUser(thread.userId);
    this.#plant = plant;
    this.thread = thread;
    this.post = new ThreadPost(store, thread.id);
    this.#runner = new ThreadRunner({
      store,
      threadId: thread.id,
      signal: NEVER,
      mayGoOn: () => !plant.draining.aborted,
      settings: (start) => {
        const { maxCost, attended = true } = this.#optionsFor(start);
        return { maxCost, approver: attended ? 'inbox' : undefined };
      },
      execute: (start, run) => {
        const isHandedOver = this.#assignment?.isHandedOver ?? false;
        const lent =
          thread.kind === 'hybrid' ? remoteProject(this.relay, run, isHandedOver) : undefined;
        return executeRun(plant, { thread, start, options: this.#optionsFor(start), lent }, run);
      },
      conclude: (ending, record) => conclude(plant, thread, ending, record),
      onEvent: (event) => this.#onEvent(event),
    });
  }

  get hasSlot(): boolean {
    return this.#slot !== undefined;
  }

  async whenFree(): Promise<void> {
    while (this.#slot) await this.#slot.freed;
  }

  /** Settles once a run that has said its last word has given back its slot. */
  async whenEnded(): Promise<void> {
    await this.#runner.ending();
    await this.#turns.take(() => this.#freeIfIdle());
  }

  /** No run starts meanwhile. */
  whileIdle<T>(work: () => Promise<T>): Promise<T> {
    return this.#inTurn(async () => {
      if (this.#assignment) throw threadBusy(this.thread.id, 'a run');
      return work();
    });
  }

  /** Gets a slot, unless a run is under way, and lets `begin` start one. */
  start<T>(beginning: Beginning<T>): Promise<T> {
    return this.#inTurn(async () => {
      await this.#runner.ending();
      const client = this.#clientFor(beginning);
      const isSameClient = client === this.#assignment?.client;
      if (this.#runner.runId && !isSameClient) {
        if (this.relay.isPresent()) throw threadBusy(this.thread.id, 'another terminal');
        await this.#pause('Another client takes over.');
      }
      await this.#assign(beginning, client);
      return this.#run(async (runner) => {
        // To its own client a paused run is still under way, and a message must not end it.
        if (isSameClient && this.#assignment?.openRunId) await runner.recover();
        return beginning.begin(runner);
      });
    });
  }

  /** Goes on with paused work. A hybrid thread's goes on only for the client that had it. */
  wake(client?: string): Promise<void> {
    return this.#inTurn(async () => {
      const assignment = this.#assignment;
      if (!assignment || this.#slot || assignment.client !== client || assignment.awaitsAnswer)
        return;
      await takeSlot(this.#plant.db, this.thread, assignment);
      await this.#run((runner) => runner.recover());
    });
  }

  /** An answer is in the inbox, so a run that paused for one can be woken. */
  noteAnswer(): Promise<void> {
    return this.#inTurn(async () => {
      if (!this.#assignment?.awaitsAnswer) return;
      this.#assignment.awaitsAnswer = false;
      await saveAssignment(this.#plant.db, this.thread, 'paused', this.#assignment);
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
      this.#watchWaiting();
      return () => {
        disconnect();
        this.#watchWaiting();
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
    const known = client ?? (this.#runner.runId ? this.#assignment?.client : this.relay.anyClient);
    if (known) return known;
    const fix = `Open it there with: tenon --session ${this.thread.id}`;
    throw new ApiError(
      409,
      'usage',
      `This thread's tools are on a machine that is not connected. ${fix}`,
    );
  }

  #optionsFor({ messageId }: Start): RunOptions {
    return (
      new Map(this.#assignment?.queued).get(messageId ?? '') ?? this.#assignment?.options ?? {}
    );
  }

  async #assign(
    { options: given = {}, messageId }: Beginning<unknown>,
    client: string | undefined,
  ): Promise<void> {
    const { db, models } = this.#plant;
    const { orgId, userId, model } = this.thread;
    const options =
      model && !given.model
        ? { ...given, model: [model], chosen: { ...given.chosen, model: true } }
        : given;
    // A model that may not be used is refused here, before any message is stored.
    await models.sourceFor(await getOrg(db, orgId), userId, options);
    await assertWithinBudget(db, orgId);

    const before = this.#assignment;
    const next: Assignment = { ...before, options, client, awaitsAnswer: false };
    if (before && before.client !== client) next.isHandedOver = true;
    else if (before && messageId) {
      // The run under way keeps its own, and the message's are for the run that it may start.
      next.options = before.options;
      if (!isDeepStrictEqual(options, before.options))
        next.queued = [...(before.queued ?? []), [messageId, options]];
    }
    await (this.#runner.runId
      ? saveAssignment(db, this.thread, 'running', next)
      : takeSlot(db, this.thread, next));
    this.#assignment = next;
  }

  async #run<T>(begin: (runner: ThreadRunner) => Promise<T>): Promise<T> {
    let free = (): void => undefined;
    const freed = new Promise<void>((resolve) => {
      free = resolve;
    });
    this.#slot ??= { freed, free };
    this.relay.bind(this.#assignment?.client);
    try {
      return await begin(this.#runner);
    } finally {
      this.#watchWaiting();
      this.#runner
        .idle()
        .then(() => this.#turns.take(() => this.#freeIfIdle()))
        .catch((error) => this.#logFailure(error));
    }
  }

  async #pause(reason: string): Promise<void> {
    const assignment = this.#assignment;
    if (!assignment) return;
    this.relay.mute();
    assignment.openRunId = await this.#runner.pause(reason);
    await this.#free(await this.post.hasMessages());
  }

  async #freeIfIdle(): Promise<void> {
    if (!this.#slot || this.#runner.runId) return;
    await this.#free(this.#plant.draining.aborted && (await this.post.hasMessages()));
  }

  /** The assignment is kept while there is work to go on with. */
  async #free(hasWork = false): Promise<void> {
    const { db } = this.#plant;
    const [slot, kept] = [
      this.#slot,
      hasWork || this.#assignment?.openRunId ? this.#assignment : undefined,
    ];
    this.#assignment = kept;
    this.#slot = undefined;
    this.#watchWaiting();
    await (kept
      ? saveAssignment(db, this.thread, 'paused', kept)
      : dropAssignment(db, this.thread.id)
    ).finally(slot?.free);
  }

  get #isWaiting(): boolean {
    if (!this.#slot) return false;
    return this.thread.kind === 'hybrid' ? !this.relay.isPresent() : this.#runner.isAsking;
  }

  /** A run that waits long for its client, or for a person, gives up its slot. */
  #watchWaiting(): void {
    if (!this.#isWaiting) {
      clearTimeout(this.#patience);
      this.#patience = undefined;
      return;
    }
    const pauseIfWaiting = async (): Promise<void> => {
      this.#patience = undefined;
      if (!this.#isWaiting || !this.#assignment) return;
      const isHybrid = this.thread.kind === 'hybrid';
      this.#assignment.awaitsAnswer = !isHybrid;
      await this.#pause(isHybrid ? "The user's machine is away." : 'It waits for an answer.');
    };
    const later = () => this.#inTurn(pauseIfWaiting).catch((error) => this.#logFailure(error));
    this.#patience ??= setTimeout(later, this.#plant.pauseAfterMs);
  }

  #onEvent(event: TenonEvent): void {
    const { type, runId } = event;
    const assignment = this.#assignment;
    if (assignment && type === 'run.started')
      Object.assign(assignment, { openRunId: runId, isHandedOver: false });
    if (assignment && type === 'run.finished') assignment.openRunId = undefined;
    if (type === 'run.finished') this.relay.finish();
    if (type.startsWith('approval.')) this.#watchWaiting();
    this.#noteStanding(event);
    this.live.apply(event);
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

  #noteStanding(event: TenonEvent): void {
    if (!/^(run\.(started|finished)|approval\..*)$/.test(event.type)) return;
    const open = this.#runner.isAsking ? 'asking' : undefined;
    const standing =
      event.type !== 'run.finished'
        ? open
        : isUnproven(event.checks) && !event.error
          ? 'unproven'
          : event.status;
    saveStanding(this.#plant.db, this.thread.id, standing).catch((error) =>
      this.#logFailure(error),
    );
  }

  #logFailure(error: unknown): void {
    this.#plant.log('error', messageOf(error), { threadId: this.thread.id });
  }
}
