import type { Kysely } from 'kysely';

const ATTEMPTS = 10;

/** What a database throws when it is worth trying the same again: a lost connection, or a deadlock. */
export class PassingError extends Error {}

/**
 * Runs `work` in a transaction, from its start again if that is cut short. The last attempt may
 * have been committed. Within a transaction, `work` is part of that one.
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
      if (!(error instanceof PassingError) || attempt === ATTEMPTS) throw error;
    }
  }
}
