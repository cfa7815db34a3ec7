import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, TenonError } from '../core/errors.js';
import { Journal } from '../core/journal.js';
import { LEASE_MS, type Store } from '../core/store.js';
import type { Log } from './log.js';

/** The lock is the lease of this thread, which has no owner and no events. */
export const LOCK_THREAD_ID = 'server';

/**
 * Keeps a second server from using a SQLite database. The lock of a killed server is free at once,
 * unless that server had another host name, as in a new container: then its lease has to expire.
 */
export async function lockDatabase(
  store: Store,
  log: Log,
  mayWait: boolean,
): Promise<{ close(): Promise<void> }> {
  await store.createThread({ id: LOCK_THREAD_ID, title: '' });
  const deadline = Date.now() + LEASE_MS + 2_000;
  for (let attempt = 0; ; attempt++) {
    try {
      return await Journal.open(store, LOCK_THREAD_ID, () => undefined);
    } catch (error) {
      if (codeOf(error) !== 'thread-busy' || !mayWait) throw error;
      if (Date.now() > deadline)
        throw new TenonError(
          'usage',
          'Another server is using this database. Stop it, or use another TENON_HOME.',
        );
      if (attempt === 0) log('info', 'waiting for the last server to end');
      await sleep(250);
    }
  }
}
