import { execFileSync } from 'node:child_process';
import { statusOf } from '../system/process-tree.js';

/**
 * Whether the terminal's keys come to this process. Under `timeout`, or after `&`, they do not,
 * and the system would suspend it for listening.
 */
export function isInForeground(): boolean {
  try {
    if (process.platform !== 'linux') {
      const args = ['-o', 'stat=', '-p', String(process.pid)];
      return execFileSync('/bin/ps', args, { timeout: 2_000 }).includes('+');
    }
    const status = statusOf(process.pid);
    return status !== undefined && status.group === status.foreground;
  } catch {
    return false;
  }
}
