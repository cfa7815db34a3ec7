import { setTimeout as sleep } from 'node:timers/promises';
import { runProgram } from '../../system/process-run.js';
import { MEGABYTE } from '../files/read.js';

const POLL_MS = 100;

/**
 * Resolves once `measure` gives more than `megabytes`, and rejects when `signal` aborts. `ulimit -d`
 * counts one process at a time and no shared memory, and macOS does not enforce it.
 */
export async function outgrows(
  measure: () => number | Promise<number>,
  megabytes: number,
  signal: AbortSignal,
): Promise<void> {
  do await sleep(POLL_MS, undefined, { signal });
  while ((await measure()) <= megabytes * MEGABYTE);
}

/** The bytes that a process group holds, for a system without /proc. */
export async function residentBytesOfGroup(group: number): Promise<number> {
  const options = { cwd: '/', env: {}, timeoutMs: 10_000, maxBytes: 4_000_000 };
  const { stdout } = await runProgram('/bin/ps', ['-A', '-o', 'pgid=', '-o', 'rss='], options);
  const rows = [...String(stdout).matchAll(new RegExp(`^ *${group} +(\\d+)`, 'gm'))];
  return 1024 * rows.reduce((sum, [, kilobytes]) => sum + Number(kilobytes), 0);
}
