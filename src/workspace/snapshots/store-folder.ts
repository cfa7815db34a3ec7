// Separate from store.ts, so that checking whether a store exists loads no snapshot code.
import { createHash } from 'node:crypto';
import { join } from 'node:path';

/** A hash of any text that is safe to use as a file name. */
export function fileNameFor(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 24);
}

export function storeFolder(home: string, root: string): string {
  return join(home, 'snapshots', fileNameFor(root));
}
