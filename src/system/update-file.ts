import { existsSync, mkdirSync, realpathSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

// The retries outlast the ten seconds after which the lock of a killed process goes stale.
const RETRIES = { retries: 150, minTimeout: 10, maxTimeout: 100, randomize: true };

/**
 * Atomically replaces a file in Tenon's home, with mode 600. `change` returns the new content, and
 * runs under a lock that all Tenon processes share.
 */
export async function updateFile(given: string, change: () => string): Promise<void> {
  const { default: lockfile } = await import('proper-lockfile');
  mkdirSync(dirname(given), { recursive: true, mode: 0o700 });
  // The file may be a link into a repository of dotfiles.
  const file = existsSync(given) ? realpathSync(given) : given;
  const unlock = await lockfile.lock(file, { realpath: false, retries: RETRIES });
  try {
    rmSync(`${file}.new`, { force: true });
    writeFileSync(`${file}.new`, change(), { mode: 0o600, flush: true });
    renameSync(`${file}.new`, file);
  } finally {
    await unlock();
  }
}
