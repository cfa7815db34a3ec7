import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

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
    const fields = readFileSync('/proc/self/stat', 'utf8').replace(/.*\) /s, '').split(' ');
    const [_state, _parent, group, _session, _terminal, foregroundGroup] = fields;
    return group === foregroundGroup;
  } catch {
    return false;
  }
}
