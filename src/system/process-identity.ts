import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';

/** Names a process to others, such as the one that holds a lease. */
export interface Holder {
  host: string;
  pid: number;
  /** On Linux, its start time, which tells it from a later process with the same id. */
  started?: string;
}

export function thisProcess(): Holder {
  return { host: hostname(), pid: process.pid, started: readStat(process.pid)?.started };
}

/** True only when it is certain, so that the thread of a killed process opens at once. */
export function hasEnded({ host, pid, started }: Holder): boolean {
  if (host !== hostname()) return false;
  const stat = readStat(pid);
  if (stat) return stat.state === 'Z' || stat.started !== started;
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}

function readStat(pid: number): { state?: string; started?: string } | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    return { state: fields[0], started: fields[19] };
  } catch {
    return undefined;
  }
}
