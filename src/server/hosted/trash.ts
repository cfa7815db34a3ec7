// A workspace's files are moved aside at once, and deleted later, which can take minutes.
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { newId } from '../../core/ids.js';
import { runProgram } from '../../system/process-run.js';

const TEMPORARY = 'trial-';

export function moveToTrash(home: string, folder: string): void {
  if (existsSync(folder)) renameSync(folder, join(trashIn(home), newId()));
}

/** A new folder that `emptyTrash` leaves alone. */
export function temporaryFolder(home: string): string {
  return mkdtempSync(join(trashIn(home), TEMPORARY));
}

/** Package managers leave folders that cannot be written to, and so not emptied. Neither program follows a link. */
export async function emptyTrash(home: string): Promise<void> {
  const cwd = trashIn(home);
  const names = readdirSync(cwd).filter((name) => !name.startsWith(TEMPORARY));
  if (names.length === 0) return;
  const options = { cwd, env: { PATH: '/usr/bin:/bin' }, timeoutMs: 600_000, maxBytes: 1e6 };
  await runProgram('sh', ['-c', 'chmod -R u+rwX "$@"; rm -rf "$@"', 'sh', ...names], options);
}

function trashIn(home: string): string {
  const folder = join(home, 'trash');
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return folder;
}
