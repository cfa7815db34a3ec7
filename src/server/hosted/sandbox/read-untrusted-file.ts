import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';
import { TenonError } from '../../../core/errors.js';

const CHUNK_BYTES = 1_000_000;

/** Reads a file at the top of a sandbox's folder. Refuses a link or a pipe that was put in its place. */
export function* readUntrustedFile(file: string, maxBytes: number): Generator<Buffer> {
  const descriptor = openSync(
    file,
    constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK,
  );
  try {
    const stats = fstatSync(descriptor);
    if (!stats.isFile() || stats.size > maxBytes) {
      throw new TenonError(
        'failed',
        `There is over ${maxBytes / 1e6} MB to take from the workspace.`,
      );
    }
    for (let left = stats.size, read = 1; left > 0 && read > 0; left -= read) {
      const chunk = Buffer.allocUnsafe(Math.min(left, CHUNK_BYTES));
      read = readSync(descriptor, chunk);
      yield chunk.subarray(0, read);
    }
  } finally {
    closeSync(descriptor);
  }
}
