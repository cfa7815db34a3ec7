import { ApiError } from '../../api/api-error.js';
import { within } from '../../core/abort.js';
import { codeOf, messageOf } from '../../core/errors.js';
import type { LiveProgress } from '../../threads/live-progress.js';
import { type OwnedThread, threadsToTend, threadsWithWork } from '../data/directory.js';
import type { Plant } from './plant.js';
import { type Beginning, ServedThread } from './served-thread.js';

const ENDING_MS = 6_000;
const RESTART = 'The server is restarting.';

/** The threads that are in use. Each is kept for as long as a request or a run has it. */
export class Scheduler {
  readonly #plant: Plant;
  readonly #inUse = new Map<string, { served: ServedThread; users: number }>();

  constructor(plant: Plant) {
    this.#plant = plant;
  }

  async use<T>(thread: OwnedThread, work: (served: ServedThread) => Promise<T>): Promise<T> {
    const entry = this.#inUse.get(thread.id) ?? {
      served: new ServedThread(this.#plant, thread),
      users: 0,
    };
    this.#inUse.set(thread.id, entry);
    entry.users++;
    try {
      return await work(entry.served);
    } finally {
      void entry.served.whenFree().then(() => {
        if (--entry.users === 0) this.#inUse.delete(thread.id);
      });
    }
  }

  /** Of a thread that is in use. */
  liveOf(threadId: string): LiveProgress | undefined {
    return this.#inUse.get(threadId)?.served.live;
  }

  async start<T>(thread: OwnedThread, beginning: Beginning<T>): Promise<T> {
    if (thread.deleted)
      throw new ApiError(409, 'usage', 'This thread is deleted. Restore it first.');
    const attempt = async (): Promise<T> => {
      if (this.#plant.draining.aborted) throw new ApiError(503, 'failed', RESTART, 2);
      return this.use(thread, (served) => served.start(beginning));
    };
    return attempt().catch(async (error) => {
      if (!(error instanceof ApiError && error.status === 429)) throw error;
      // Whoever has seen a run finish, or has stopped one, counts on its slot.
      const others = this.#served().filter((it) => it.thread.orgId === thread.orgId && it.hasSlot);
      await within(Promise.allSettled(others.map((it) => it.whenEnded())), ENDING_MS);
      return attempt();
    });
  }

  /** Goes on with paused work, if there is a slot for it. If not, the next call tries again. */
  async wake(thread: OwnedThread, client?: string): Promise<void> {
    if (!this.#plant.draining.aborted) await this.#tryWith(thread, (served) => served.wake(client));
  }

  /** After a start: whatever was running when the last server ended is paused, and so can be woken. */
  async takeOver(): Promise<void> {
    for (const thread of await threadsWithWork(this.#plant.db)) {
      if (thread.status === 'running')
        await this.#tryWith(thread, (served) => served.pause(RESTART));
    }
  }

  /** Stops the runs of users who were removed, and wakes those that wait for no client. */
  async tend(): Promise<void> {
    const tending = (await threadsToTend(this.#plant.db)).map((thread) =>
      thread.isOwnerRemoved ? this.#tryWith(thread, (served) => served.stop()) : this.wake(thread),
    );
    await Promise.all(tending);
  }

  /** Gives the runs some time to end, and pauses the rest. */
  async drain(ms: number): Promise<void> {
    await within(Promise.all(this.#served().map((it) => it.whenFree())), ms);
    const working = this.#served().filter(({ hasSlot }) => hasSlot);
    await Promise.all(
      working.map(({ thread }) => this.#tryWith(thread, (served) => served.pause(RESTART))),
    );
  }

  #served(): ServedThread[] {
    return [...this.#inUse.values()].map(({ served }) => served);
  }

  async #tryWith(
    thread: OwnedThread,
    work: (served: ServedThread) => Promise<void>,
  ): Promise<void> {
    await this.use(thread, work).catch((error) => {
      if (codeOf(error) !== 'limit')
        this.#plant.log('error', messageOf(error), { threadId: thread.id });
    });
  }
}
