import { within } from '../../core/abort.js';
import { messageOf } from '../../core/errors.js';
import { Turns } from '../../core/turns.js';
import { threadsWithIds } from '../data/directory.js';
import { readAssignment } from '../data/slots.js';
import type { Job } from '../fabric/fabric.js';
import type { Backend } from './backend.js';
import { WorkSession } from './work-session.js';

/** Runs that have outlived this many workers start one at a time, so that one which kills them does not take the others down with it. */
const SUSPECT = { crashes: 2, aloneMs: 10_000 };
const HAND_OVER_MS = 10_000;

/** Works the queue's jobs, until it is drained. */
export class Worker {
  readonly #backend: Backend;
  readonly #jobs = new Set<Promise<void>>();
  readonly #sessions = new Set<WorkSession>();
  readonly #suspects = new Turns();
  readonly #stopTaking: () => Promise<void>;

  constructor(backend: Backend) {
    this.#backend = backend;
    this.#stopTaking = backend.fabric.queue.work((job, lost) => {
      const done = this.#work(job, lost);
      const settled = done
        .catch((error) => backend.log('error', messageOf(error), { threadId: job.threadId }))
        .finally(() => this.#jobs.delete(settled));
      this.#jobs.add(settled);
      return done;
    });
  }

  /** Gives the runs some time to end, and hands the rest over. */
  async drain(ms: number): Promise<void> {
    await this.#stopTaking();
    await within(Promise.all(this.#jobs), ms);
    for (const session of this.#sessions) session.handOver();
    await within(Promise.all(this.#jobs), HAND_OVER_MS);
  }

  async #work({ id, threadId }: Job, lost: AbortSignal): Promise<void> {
    const { db, draining } = this.#backend;
    const [[thread], assignment] = await Promise.all([
      threadsWithIds(db, [threadId]),
      readAssignment(db, threadId),
    ]);
    if (!thread || assignment?.job?.id !== id) return;
    const session = new WorkSession(this.#backend, thread, id);
    const work = (): Promise<void> => {
      if (draining.aborted) session.handOver();
      this.#sessions.add(session);
      return session.work(lost).finally(() => this.#sessions.delete(session));
    };
    if (!assignment.claim || (assignment.crashes ?? 0) < SUSPECT.crashes) return work();
    const { done } = await this.#suspects.take(async () => {
      const begun = work();
      await within(
        begun.catch(() => undefined),
        SUSPECT.aloneMs,
      );
      return { done: begun };
    });
    return done;
  }
}
