import { hostname } from 'node:os';
import { readProcStat } from './process-tree.js';

/** Identifies a process across machines and restarts, such as the holder of a lease. */
export interface ProcessIdentity {
  host: string;
  pid: number;
  /** On Linux, its start time, which tells it from a later process with the same id. */
  started?: string;
}

export function thisProcess(): ProcessIdentity {
  return { host: hostname(), pid: process.pid, started: readProcStat(process.pid)?.started };
}

/** True only if the process is certainly gone. Its lease can then be taken without waiting. */
export function hasEnded({ host, pid, started }: ProcessIdentity): boolean {
  if (host !== hostname()) return false;
  const stat = readProcStat(pid);
  if (stat) return stat.state === 'Z' || stat.started !== started;
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}
