import { execFileSync } from 'node:child_process';
import { statusOf } from '../system/process-tree.js';

/**
 * Whether this process is in the terminal's foreground process group. Under `timeout` or after `&`
 * it is not, and reading from the terminal would suspend it (SIGTTIN).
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
