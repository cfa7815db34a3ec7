// How a worker takes a thread's work up, and what becomes of it when a run is over.
import { newId } from '../../core/ids.js';
import { storeIn } from '../data/database.js';
import type { Assignment, Order } from '../data/slots.js';
import type { Assigning } from './assign.js';

/** What a worker is to do next. */
export interface Task {
  assignment: Assignment;
  openRunId: string | undefined;
  order: Order | undefined;
  /** The open run is only to be ended. */
  isStopped: boolean;
}

export type Claim = NonNullable<Assignment['claim']>;

/** `waiting`: for a person or a client. `handing-over`: this worker is not to go on. */
export type Pause = 'waiting' | 'handing-over';

/** Nothing, if the job is an old one. `isTakenOver`: the worker before did not let go. */
export async function takeUp(
  situation: Assigning,
  threadId: string,
  claim: Claim,
): Promise<(Task & { isTakenOver: boolean }) | undefined> {
  const { assignment: before, trx, save } = situation;
  if (before?.job?.id !== claim.job || before.state === 'paused') return undefined;
  const isTakenOver = before.claim !== undefined && before.claim.id !== claim.id;
  const crashes = (before.crashes ?? 0) + Number(isTakenOver && before.claim?.job === claim.job);
  const assignment = { ...before, claim, crashes };
  if (isTakenOver) await storeIn(trx).breakLease(threadId);
  await save(assignment);
  return { ...taskOf(situation, assignment), isTakenOver };
}

/** Gives the next task, or else lets go: of the thread, and unless it is handed over, of its slot. */
export async function settle(
  situation: Assigning,
  claim: Claim,
  pause: Pause | undefined,
): Promise<Task | undefined> {
  const { assignment: before, openRunId, last, inbox, save, enqueue, isStopped } = situation;
  if (before?.claim?.id !== claim.id || before.job?.id !== claim.job) return undefined;
  const messages = inbox.filter(({ kind }) => kind === 'message').map(({ id }) => id);
  const assignment = {
    ...before,
    queued: before.queued?.filter(([id]) => messages.includes(id)),
    crashes: openRunId ? before.crashes : 0,
  };
  // Its message may have been withdrawn.
  let order =
    situation.order?.kind === 'message' && !messages.includes(situation.order.messageId)
      ? undefined
      : situation.order;
  // After a stop or a failure nothing starts unasked.
  const [messageId] =
    !order && last?.type === 'run.finished' && last.status === 'completed' ? messages : [];
  if (messageId) {
    order = { runId: newId(), kind: 'message', messageId };
    assignment.options = new Map(before.queued).get(messageId) ?? before.options;
  }
  assignment.order = order;

  if (!order && !openRunId) await save(undefined);
  else if (pause === 'handing-over') await enqueue({ ...assignment, claim: undefined });
  else if (order || isStopped(openRunId))
    return save(assignment).then(() => ({ ...taskOf(situation, assignment), order }));
  else
    await save({
      ...assignment,
      state: 'paused',
      claim: undefined,
      awaitsAnswer: !assignment.client && !inbox.some(({ kind }) => kind === 'approval'),
    });
  return undefined;
}

function taskOf({ openRunId, order, isStopped }: Assigning, assignment: Assignment): Task {
  return { assignment, openRunId, order, isStopped: isStopped(openRunId) };
}
