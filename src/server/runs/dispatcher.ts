import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError } from '../../api/api-error.js';
import type { Starting } from '../../api/client.js';
import type { RunOptions } from '../../api/schemas.js';
import { codeOf, messageOf } from '../../core/errors.js';
import { ThreadState } from '../../core/folds/thread-state.js';
import { newId } from '../../core/ids.js';
import type { ItemOf } from '../../core/inbox.js';
import { threadBusy } from '../../core/store.js';
import { ThreadPost } from '../../threads/thread-post.js';
import { storeIn } from '../data/database.js';
import { type OwnedThread, threadsToTend } from '../data/directory.js';
import { getOrg } from '../data/orgs.js';
import { type Assignment, isAnyStopping, type Order, readAssignment } from '../data/slots.js';
import { assertWithinBudget } from '../data/usage.js';
import { type Assigning, assign } from './assign.js';
import type { Backend } from './backend.js';
import { clientsPresent } from './client-line.js';
import { endUnstarted } from './end-unstarted.js';

/** How long a request waits for a run that has been stopped. */
const ENDING_MS = 6_000;
const LOOK_MS = 25;

export type Wish = Omit<ItemOf<'message'>, 'kind'> | 'resume' | 'compact';

/** Takes requests to start, wake and stop runs. It runs none: all that it decides is in the database, for any worker. */
export class Dispatcher {
  readonly #backend: Backend;

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  /** Gives the id of the run that is then under way, or that waits for a worker. Nothing, if there is nothing to resume. */
  async start(thread: OwnedThread, wish: Wish, starting: Starting): Promise<string | undefined> {
    const { db, fabric, draining } = this.#backend;
    if (thread.deleted)
      throw new ApiError(409, 'usage', 'This thread is deleted. Restore it first.');
    if (draining.aborted) throw new ApiError(503, 'failed', 'The server is restarting.', 2);
    const options = await this.#optionsFor(thread, starting.options);
    await this.whenEnded(thread);
    const client = await this.#clientFor(thread, starting.client);
    const attempt = () =>
      assign(this.#backend, thread, (situation) =>
        this.#take(situation, thread, wish, { options, client }),
      );
    const runId = await attempt().catch(async (error) => {
      if (!(error instanceof ApiError && error.status === 429)) throw error;
      // Whoever has stopped a run counts on its slot.
      if (await whileTrue(() => isAnyStopping(db, thread.orgId))) await sleep(10 * LOOK_MS);
      return attempt();
    });
    fabric.wakes.notify(thread.id, undefined);
    return runId;
  }

  /** Goes on with paused work, if there is a slot for it. A hybrid thread's goes on only for the client that had it. */
  async wake(
    thread: OwnedThread,
    { client, hasAnswer }: { client?: string; hasAnswer?: boolean } = {},
  ): Promise<void> {
    if (hasAnswer)
      await assign(
        this.#backend,
        thread,
        async ({ assignment, save }) =>
          assignment?.awaitsAnswer && save({ ...assignment, awaitsAnswer: false }),
      );
    await assign(this.#backend, thread, async ({ assignment, enqueue }) => {
      if (
        assignment?.state === 'paused' &&
        assignment.client === client &&
        !assignment.awaitsAnswer
      )
        await enqueue({ ...assignment, state: 'running' });
    }).catch((error) => (codeOf(error) === 'limit' ? undefined : Promise.reject(error)));
  }

  async stop(thread: OwnedThread, wanted?: string): Promise<void> {
    const wasPaused = await assign(this.#backend, thread, async (situation) => {
      const { trx, assignment, openRunId, order, last, enqueue } = situation;
      const runIds = [openRunId, order?.runId].filter(
        (it): it is string => it !== undefined && it === (wanted ?? it),
      );
      if (!assignment || runIds.length === 0) return false;
      const isUnstarted = order && !openRunId && !assignment.claim;
      if (isUnstarted && (await endUnstarted(situation, thread, order))) return false;
      for (const runId of runIds)
        await storeIn(trx).post(thread.id, { kind: 'stop', id: `stop:${runId}`, runId });
      if (assignment.state === 'paused') await enqueue({ ...assignment, state: 'stopping' });
      // A pause is in the log a moment before its worker lets go.
      return assignment.state === 'paused' || last?.type === 'run.paused';
    });
    this.#backend.fabric.wakes.notify(thread.id, undefined);
    if (wasPaused) await this.whenEnded(thread);
  }

  /** Waits a while for a run that has been stopped, or has said its last word, to give back its slot. */
  async whenEnded(thread: OwnedThread): Promise<void> {
    if (!(await readAssignment(this.#backend.db, thread.id))) return;
    await whileTrue(() =>
      assign(this.#backend, thread, async ({ assignment, openRunId, order, isStopped }) => {
        const runId = order?.runId ?? openRunId;
        return assignment !== undefined && (runId === undefined || isStopped(runId));
      }),
    );
  }

  /** No run starts meanwhile. `work` gets a store that holds the thread's lease. */
  async whileIdle<T>(
    thread: OwnedThread,
    work: (store: Backend['store']) => Promise<T>,
  ): Promise<T> {
    await this.whenEnded(thread);
    if (await readAssignment(this.#backend.db, thread.id)) throw threadBusy(thread.id, 'a run');
    const store = this.#backend.store.forUser(thread.userId);
    return new ThreadPost(store, thread.id).whileIdle(() => work(store));
  }

  /** Stops the runs of users who were removed, and wakes those that wait for nothing but a slot. */
  async tend(): Promise<void> {
    for (const thread of await threadsToTend(this.#backend.db)) {
      await (thread.isOwnerRemoved ? this.stop(thread) : this.wake(thread)).catch((error) =>
        this.#backend.log('error', messageOf(error), { threadId: thread.id }),
      );
    }
  }

  async #take(
    situation: Assigning,
    thread: OwnedThread,
    wish: Wish,
    { options, client }: Pick<Assignment, 'options' | 'client'>,
  ): Promise<string | undefined> {
    const { trx, assignment: before, openRunId, isStopped } = situation;
    const isSameClient = !before || before.client === client;
    // To its own client a paused run is still under way, and a message must not end it.
    const current =
      before && isSameClient
        ? [situation.order?.runId, openRunId].find((it) => it && !isStopped(it))
        : undefined;
    if (current && wish === 'compact') throw threadBusy(thread.id, 'a run');
    const order = current ? undefined : await orderFor(wish, situation, thread.id);
    const runId = current ?? order?.runId ?? (wish === 'resume' ? openRunId : undefined);
    if (!runId) return undefined;

    const next: Assignment = {
      ...before,
      state: 'running',
      options,
      client,
      order: order ?? situation.order,
    };
    if (!isSameClient) next.handedOver = openRunId;
    if (typeof wish === 'object') {
      await storeIn(trx).post(thread.id, { ...wish, kind: 'message' });
      // The run under way keeps its own options, and the message's are for the run that it may start.
      if (current)
        Object.assign(next, {
          options: before?.options,
          queued: [...(before?.queued ?? []), [wish.id, options]],
        });
    }
    await (before && before.state !== 'paused' && isSameClient
      ? situation.save(next)
      : situation.enqueue(next));
    if (!isSameClient) this.#backend.fabric.toWorker.notify(thread.id, { type: 'displaced' });
    return runId;
  }

  /** A model that may not be used is refused here, before any message is stored. */
  async #optionsFor(
    { orgId, userId, model }: OwnedThread,
    given: RunOptions = {},
  ): Promise<RunOptions> {
    const { db, models } = this.#backend;
    const options =
      model && !given.model
        ? { ...given, model: [model], chosen: { ...given.chosen, model: true } }
        : given;
    await models.sourceFor(await getOrg(db, orgId), userId, options);
    await assertWithinBudget(db, orgId);
    return options;
  }

  async #clientFor(thread: OwnedThread, given: string | undefined): Promise<string | undefined> {
    if (thread.kind !== 'hybrid') return undefined;
    const { state, client } = (await readAssignment(this.#backend.db, thread.id)) ?? {};
    const busy = state === 'running' ? client : undefined;
    if (given && (busy ?? given) === given) return given;
    const present = await clientsPresent(this.#backend.fabric, thread.id);
    if (given && busy && present.includes(busy)) throw threadBusy(thread.id, 'another terminal');
    const known = given ?? busy ?? present.at(-1);
    if (known) return known;
    const fix = `Open it there with: tenon --session ${thread.id}`;
    throw new ApiError(
      409,
      'usage',
      `This thread's tools are on a machine that is not connected. ${fix}`,
    );
  }
}

/** A run that is open needs none to go on. */
async function orderFor(
  wish: Wish,
  { trx, openRunId, inbox, isStopped }: Assigning,
  threadId: string,
): Promise<Order | undefined> {
  const runId = newId();
  if (typeof wish === 'object') return { runId, kind: 'message', messageId: wish.id };
  if (wish === 'compact') return { runId, kind: wish };
  if (openRunId && !isStopped(openRunId)) return undefined;
  const state = ThreadState.of(await storeIn(trx).read(threadId, 0));
  return state.unfinished || inbox.some(({ kind }) => kind === 'message')
    ? { runId, kind: wish }
    : undefined;
}

/** Gives whether it had to wait. */
async function whileTrue(condition: () => Promise<boolean>): Promise<boolean> {
  const deadline = Date.now() + ENDING_MS;
  let hasWaited = false;
  while (Date.now() < deadline && (await condition())) hasWaited = await sleep(LOOK_MS, true);
  return hasWaited;
}
