import { runProgram } from './process-run.js';

/** The bytes that a process group holds, for a system without /proc. */
export async function residentBytesOfGroup(group: number): Promise<number> {
  const options = { cwd: '/', env: {}, timeoutMs: 10_000, maxBytes: 4_000_000 };
  const { stdout } = await runProgram('/bin/ps', ['-A', '-o', 'pgid=', '-o', 'rss='], options);
  const rows = [...String(stdout).matchAll(new RegExp(`^ *${group} +(\\d+)`, 'gm'))];
  return 1024 * rows.reduce((sum, [, kilobytes]) => sum + Number(kilobytes), 0);
}
