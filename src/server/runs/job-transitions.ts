// Every change of a job's state. The dispatcher submits, wakes and stops; a worker claims and advances.
import { codeOf, stoppedError } from '../../core/errors.js';
import { newId } from '../../core/ids.js';
import type { ItemOf } from '../../core/inbox.js';
import { finishedAs, UNCHECKED } from '../../core/outcome.js';
import { ROOT_PATH } from '../../core/paths.js';
import { threadBusy } from '../../core/store.js';
import { NO_USAGE } from '../../core/usage.js';
import {
  hasStopFor,
  type NextAction,
  nextAction,
  type RunRequest,
} from '../../threads/next-action.js';
import type { FileLocationName } from '../../threads/thread-files.js';
import { withFileLocation } from '../../threads/thread-runner.js';
import { storeIn } from '../data/database.js';
import type { Claim, Job } from '../data/jobs.js';
import { saveStanding } from '../data/threads.js';
import type { JobTransaction } from './job-transaction.js';

/** A `RunRequest` as a user sends it: a message is not in the inbox yet. */
export type NewRequest = ItemOf<'message'> | Exclude<RunRequest, { kind: 'message' }>;

/** A job that a worker holds, and what the worker is to do with it. */
export interface ClaimedJob {
  job: Job;
  action: NextAction['type'];
  openRunId: string | undefined;
}

/**
 * Stores a request, and queues the job unless a worker will see the request anyway. Returns the
 * id of the run that serves it, or `undefined` if there is nothing to resume.
 */
export async function submitRequest(
  tx: JobTransaction,
  given: NewRequest,
  { options, client }: Pick<Job, 'options' | 'client'>,
): Promise<string | undefined> {
  const { job: before, openRunId, inbox, thread } = tx;
  const isSameClient = !before || before.client === client;
  const job: Job = { ...before, state: 'running', options, client };
  if (!isSameClient) job.handedOver = openRunId;

  // For its own client, a queued or paused run counts as active: a message joins that run.
  const activeRunId =
    before && isSameClient
      ? [before.request?.runId, openRunId].find((id) => id && !hasStopFor(inbox, id))
      : undefined;
  if (activeRunId && given.kind === 'compact') throw threadBusy(thread.id, 'a run');
  if (activeRunId && before && given.kind === 'message') {
    // The active run keeps its options. The message's options are for the run that it may start.
    job.options = before.options;
    job.queued = [...(before.queued ?? []), [given.id, options]];
  }

  const request: RunRequest =
    given.kind === 'message' ? { kind: 'message', messageId: given.id } : given;
  let runId = activeRunId;
  if (!runId) {
    const action = await actionAfterStop(tx, request, given.kind === 'message' ? [given] : []);
    if (action === 'start') job.request = { runId: newId(), ...request };
    runId = action === 'start' ? job.request?.runId : action === 'continue' ? openRunId : undefined;
    if (!runId) return undefined;
  }

  if (given.kind === 'message') await storeIn(tx.trx).post(thread.id, given);
  const isQueuedOrClaimed = before && before.state !== 'paused' && isSameClient;
  await (isQueuedOrClaimed ? tx.save(job) : tx.enqueue(job));
  return runId;
}

/** What a worker will do with a request, once it has ended an open run that was stopped. */
async function actionAfterStop(
  tx: JobTransaction,
  request: RunRequest,
  added: ItemOf<'message'>[],
): Promise<NextAction['type']> {
  const [state, inbox] = [await tx.runState(request), [...tx.inbox, ...added]];
  const { type } = nextAction(state, inbox, request);
  return type === 'end' ? nextAction({ ...state, openRun: undefined }, inbox, request).type : type;
}

/** Queues a paused job again, unless it waits for an answer or for another client. */
export async function wakeJob(tx: JobTransaction, client: string | undefined): Promise<void> {
  const { job } = tx;
  if (job?.state === 'paused' && job.client === client && !job.awaitsAnswer)
    await tx.enqueue({ ...job, state: 'running' });
}

export async function markAnswered({ job, save }: JobTransaction): Promise<void> {
  if (job?.awaitsAnswer) await save({ ...job, awaitsAnswer: false });
}

/** Stops the open run and the requested one, or only `runId`. Returns whether the run was paused. */
export async function stopJob(
  tx: JobTransaction,
  runId: string | undefined,
  location: FileLocationName,
): Promise<boolean> {
  const { job, openRunId, lastEvent, thread } = tx;
  const runIds = [openRunId, job?.request?.runId]
    .filter((id) => id !== undefined)
    .filter((id) => runId === undefined || id === runId);
  if (!job || runIds.length === 0) return false;
  const unstarted = openRunId || job.claim ? undefined : job.request;
  if (unstarted && (await cancelUnstarted(tx, unstarted, location))) return false;
  for (const id of runIds)
    await storeIn(tx.trx).post(thread.id, { kind: 'stop', id: `stop:${id}`, runId: id });
  if (job.state === 'paused') await tx.enqueue({ ...job, state: 'stopping' });
  // `run.paused` is in the log a moment before the worker saves the job as paused.
  return job.state === 'paused' || lastEvent?.type === 'run.paused';
}

/**
 * Logs a run that no worker has claimed as started and stopped, and frees its slot. Its message
 * stays in the inbox. Returns false if the lease is taken, as it is while a pull request is opened.
 */
async function cancelUnstarted(
  tx: JobTransaction,
  request: NonNullable<Job['request']>,
  location: FileLocationName,
): Promise<boolean> {
  const { trx, thread, inbox, lastEvent } = tx;
  const store = storeIn(trx);
  const lease = await store.acquire(thread.id).catch((error) => {
    if (codeOf(error) !== 'thread-busy') throw error;
  });
  if (!lease) return false;

  const action = request.kind === 'message' && nextAction(await tx.runState(), inbox, request);
  // Any other run is logged as an aside, so that the unfinished task stays as it was.
  const start =
    action && action.type === 'start' ? action.start : { agent: thread.agent, isAside: true };
  const started = { type: 'run.started', ...withFileLocation(start, { location }) } as const;
  const finished = finishedAs(
    { ok: false, error: stoppedError() },
    { text: '', usage: NO_USAGE, checks: UNCHECKED },
  );
  const time = new Date().toISOString();
  const envelope = { threadId: thread.id, runId: request.runId, path: ROOT_PATH, time };
  const firstSeq = (lastEvent?.seq ?? 0) + 1;
  const events = [started, finished].map((body, n) => ({
    ...body,
    ...envelope,
    seq: firstSeq + n,
  }));
  // If this fails, the transaction rolls the lease back too.
  await store.append(lease, events, []);
  await store.release(lease);
  await saveStanding(trx, thread.id, 'stopped');
  await tx.remove();
  return true;
}

/**
 * Gives the job to a worker. Returns `undefined` for an outdated queue entry. In a takeover the
 * previous worker has not released the job, so its lease is broken to fence its writes.
 */
export async function claimJob(
  tx: JobTransaction,
  claim: Claim,
): Promise<(ClaimedJob & { isTakeover: boolean }) | undefined> {
  const { job: before } = tx;
  if (before?.entry?.id !== claim.job || before.state === 'paused') return undefined;
  const isTakeover = before.claim !== undefined && before.claim.id !== claim.id;
  // The same entry is delivered twice only if its worker died. A new entry means a new client.
  const crashes = (before.crashes ?? 0) + Number(isTakeover && before.claim?.job === claim.job);
  if (isTakeover) await storeIn(tx.trx).breakLease(tx.thread.id);
  const claimed = await planJob(tx, { ...before, claim, crashes });
  await tx.save(claimed.job);
  return { ...claimed, isTakeover };
}

/**
 * Called by a worker when its run has ended or paused. Returns its next action, or `undefined`
 * when the job is done, paused, handed over or no longer this worker's.
 */
export async function advanceJob(
  tx: JobTransaction,
  claim: Claim,
  { handsOver }: { handsOver: boolean },
): Promise<ClaimedJob | undefined> {
  const { job: before, openRunId, inbox } = tx;
  if (before?.claim?.id !== claim.id || before.entry?.id !== claim.job) return undefined;
  const next = await planJob(tx, {
    ...before,
    queued: before.queued?.filter(([messageId]) => inbox.some(({ id }) => id === messageId)),
    crashes: openRunId ? before.crashes : 0,
  });
  const { job, action } = next;

  if (action === 'idle') await tx.remove();
  else if (handsOver) await tx.enqueue({ ...job, claim: undefined });
  else if (action === 'continue') {
    // The worker has left the run open, so the run is waiting for its client or for an answer.
    const awaitsAnswer = !job.client && !inbox.some(({ kind }) => kind === 'approval');
    await tx.save({ ...job, state: 'paused', claim: undefined, awaitsAnswer });
  } else {
    await tx.save(job);
    return next;
  }
  return undefined;
}

/** Decides the next action, and makes the job's request and options match it. */
async function planJob(tx: JobTransaction, job: Job): Promise<ClaimedJob> {
  const { inbox, openRunId } = tx;
  if (job.request) {
    const { type } = nextAction(await tx.runState(job.request), inbox, job.request);
    // Otherwise the request needs no new run: its message was withdrawn, for example.
    if (type === 'start' || type === 'end') return { job, action: type, openRunId };
  }
  const action = nextAction(await tx.runState(), inbox);
  const messageId = action.type === 'start' ? action.start.messageId : undefined;
  const planned: Partial<Job> = messageId
    ? {
        request: { runId: newId(), kind: 'message', messageId },
        options: new Map(job.queued).get(messageId) ?? job.options,
      }
    : { request: undefined };
  return { job: { ...job, ...planned }, action: action.type, openRunId };
}
