import { setTimeout as sleep } from 'node:timers/promises';
import { runProgram } from '../../system/process-run.js';

const POLL_MS = 100;

/**
 * Resolves once a process group holds more than `megabytes`, and rejects when `signal` aborts.
 * It stands in for `ulimit -d` on macOS, which does not enforce that.
 */
export async function outgrows(
  group: number,
  megabytes: number,
  signal: AbortSignal,
): Promise<void> {
  const options = { cwd: '/', env: {}, signal, timeoutMs: 10_000, maxBytes: 4_000_000 };
  for (let kilobytes = 0; kilobytes <= megabytes * 1024; ) {
    await sleep(POLL_MS, undefined, { signal });
    const { stdout } = await runProgram('/bin/ps', ['-A', '-o', 'pgid=', '-o', 'rss='], options);
    const rows = [...String(stdout).matchAll(new RegExp(`^ *${group} +(\\d+)`, 'gm'))];
    kilobytes = rows.reduce((sum, [, resident]) => sum + Number(resident), 0);
  }
}
