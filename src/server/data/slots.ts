import { ApiError } from '../../api/api-error.js';
import type { RunOptions } from '../../api/schemas.js';
import type { Database } from './database.js';
import { getOrg } from './orgs.js';

/** What it takes to go on with a thread's work after a restart. This is a stored format. */
export interface Assignment {
  options: RunOptions;
  /** The one that runs a hybrid thread's tools. */
  client?: string;
  /** Another client has had the open run, so this one cannot know which of its calls began. */
  isHandedOver?: boolean;
  openRunId?: string;
  /** The options of messages that wait, by id, where they differ. */
  queued?: [messageId: string, options: RunOptions][];
  /** It is paused until a question is answered. */
  awaitsAnswer?: boolean;
}

type Slot = { id: string; orgId: string };

export async function countRunning(
  db: Database,
  orgId: string,
  exceptThreadId = '',
): Promise<number> {
  const { count } = await db
    .selectFrom('runs')
    .select((eb) => eb.fn.countAll<number>().as('count'))
    .where('org_id', '=', orgId)
    .where('state', '=', 'running')
    .where('thread_id', '!=', exceptThreadId)
    .executeTakeFirstOrThrow();
  return Number(count);
}

/** Counts and takes in one transaction, so that no two threads get the last slot. */
export function takeSlot(db: Database, thread: Slot, assignment: Assignment): Promise<void> {
  return db.transaction().execute(async (trx) => {
    const { maxRuns } = await getOrg(trx, thread.orgId);
    const active = await countRunning(trx, thread.orgId, thread.id);
    if (active < maxRuns) return saveAssignment(trx, thread, 'running', assignment);
    const fix = 'Wait for one to end, stop one, or ask an admin to raise the limit.';
    throw new ApiError(
      429,
      'limit',
      `This organization has ${active} active runs (limit ${maxRuns}). ${fix}`,
    );
  });
}

export async function saveAssignment(
  db: Database,
  thread: Slot,
  state: 'running' | 'paused',
  assignment: Assignment,
): Promise<void> {
  const change = { state, body: JSON.stringify(assignment) };
  await db
    .insertInto('runs')
    .values({ thread_id: thread.id, org_id: thread.orgId, ...change })
    .onConflict((conflict) => conflict.column('thread_id').doUpdateSet(change))
    .execute();
}

export async function readAssignment(
  db: Database,
  threadId: string,
): Promise<Assignment | undefined> {
  const row = await db
    .selectFrom('runs')
    .select('body')
    .where('thread_id', '=', threadId)
    .executeTakeFirst();
  return row && JSON.parse(row.body);
}

export async function dropAssignment(db: Database, threadId: string): Promise<void> {
  await db.deleteFrom('runs').where('thread_id', '=', threadId).execute();
}
