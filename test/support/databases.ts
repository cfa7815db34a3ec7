import { afterAll } from 'vitest';
import { postgresFolder, startPostgres } from './postgres.mjs';

export const SECRET_KEY = 'a-key-for-tests-with-enough-characters';

let started = null;
afterAll(async () => (await started)?.close());

/** This file's own. Without PostgreSQL the test is skipped, which in CI is a failure. */
export function postgres(context) {
  if (!postgresFolder && (process.env.TENON_TEST_NO_SKIPS || !context))
    throw new Error('PostgreSQL is not installed.');
  if (!postgresFolder) context.skip('PostgreSQL is not installed.');
  started ??= startPostgres();
  return started;
}

export const newDatabase = async (context) => (await postgres(context)).newDatabase();
