import { mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import lockfile from 'proper-lockfile';
import type { Progress } from './progress.js';

const POLL_MS = 250;
const LONGEST_WAIT_MS = 6 * 3_600_000;

/** Runs `make` under a lock on `folder` that all processes share. A dead process's lock expires. */
export async function withFolderLock<T>(
  folder: string,
  what: string,
  { signal, report }: Progress,
  make: () => Promise<T>,
): Promise<T> {
  await mkdir(dirname(folder), { recursive: true, mode: 0o700 });
  // The lock expires while a laptop sleeps. The result is verified before use, so carry on regardless.
  const options = { realpath: false, onCompromised() {} };
  for (const deadline = Date.now() + LONGEST_WAIT_MS; Date.now() < deadline; ) {
    const unlock = await lockfile.lock(folder, options).catch((error: unknown) => {
      if (Object(error).code !== 'ELOCKED') throw error;
    });
    if (unlock) return make().finally(() => unlock().catch(() => {}));
    report(`Waiting for another run that is fetching ${what}`);
    await sleep(POLL_MS, undefined, { signal });
  }
  throw new Error(`another run has been fetching ${what} for hours. Stop it, and try again.`);
}
