import { within } from '../../core/abort.js';
import { messageOf } from '../../core/errors.js';
import { Turns } from '../../core/turns.js';
import { threadsWithIds } from '../data/directory.js';
import { readAssignment } from '../data/slots.js';
import type { Job } from '../fabric/fabric.js';
import type { Plant } from './plant.js';
import { Tenure } from './tenure.js';

/** Runs that have outlived this many workers start one at a time, so that one which kills them does not take the others down with it. */
const SUSPECT = { crashes: 2, aloneMs: 10_000 };
const HAND_OVER_MS = 10_000;

/** Works the queue's jobs, until it is drained. */
export class Worker {
  readonly #plant: Plant;
  readonly #jobs = new Set<Promise<void>>();
  readonly #tenures = new Set<Tenure>();
  readonly #suspects = new Turns();
  readonly #stopTaking: () => Promise<void>;

  constructor(plant: Plant) {
    this.#plant = plant;
    this.#stopTaking = plant.fabric.queue.work((job, lost) => {
      const done = this.#work(job, lost);
      const settled = done
        .catch((error) => plant.log('error', messageOf(error), { threadId: job.threadId }))
        .finally(() => this.#jobs.delete(settled));
      this.#jobs.add(settled);
      return done;
    });
  }

  /** Gives the runs some time to end, and hands the rest over. */
  async drain(ms: number): Promise<void> {
    await this.#stopTaking();
    await within(Promise.all(this.#jobs), ms);
    for (const tenure of this.#tenures) tenure.handOver();
    await within(Promise.all(this.#jobs), HAND_OVER_MS);
  }

  async #work({ id, threadId }: Job, lost: AbortSignal): Promise<void> {
    const { db, draining } = this.#plant;
    const [[thread], assignment] = await Promise.all([
      threadsWithIds(db, [threadId]),
      readAssignment(db, threadId),
    ]);
    if (!thread || assignment?.job?.id !== id) return;
    const tenure = new Tenure(this.#plant, thread, id);
    const work = (): Promise<void> => {
      if (draining.aborted) tenure.handOver();
      this.#tenures.add(tenure);
      return tenure.work(lost).finally(() => this.#tenures.delete(tenure));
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
