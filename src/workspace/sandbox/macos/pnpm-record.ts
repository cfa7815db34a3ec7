// With a moved home pnpm has another store, and refuses a node_modules that names the user's. So the
// record names the sandbox's store while pnpm runs, and the user's again afterwards.
import {
  closeSync,
  constants,
  existsSync,
  ftruncateSync,
  openSync,
  readFileSync,
  writeSync,
} from 'node:fs';
import { join } from 'node:path';
import { realPath } from '../../paths.js';

/** Makes the project's record name the store `to` where it names `from`. */
export function renameStore(project: string, from: string, to: string): void {
  const record = join(project, 'node_modules/.modules.yaml');
  let descriptor: number | undefined;
  try {
    // A command may have made it a link to any file of the user's.
    if (!existsSync(record) || realPath(project, record) !== record) return;
    descriptor = openSync(record, constants.O_RDWR | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const text = readFileSync(descriptor, 'utf8');
    const renamed = text.replace(/^.*\bstoreDir\b.*$/m, (line) => line.replace(from, () => to));
    if (renamed !== text) ftruncateSync(descriptor, writeSync(descriptor, renamed, 0));
  } catch {
    // The project has no such record, or pnpm says what is wrong with it.
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
