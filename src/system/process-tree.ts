import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { orElse } from './or-else.js';

const MAX_ROUNDS = 1_000;
/** How often a debugger's program gets the signal that it does not notice, before it gets SIGSTOP. */
const QUIET_ROUNDS = 200;
/** In Linux's mask of blocked signals. */
const SIGCHLD_BIT = 1n << 16n;

export interface ProcessStatus {
  pid: number;
  /** A letter: `Z` is dead but not yet reaped, and `T` or `t` is stopped. */
  state: string;
  parent: number;
  group: number;
  session: number;
  /** The foreground process group of its terminal. */
  foreground: number;
  /** Its start time, in clock ticks since boot. */
  started?: string;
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

/**
 * Sends SIGSTOP to every descendant. Returns a function that resumes them. An interactive shell that
 * saw its job stop would take the terminal away from it, so a shell stops first and resumes last.
 *
 * A debugger would report SIGSTOP and SIGCONT, and halt its program at each. So that program gets
 * SIGCHLD: at any signal a traced thread waits for its debugger, and debuggers pass this one on.
 */
export async function pauseDescendants(ancestor: number): Promise<() => void> {
  const paused = new Set<number>();
  const resume = () => {
    for (const pid of [...paused].reverse()) sendSignal(pid, 'SIGCONT');
  };
  // A process may fork between the search and the signal.
  for (let round = 0; round < MAX_ROUNDS; round++) {
    // `D` is uninterruptible sleep, as in a parent whose vforked child has been stopped.
    const isStopped = ({ pid, state }: ProcessStatus) =>
      state === 't'
        ? !hasRunningThread(pid)
        : state === 'T' || (state === 'D' && paused.has(pid) && round > 10);
    const running = descendantsOf(ancestor).filter((each) => !isStopped(each));
    if (running.length === 0) return resume;
    const deferred = new Set<number>();
    for (const { pid, parent, group, foreground } of running) {
      const isJobOf = (it: ProcessStatus) => it.pid === parent && it.group !== group;
      if (deferred.has(parent) || (foreground !== -1 && running.some(isJobOf))) deferred.add(pid);
      else if (round < QUIET_ROUNDS && isTraced(pid)) sendSignal(pid, 'SIGCHLD');
      else if (sendSignal(pid, 'SIGSTOP')) paused.add(pid);
    }
    await sleep(1);
  }
  resume();
  throw new Error('A background job could not be paused. Stop it, and try again.');
}

/** Includes shared memory, which no `ulimit` counts. */
export function residentBytesOf(pid: number): number {
  return 1024 * Number(statusField(pid, 'VmRSS'));
}

function isTraced(pid: number): boolean {
  return statusField(pid, 'TracerPid') !== '0';
}

/**
 * A signal stops only one thread of a traced process. Runtimes keep helper threads that sleep with
 * all signals blocked. Those are left asleep, as only SIGSTOP would reach them.
 */
function hasRunningThread(pid: number): boolean {
  const isRunning = (thread: number): boolean => {
    const state = statusOf(thread)?.state ?? 't';
    if (state !== 'S') return !/t/i.test(state);
    return (BigInt(`0x${statusField(thread, 'SigBlk')}`) & SIGCHLD_BIT) === 0n;
  };
  return orElse([], () => readdirSync(`/proc/${pid}/task`).map(Number)).some(isRunning);
}

/** A value from /proc/PID/status, or `0`. */
function statusField(pid: number, name: string): string {
  const status = orElse('', () => readFileSync(`/proc/${pid}/status`, 'latin1'));
  return new RegExp(String.raw`^${name}:\s*(\w+)`, 'm').exec(status)?.[1] ?? '0';
}

/** Returns false if no process received the signal. A negative id names a process group. */
export function sendSignal(pid: number, signal: NodeJS.Signals | 0): boolean {
  return orElse(false, () => process.kill(pid, signal));
}

/** The status of a living process. Undefined for a zombie, and on systems without /proc. */
export function statusOf(pid: number, proc?: string): ProcessStatus | undefined {
  const status = readProcStat(pid, proc);
  return status?.state === 'Z' ? undefined : status;
}

/** Parses /proc/PID/stat, which a zombie has too. */
export function readProcStat(pid: number, proc = '/proc'): ProcessStatus | undefined {
  const line = orElse('', () => readFileSync(`${proc}/${pid}/stat`, 'latin1'));
  if (!line) return undefined;
  const [state = '', ...fields] = line.slice(line.lastIndexOf(') ') + 2).split(' ', 20);
  const [parent = 0, group = 0, session = 0, _terminal, foreground = -1] = fields.map(Number);
  return { pid, state, parent, group, session, foreground, started: fields[18] };
}
