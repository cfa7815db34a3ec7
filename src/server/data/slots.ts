// The work that a thread has under way, which any process may change, one at a time.
import { ApiError } from '../../api/api-error.js';
import type { RunOptions } from '../../api/schemas.js';
import type { StoredEvent } from '../../core/events.js';
import { type InboxItem, noSuchThread } from '../../core/store.js';
import { transact } from '../../store/transact.js';
import { type Database, type ServerTables, storeIn } from './database.js';
import { lockOrg } from './orgs.js';

/** A run that a client has been promised, and a worker is to start. */
export type Order = { runId: string } & (
  | { kind: 'message'; messageId: string }
  | { kind: 'resume' | 'compact' }
);

/** What it takes for any worker to go on with a thread. This is a stored format. */
export interface Assignment {
  /** One that is `running` holds a slot, even while it waits for a worker. One that is `stopping` was paused, and only has to be ended. */
  state: ServerTables['runs']['state'];
  options: RunOptions;
  /** The options of messages that wait, by id. */
  queued?: [messageId: string, options: RunOptions][];
  /** The latest. It has been carried out once the log has its run. */
  order?: Order;
  /** The one that runs a hybrid thread's tools. */
  client?: string;
  /** Another client has had this run, so the present one cannot know which of its calls began. */
  handedOver?: string;
  /** It is paused until a question is answered. */
  awaitsAnswer?: boolean;
  /** The one job of the queue that may work on it, and since when it waits. */
  job?: { id: string; time: number };
  /** A worker has taken that job up, and has not let go. */
  claim?: { id: string; job: string };
  /** How many workers have ended in the middle of this run. */
  crashes?: number;
}

/** How a thread stands, within a transaction. */
export interface Situation {
  trx: Database;
  assignment: Assignment | undefined;
  last: StoredEvent | undefined;
  openRunId: string | undefined;
  /** Unless it has been carried out. */
  order: Order | undefined;
  inbox: InboxItem[];
  isStopped(runId: string | undefined): boolean;
  /** Saving `undefined` frees the slot. Throws a 429 if it needs one and there is none. */
  save(assignment: Assignment | undefined): Promise<void>;
}

export function withSituation<T>(
  db: Database,
  thread: { id: string; orgId: string },
  work: (situation: Situation) => Promise<T>,
): Promise<T> {
  const { id, orgId } = thread;
  return transact(db, async (trx) => {
    const lock = trx
      .updateTable('thread_owners')
      .set((eb) => ({ kind: eb.ref('kind') }))
      .where('thread_id', '=', id);
    if ((await lock.executeTakeFirst()).numUpdatedRows === 0n) throw noSuchThread(id);
    const assignment = await readAssignment(trx, id);
    const inbox = await storeIn(trx).pending(id);
    const row = await trx
      .selectFrom('events')
      .select('body')
      .where('thread_id', '=', id)
      .orderBy('seq', 'desc')
      .limit(1)
      .executeTakeFirst();
    const last: StoredEvent | undefined = row && JSON.parse(row.body);
    const { order } = assignment ?? {};
    return work({
      trx,
      assignment,
      last,
      inbox,
      openRunId: last?.type === 'run.finished' ? undefined : last?.runId,
      order: order?.runId === last?.runId ? undefined : order,
      isStopped: (runId) => inbox.some((it) => it.kind === 'stop' && it.runId === runId),
      async save(next) {
        if (!next) return void (await trx.deleteFrom('runs').where('thread_id', '=', id).execute());
        const { state, ...rest } = next;
        if (state === 'running' && assignment?.state !== 'running') await assertSlot(trx, orgId);
        const change = { state, body: JSON.stringify(rest) };
        const insert = trx.insertInto('runs').values({ thread_id: id, org_id: orgId, ...change });
        await insert
          .onConflict((conflict) => conflict.column('thread_id').doUpdateSet(change))
          .execute();
      },
    });
  });
}

export async function readAssignment(
  db: Database,
  threadId: string,
): Promise<Assignment | undefined> {
  const row = await db
    .selectFrom('runs')
    .select(['state', 'body'])
    .where('thread_id', '=', threadId)
    .executeTakeFirst();
  return row && { ...JSON.parse(row.body), state: row.state };
}

/** Of every thread that is not paused. */
export async function listJobs(
  db: Database,
): Promise<{ id: string; threadId: string; isClaimed: boolean }[]> {
  const rows = await db
    .selectFrom('runs')
    .select(['thread_id', 'body'])
    .where('state', '!=', 'paused')
    .execute();
  return rows.flatMap(({ thread_id: threadId, body }) => {
    const { job, claim }: Assignment = JSON.parse(body);
    return job ? { id: job.id, threadId, isClaimed: claim !== undefined } : [];
  });
}

export async function countRunning(db: Database, orgId: string): Promise<number> {
  const rows = db.selectFrom('runs').where('org_id', '=', orgId).where('state', '=', 'running');
  return Number(
    (await rows.select((eb) => eb.fn.countAll().as('count')).executeTakeFirstOrThrow()).count,
  );
}

/** One of the organization's runs has been told to stop, and has yet to. */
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

async function assertSlot(trx: Database, orgId: string): Promise<void> {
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
