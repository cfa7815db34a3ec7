import type { Kysely } from 'kysely';

const ATTEMPTS = 10;

/** A database error that is worth retrying, such as a lost connection or a deadlock. */
export class TransientError extends Error {}

/**
 * Runs `work` in a transaction, and retries it after a `TransientError`. The failed attempt may
 * have committed, so `work` must be idempotent. If `db` is already a transaction, `work` joins it.
 */
export async function transact<T, Result>(
  db: Kysely<T>,
  work: (trx: Kysely<T>) => Promise<Result>,
): Promise<Result> {
  if (db.isTransaction) return work(db);
  for (let attempt = 1; ; attempt++) {
    try {
      return await db.transaction().execute(work);
    } catch (error) {
      if (!(error instanceof TransientError) || attempt === ATTEMPTS) throw error;
    }
  }
}
