import { join } from 'node:path';
import { plainText, readTextFile } from '../../workspace/files/read.js';

/** Returns '' for a missing or binary file, since a run may leave anything at any path. */
export function textOfFile(...path: string[]): string {
  try {
    return plainText(readTextFile(join(...path)));
  } catch {
    return '';
  }
}
