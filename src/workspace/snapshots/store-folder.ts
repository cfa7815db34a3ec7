import { createHash } from 'node:crypto';
import { join } from 'node:path';

/** A name that is safe for a file, whatever the text. */
export function fileNameFor(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 24);
}

export function storeFolder(home: string, root: string): string {
  return join(home, 'snapshots', fileNameFor(root));
}
