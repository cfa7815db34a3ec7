import { existsSync, statSync, truncateSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { TenonError } from '../../core/errors.js';

const WAIT_MS = 120_000;
const SQLITE_BUSY = 5;

/**
 * Runs `action` under a lock that excludes all other callers in all processes. Node cannot lock a
 * file, so this uses SQLite. The kernel releases the lock when its holder dies, so it is never
 * stale.
 */
export async function withLock<T>(file: string, action: () => Promise<T>): Promise<T> {
  const { DatabaseSync } = await import('@photostructure/sqlite');
  // The file holds no data. Empty it, because SQLite would refuse to open a corrupt one.
  if (existsSync(file) && statSync(file).size > 0) truncateSync(file);
  const db = new DatabaseSync(file);
  const tryLock = (): boolean => {
    try {
      db.exec('pragma journal_mode = memory; begin immediate');
      return true;
    } catch (error) {
      if ((error as { errcode?: number }).errcode === SQLITE_BUSY) return false;
      throw error;
    }
  };
  try {
    for (const deadline = Date.now() + WAIT_MS; !tryLock(); await sleep(5 + Math.random() * 20)) {
      if (Date.now() < deadline) continue;
      throw new TenonError('store', "Another Tenon is holding this project's snapshots.");
    }
    return await action();
  } finally {
    db.close();
  }
}
