import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, TenonError } from '../core/errors.js';
import { Journal } from '../core/journal.js';
import { LEASE_MS, type Store } from '../core/store.js';
import type { Log } from './log.js';

/** A thread that nobody owns, whose lease says which process serves the database. */
export const CLAIM_ID = 'server';

/**
 * Makes this the database's one server. A last one that was killed is seen to be gone at once,
 * unless it had another host name, as in a new container: then its lease has to run out.
 */
export async function claimDatabase(
  store: Store,
  log: Log,
  mayWait: boolean,
): Promise<{ close(): Promise<void> }> {
  await store.createThread({ id: CLAIM_ID, title: '' });
  const deadline = Date.now() + LEASE_MS + 2_000;
  for (let attempt = 0; ; attempt++) {
    try {
      return await Journal.open(store, CLAIM_ID, () => undefined);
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
