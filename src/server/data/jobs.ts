// The `runs` table: one job for each thread that has work, and the slots that running jobs hold.
import { ApiError } from '../../api/api-error.js';
import type { RunOptions } from '../../api/schemas.js';
import type { RunRequest } from '../../threads/next-action.js';
import type { Database, ServerTables } from './database.js';
import { lockOrg } from './orgs.js';

/** All that a worker needs to continue a thread. A job lasts until the thread has no run to do. */
export interface Job {
  /**
   * `running` holds one of the organization's slots, even while it waits for a worker. `stopping`
   * was paused, and needs a worker only to end its run. Like `paused`, it holds no slot.
   */
  state: ServerTables['runs']['state'];
  options: RunOptions;
  /** The options of the messages that wait in the inbox. */
  queued?: [messageId: string, options: RunOptions][];
  /** The latest request, with the run id that its sender was given. It is done once the log has that run. */
  request?: RunRequest & { runId: string };
  /** The id of the client that runs a hybrid thread's tools. */
  client?: string;
  /** The id of a run that began with another client, so `client` cannot know which calls have run. */
  handedOver?: string;
  /** The job is paused until a question is answered. */
  awaitsAnswer?: boolean;
  /** The one queue entry that may start this job, and when it was added. Older entries are ignored. */
  entry?: { id: string; time: number };
  claim?: Claim;
  /** How many workers have died during the open run. */
  crashes?: number;
}

/** A worker's hold on a job. `job` is the id of the queue entry that the worker received. */
export type Claim = { id: string; job: string };

/** The JSON in the `body` column. This is a stored format, with its own names for two fields. */
type StoredJob = Omit<Job, 'state' | 'request' | 'entry'> & {
  order?: Job['request'];
  job?: Job['entry'];
};

function parseJob({ state, body }: { state: Job['state']; body: string }): Job {
  const { order: request, job: entry, ...rest }: StoredJob = JSON.parse(body);
  return { ...rest, state, request, entry };
}

export async function readJob(db: Database, threadId: string): Promise<Job | undefined> {
  const row = await db
    .selectFrom('runs')
    .select(['state', 'body'])
    .where('thread_id', '=', threadId)
    .executeTakeFirst();
  return row && parseJob(row);
}

export async function writeJob(
  db: Database,
  thread: { id: string; orgId: string },
  { state, request, entry, ...rest }: Job,
): Promise<void> {
  const stored: StoredJob = { ...rest, order: request, job: entry };
  const change = { state, body: JSON.stringify(stored) };
  await db
    .insertInto('runs')
    .values({ thread_id: thread.id, org_id: thread.orgId, ...change })
    .onConflict((conflict) => conflict.column('thread_id').doUpdateSet(change))
    .execute();
}

export async function deleteJob(db: Database, threadId: string): Promise<void> {
  await db.deleteFrom('runs').where('thread_id', '=', threadId).execute();
}

/** The queue entries of all jobs that are not paused. */
export async function listQueueEntries(
  db: Database,
): Promise<{ id: string; threadId: string; isClaimed: boolean }[]> {
  const rows = await db
    .selectFrom('runs')
    .select(['thread_id', 'state', 'body'])
    .where('state', '!=', 'paused')
    .execute();
  return rows.flatMap((row) => {
    const { entry, claim } = parseJob(row);
    return entry ? { id: entry.id, threadId: row.thread_id, isClaimed: claim !== undefined } : [];
  });
}

export async function countRunning(db: Database, orgId: string): Promise<number> {
  const rows = db.selectFrom('runs').where('org_id', '=', orgId).where('state', '=', 'running');
  return Number(
    (await rows.select((eb) => eb.fn.countAll().as('count')).executeTakeFirstOrThrow()).count,
  );
}

/** Whether one of the organization's running jobs has a stop in its inbox. */
export async function isAnyStopping(db: Database, orgId: string): Promise<boolean> {
  const items = db
    .selectFrom('runs')
    .innerJoin('inbox', 'inbox.thread_id', 'runs.thread_id')
    .where('org_id', '=', orgId)
    .where('state', '=', 'running')
    .where('inbox.body', 'is not', null)
    .where('inbox.id', 'like', 'stop:%');
  return (await items.select('inbox.id').limit(1).execute()).length > 0;
}

/** Throws a 429 if every slot is taken. Locks the organization until the transaction ends. */
export async function assertFreeSlot(trx: Database, orgId: string): Promise<void> {
  const { maxRuns } = await lockOrg(trx, orgId);
  const active = await countRunning(trx, orgId);
  if (active < maxRuns) return;
  const fix = 'Wait for one to end, stop one, or ask an admin to raise the limit.';
  throw new ApiError(
    429,
    'limit',
    `This organization has ${active} active runs (limit ${maxRuns}). ${fix}`,
  );
}
