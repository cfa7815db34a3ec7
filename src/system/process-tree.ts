import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const MAX_ROUNDS = 1_000;

export interface ProcessStatus {
  pid: number;
  /** A letter: `Z` is dead but not yet reaped, and `T` or `t` is stopped. */
  state: string;
  parent: number;
  group: number;
  session: number;
  /** The group that gets the keys of its terminal. */
  foreground: number;
}

/** The living processes with an id from `first` up. Only Linux shows any. */
export function listProcesses(first = 1): ProcessStatus[] {
  if (process.platform !== 'linux') return [];
  const pids = readdirSync('/proc').map(Number);
  return pids.flatMap((pid) => (pid >= first ? (statusOf(pid) ?? []) : []));
}

export function descendantsOf(ancestor: number): ProcessStatus[] {
  const all = listProcesses();
  const found = all.filter(({ parent }) => parent === ancestor);
  for (const { pid } of found) found.push(...all.filter(({ parent }) => parent === pid));
  return found;
}

/** Stops every descendant, and returns the way to let them go on. */
export async function pauseDescendants(ancestor: number): Promise<() => void> {
  const paused = new Set<number>();
  const resume = () => {
    for (const pid of paused) sendSignal(pid, 'SIGCONT');
  };
  // One may fork between the search and the signal.
  for (let round = 0; round < MAX_ROUNDS; round++) {
    // `D` is the kernel's own wait, as of a parent whose vforked child has been stopped.
    const isStill = ({ pid, state }: ProcessStatus) =>
      /t/i.test(state) || (state === 'D' && paused.has(pid) && round > 10);
    const moving = descendantsOf(ancestor).filter((each) => !isStill(each));
    if (moving.length === 0) return resume;
    for (const { pid } of moving) if (sendSignal(pid, 'SIGSTOP')) paused.add(pid);
    await sleep(1);
  }
  resume();
  throw new Error('A background job could not be paused. Stop it, and try again.');
}

/** Shared memory included, which no `ulimit` counts. */
export function residentBytesOf(pid: number): number {
  try {
    const status = readFileSync(`/proc/${pid}/status`, 'latin1');
    return 1024 * Number(/^VmRSS:\s*(\d+)/m.exec(status)?.[1] ?? 0);
  } catch {
    return 0;
  }
}

/** Whether there was anyone to receive it. A negative id names a group. */
export function sendSignal(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, signal);
  } catch {
    return false;
  }
}

export function statusOf(pid: number, proc = '/proc'): ProcessStatus | undefined {
  try {
    const line = readFileSync(`${proc}/${pid}/stat`, 'latin1');
    const [state = '', ...ids] = line.slice(line.lastIndexOf(') ') + 2).split(' ', 6);
    const [parent = 0, group = 0, session = 0, _terminal, foreground = -1] = ids.map(Number);
    return state === 'Z' ? undefined : { pid, state, parent, group, session, foreground };
  } catch {
    return undefined;
  }
}
