import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

/**
 * Rewrites a file that several Tenons may be saving at once. `produce` runs under a lock, so it
 * can read the file first, and readers see the old text or the new but never a part.
 */
export async function saveUnderLock(file: string, produce: () => string): Promise<void> {
  const { default: lockfile } = await import('proper-lockfile');
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  // The retries outlast the ten seconds after which the lock of a killed process goes stale.
  const retries = { retries: 150, minTimeout: 10, maxTimeout: 100, randomize: true };
  const unlock = await lockfile.lock(file, { realpath: false, retries });
  try {
    const draft = `${file}.new`;
    writeFileSync(draft, produce(), { mode: 0o600, flush: true });
    renameSync(draft, file);
  } finally {
    await unlock();
  }
}
