import { newId } from '../../core/ids.js';
import type { OwnedThread } from '../data/directory.js';
import { type Assignment, type Situation, withSituation } from '../data/slots.js';
import type { Backend } from './backend.js';

export type Assigning = Situation & {
  /** Saves it, with a new job for whichever worker is free. Any that has the thread now loses it. */
  enqueue(assignment: Assignment): Promise<void>;
};

/** Changes a thread's assignment in one transaction with the queue. */
export async function assign<T>(
  { db, fabric }: Backend,
  thread: OwnedThread,
  work: (situation: Assigning) => Promise<T>,
): Promise<T> {
  let hasJob = false;
  const result = await withSituation(db, thread, (situation) =>
    work({
      ...situation,
      async enqueue(assignment) {
        const job = { id: newId(), time: Date.now() };
        await situation.save({ ...assignment, awaitsAnswer: undefined, job });
        await fabric.queue.add(situation.trx, { id: job.id, threadId: thread.id });
        hasJob = true;
      },
    }),
  );
  if (hasJob) fabric.queue.nudge();
  return result;
}
