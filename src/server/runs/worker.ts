import { within } from '../../core/abort.js';
import { messageOf } from '../../core/errors.js';
import { newId } from '../../core/ids.js';
import { Mutex } from '../../core/mutex.js';
import type { QueueEntry } from '../cluster/cluster.js';
import type { ServerContext } from '../context.js';
import { readJob } from '../data/jobs.js';
import { type OwnedThread, threadsWithIds } from '../data/threads.js';
import { JobRunner } from './job-runner.js';
import { withJob } from './job-transaction.js';
import { claimJob } from './job-transitions.js';

/**
 * Jobs whose workers have died this often start one at a time, so that a job that kills its
 * worker does not get the other jobs given up with it.
 */
const CRASH_LOOP = { crashes: 2, staggerMs: 10_000 };
const HAND_OVER_MS = 10_000;

/** Claims and runs the jobs that the queue delivers, until it is drained. */
export class Worker {
  readonly #context: ServerContext;
  readonly #running = new Set<Promise<void>>();
  /** Aborts when the time for draining is up. */
  readonly #drained = new AbortController();
  readonly #staggeredStarts = new Mutex();
  readonly #unsubscribe: () => Promise<void>;

  constructor(context: ServerContext) {
    this.#context = context;
    this.#unsubscribe = context.cluster.queue.subscribe((entry, lost) => {
      const done = this.#receive(entry, lost);
      const settled = done
        .catch((error) => context.log('error', messageOf(error), { threadId: entry.threadId }))
        .finally(() => this.#running.delete(settled));
      this.#running.add(settled);
      return done;
    });
  }

  /** Gives the active runs `ms` to end, and hands the rest over. */
  async drain(ms: number): Promise<void> {
    await this.#unsubscribe();
    await within(Promise.all(this.#running), ms);
    this.#drained.abort();
    await within(Promise.all(this.#running), HAND_OVER_MS);
  }

  async #receive({ id, threadId }: QueueEntry, lost: AbortSignal): Promise<void> {
    const { db } = this.#context;
    const [[thread], job] = await Promise.all([
      threadsWithIds(db, [threadId]),
      readJob(db, threadId),
    ]);
    if (!thread || job?.entry?.id !== id) return;
    if (!job.claim || (job.crashes ?? 0) < CRASH_LOOP.crashes) return this.#run(thread, id, lost);
    // The promise is wrapped so that the next start waits only for `staggerMs`, not for this job.
    const { done } = await this.#staggeredStarts.runExclusive(async () => {
      const started = this.#run(thread, id, lost);
      await within(
        started.catch(() => undefined),
        CRASH_LOOP.staggerMs,
      );
      return { done: started };
    });
    return done;
  }

  async #run(thread: OwnedThread, entryId: string, lost: AbortSignal): Promise<void> {
    const { draining, metrics, log } = this.#context;
    // A job that arrives during the drain is handed over at once.
    const handOvers = draining.aborted ? [draining] : [lost, this.#drained.signal];
    const claim = { id: newId(), job: entryId };
    const claimed = await withJob(this.#context, thread, (tx) => claimJob(tx, claim));
    if (!claimed) return;
    if (claimed.isTakeover) log('info', 'taken over', { threadId: thread.id });
    const runner = new JobRunner(this.#context, thread, claim, claimed);
    metrics.jobStarted(claimed.isTakeover ? undefined : claimed.job.entry?.time);
    await runner.run(handOvers, claimed).finally(() => metrics.jobEnded());
  }
}
