import { setTimeout as sleep } from 'node:timers/promises';
import { onAbort } from '../../core/abort.js';
import { isUnproven } from '../../core/checks.js';
import { codeOf, messageOf, TenonError } from '../../core/errors.js';
import type { TenonEvent } from '../../core/events.js';
import { newId } from '../../core/ids.js';
import { Inbox } from '../../core/inbox.js';
import { LEASE_MS } from '../../core/store.js';
import { Turns } from '../../core/turns.js';
import { LiveProgress } from '../../threads/live-progress.js';
import { ThreadRunner } from '../../threads/thread-runner.js';
import { type OwnedThread, saveStanding } from '../data/directory.js';
import { readAssignment } from '../data/slots.js';
import { assign } from './assign.js';
import type { Backend } from './backend.js';
import { type Claim, type Pause, settle, type Task, takeUp } from './claims.js';
import { attendLine } from './client-line.js';
import { Relay } from './relay.js';
import { remoteProject } from './remote-project.js';
import { conclude, executeRun } from './thread-work.js';

/** A run that has been the end of more workers than this is given up. */
const MAX_CRASHES = 5;

/** One worker's time with one thread: its runs, one after another, until it has no more or has to wait. */
export class WorkSession {
  readonly #backend: Backend;
  readonly #thread: OwnedThread;
  readonly #claim: Claim;
  readonly #store: Backend['store'];
  readonly #runner: ThreadRunner;
  readonly #relay = new Relay();
  readonly #live = new LiveProgress();
  readonly #standings = new Turns();
  readonly #measure: (event: TenonEvent) => void;
  #task: Task | undefined;
  #pause: { kind: Pause; reason: string } | undefined;
  #patience: NodeJS.Timeout | undefined;
  /** A `run.finished` is told only once its slot is free, since whoever hears of it counts on that. */
  readonly #untold: TenonEvent[] = [];

  constructor(backend: Backend, thread: OwnedThread, job: string) {
    const store = backend.store.forUser(thread.userId);
    const assignment = () => (this.#task as Task).assignment;
    this.#backend = backend;
    this.#thread = thread;
    this.#claim = { id: newId(), job };
    this.#store = store;
    this.#measure = backend.metrics.observer();
    this.#runner = new ThreadRunner({
      store,
      threadId: thread.id,
      signal: new AbortController().signal,
      nextRunId: () => this.#task?.order?.runId ?? newId(),
      settings: () => {
        const { maxCost, attended = true } = assignment().options;
        return { maxCost, approver: attended ? 'inbox' : undefined };
      },
      execute: (start, run) => {
        const { options, handedOver } = assignment();
        const lent =
          thread.kind === 'hybrid'
            ? remoteProject(this.#relay, run, handedOver === run.runId)
            : undefined;
        return executeRun(backend, { thread, store, start, options, lent }, run);
      },
      conclude: (ending, record) => conclude(backend, { thread, store }, ending, record),
      onEvent: (event) => this.#onEvent(event),
      assertOwn: async () => {
        // A worker that froze before it had the lease could get it after its successor is done.
        const { claim } = (await readAssignment(backend.db, thread.id)) ?? {};
        if (claim?.id !== this.#claim.id)
          throw new TenonError('stopped', 'Another worker has taken the thread over.');
      },
    });
  }

  async work(lost: AbortSignal): Promise<void> {
    const { fabric, metrics, log } = this.#backend;
    const first = await assign(this.#backend, this.#thread, (it) =>
      takeUp(it, this.#thread.id, this.#claim),
    );
    if (!first) return;
    this.#task = first;
    if (first.isTakenOver) log('info', 'taken over', { threadId: this.#thread.id });
    metrics.began(first.isTakenOver ? undefined : first.assignment.job?.time);
    const closers = [
      onAbort(lost, () => this.handOver()),
      fabric.toWorker.add(this.#thread.id, ({ type }) => {
        if (type === 'restate')
          for (const event of this.#live.restate()) fabric.events.notify(this.#thread.id, event);
        if (type === 'displaced') this.#askToPause('handing-over', 'Another client takes over.');
      }),
      this.#attend(),
      metrics.ended,
    ];
    try {
      if (first.isTakenOver && first.openRunId) await this.#runner.pause(this.#whyHandedOver);
      while (this.#task) this.#task = await this.#carryOut(this.#task);
    } finally {
      for (const close of closers) close();
      clearTimeout(this.#patience);
    }
  }

  /** Leaves the run for another worker, or for this server's next start. */
  handOver(): void {
    this.#askToPause('handing-over', this.#whyHandedOver);
  }

  get #whyHandedOver(): string {
    return this.#backend.fabric.isShared
      ? 'Another worker takes over.'
      : 'The server is restarting.';
  }

  #attend(): () => void {
    if (this.#thread.kind !== 'hybrid') return () => undefined;
    return attendLine(this.#backend.fabric, this.#thread.id, {
      relay: this.#relay,
      epoch: () => this.#store.lease?.epoch ?? this.#thread.leaseEpoch,
      openRunOf: (client) =>
        client === this.#task?.assignment.client
          ? (this.#runner.runId ?? this.#task?.openRunId)
          : undefined,
      onChange: () => this.#watchWaiting(),
    });
  }

  async #carryOut(task: Task): Promise<Task | undefined> {
    const { fabric, draining } = this.#backend;
    if (this.#pause?.kind === 'waiting') this.#pause = undefined;
    if (!this.#pause) {
      this.#relay.bind(task.assignment.client);
      await whenFree(() => this.#begin(task));
      this.#pauseRun();
      this.#watchWaiting();
      await this.#runner.idle();
    }
    await this.#standings.done;
    const untold = this.#untold.splice(0);
    // The store has failed. Among several workers, the job is then delivered again.
    const isBroken = untold.some(({ seq }) => seq === undefined);
    if (isBroken && fabric.isShared)
      throw new TenonError('store', 'This worker has lost the thread, or its database.');
    const pause = draining.aborted ? 'handing-over' : this.#pause?.kind;
    return assign(this.#backend, this.#thread, async (it) =>
      isBroken ? void (await it.save(undefined)) : settle(it, this.#claim, pause),
    ).finally(() => {
      for (const event of untold) fabric.events.notify(this.#thread.id, event);
    });
  }

  async #begin({
    assignment: { crashes = 0 },
    openRunId,
    order,
    isStopped,
  }: Task): Promise<unknown> {
    const runner = this.#runner;
    if (openRunId && crashes > MAX_CRASHES) {
      const why = `The run was given up, since ${crashes} times the process that had it ended. It may need too much memory.`;
      // Saving its work may be what ends them.
      return runner.abandon(new TenonError('failed', why), crashes === MAX_CRASHES + 1);
    }
    if (isStopped) return runner.abandon();
    if (!order) return openRunId && runner.recover();
    if (order.kind === 'compact') return runner.aside('compact');
    if (order.kind !== 'message') return runner.resume();
    const message = (await new Inbox(this.#store, this.#thread.id).pending('message')).find(
      ({ id }) => id === order.messageId,
    );
    return message && runner.send(message);
  }

  #askToPause(kind: Pause, reason: string): void {
    this.#pause = { kind, reason };
    this.#pauseRun();
  }

  #pauseRun(): void {
    if (!this.#pause || !this.#runner.runId) return;
    this.#relay.mute();
    // It fails when the thread is another's already, and stops the run all the same.
    this.#runner.pause(this.#pause.reason).catch(() => undefined);
  }

  /** A run that waits long for its client, or for a person, gives up its slot. */
  #watchWaiting(): void {
    const isHybrid = this.#thread.kind === 'hybrid';
    if (!this.#runner.runId || (isHybrid ? this.#relay.isPresent() : !this.#runner.isAsking)) {
      clearTimeout(this.#patience);
      this.#patience = undefined;
      return;
    }
    this.#patience ??= setTimeout(async () => {
      // A run that has its answer may need a long time to get its workspace ready again.
      const mayPause = isHybrid || (await this.#runner.lacksAnswer().catch(() => false));
      this.#patience = undefined;
      if (!mayPause) this.#watchWaiting();
      else if (!this.#pause)
        this.#askToPause(
          'waiting',
          isHybrid ? "The user's machine is away." : 'It waits for an answer.',
        );
    }, this.#backend.pauseAfterMs);
  }

  #onEvent(event: TenonEvent): void {
    const { db, fabric, log } = this.#backend;
    const { type, runId, threadId } = event;
    const placed = this.#live.apply(event);
    if (type === 'run.finished') this.#untold.push(event);
    else fabric.events.notify(threadId, placed);
    if (event.seq === undefined) return;

    this.#measure(event);
    if (type === 'run.finished') this.#relay.finish();
    if (!/^(run|approval)\./.test(type)) return;
    this.#watchWaiting();
    const ending = event.type === 'run.finished' ? event : undefined;
    const open = this.#runner.isAsking ? 'asking' : undefined;
    const standing = !ending
      ? open
      : isUnproven(ending.checks) && !ending.error
        ? (ending.checks.verdict ?? 'unproven')
        : ending.status;
    if (type !== 'run.paused')
      this.#standings
        .take(() => saveStanding(db, threadId, standing))
        .catch((error) => log('error', messageOf(error), { threadId }));
    if (type.startsWith('run.'))
      log('info', type, {
        threadId,
        runId,
        user: this.#thread.userId,
        status: ending?.status,
        code: ending?.error?.code,
      });
  }
}

/** A request, such as one for a pull request, may hold the thread for a while. */
async function whenFree(begin: () => Promise<unknown>): Promise<void> {
  for (const deadline = Date.now() + 20 * LEASE_MS; ; await sleep(200)) {
    try {
      return void (await begin());
    } catch (error) {
      if (codeOf(error) !== 'thread-busy' || Date.now() > deadline) throw error;
    }
  }
}
