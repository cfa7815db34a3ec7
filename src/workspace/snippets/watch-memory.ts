import { setTimeout as sleep } from 'node:timers/promises';
import { MEGABYTE } from '../files/read.js';

const POLL_MS = 100;

/**
 * Resolves once `measure` gives more than `megabytes`, and rejects when `signal` aborts. `ulimit -d`
 * counts one process at a time and no shared memory, and macOS does not enforce it.
 */
export async function whenMemoryExceeds(
  measure: () => number | Promise<number>,
  megabytes: number,
  signal: AbortSignal,
): Promise<void> {
  do await sleep(POLL_MS, undefined, { signal });
  while ((await measure()) <= megabytes * MEGABYTE);
}
