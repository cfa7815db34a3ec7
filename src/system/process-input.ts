// Tells whether the programs in a terminal are waiting for its input. Linux shows the system call in
// which each thread sleeps, so a debugger at its prompt differs from one whose program is sleeping.
import { closeSync, openSync, readdirSync, readFileSync, readlinkSync, readSync } from 'node:fs';
import { orElse } from './or-else.js';
import { descendantsOf, type ProcessStatus } from './process-tree.js';

/**
 * - `reading`: a program can do nothing until it gets input.
 * - `polling`: a program would take input, but may be waiting for something else too.
 * - `busy`: a program is at work, or none would take input.
 * - `unknown`: the system does not say, as on macOS or for a setuid program.
 */
export const INPUT_STATES = ['reading', 'polling', 'busy', 'unknown'] as const;

export type InputState = (typeof INPUT_STATES)[number];

type CallKind = 'read' | 'select' | 'poll' | 'epoll' | 'sleep';

/** The numbers of the system calls. A `poll` that was paused goes on as `restart_syscall`. */
const CALL_NUMBERS: Partial<Record<string, Record<CallKind, number[]>>> = {
  x64: {
    read: [0, 19],
    select: [23, 270],
    poll: [7, 271, 219],
    epoll: [232, 281],
    sleep: [35, 230],
  },
  arm64: { read: [63, 65], select: [72], poll: [73, 128], epoll: [22], sleep: [101, 115] },
};

const TERMINAL = /^\/dev\/(tty|pts\/\d+)$/;
/** Programs open their terminal early, so its descriptor is among the first. */
const MAX_DESCRIPTORS = 256;
const POLLFD_BYTES = 8;

interface SystemCall {
  pid: number;
  isMainThread: boolean;
  /** Absent for any other call. */
  kind?: CallKind;
  args: bigint[];
}

/** `ancestor` is a process from which the terminal's programs, and those that relay its input, descend. */
export function inputStateOf(ancestor: number): InputState {
  if (process.platform !== 'linux') return 'unknown';
  // This leaves out the background jobs of an interactive shell.
  const processes = descendantsOf(ancestor).filter(
    ({ group, foreground }) => foreground === -1 || foreground === group,
  );
  if (processes.some(({ state }) => /[RDT]/.test(state))) return 'busy';
  const calls = orElse(undefined, () => processes.flatMap(({ pid }) => callsOf(pid)));
  if (!calls) return 'unknown';
  const reader = calls.findLast(awaitsTerminal);
  if (!reader) return 'busy';
  if (reader.kind === 'read' && reader.isMainThread) return 'reading';
  // `node inspect` shows its prompt while the program that it debugs is still waiting for a timer.
  const children = childrenOf(reader.pid, processes);
  return calls.some((it) => children.includes(it.pid) && awaitsTimer(it)) ? 'busy' : 'polling';
}

function childrenOf(pid: number, processes: ProcessStatus[]): number[] {
  return processes.filter(({ parent }) => parent === pid).map((it) => it.pid);
}

/** Throws if the kernel hides them. */
function callsOf(pid: number): SystemCall[] {
  const numbers = CALL_NUMBERS[process.arch];
  if (!numbers) throw new Error(`The system calls of ${process.arch} are not known.`);
  const kinds = Object.keys(numbers) as CallKind[];
  return readdirSync(`/proc/${pid}/task`).map((thread) => {
    const line = readFileSync(`/proc/${pid}/task/${thread}/syscall`, 'latin1');
    const [number, ...args] = line.trim().split(' ');
    const kind = kinds.find((it) => numbers[it].includes(Number(number)));
    return { pid, isMainThread: Number(thread) === pid, kind, args: args.map(BigInt) };
  });
}

function awaitsTimer({ isMainThread, kind, args: [, , , timeout = 0n] }: SystemCall): boolean {
  return (
    isMainThread && (kind === 'sleep' || (kind === 'epoll' && BigInt.asIntN(32, timeout) >= 0))
  );
}

function awaitsTerminal(call: SystemCall): boolean {
  return orElse([], () => awaitedDescriptors(call)).some((descriptor) =>
    TERMINAL.test(orElse('', () => readlinkSync(`/proc/${call.pid}/fd/${descriptor}`))),
  );
}

function awaitedDescriptors({ pid, kind, args: [first = 0n, second = 0n] }: SystemCall): number[] {
  const upTo = (count: bigint) => [...Array(Math.min(Number(count), MAX_DESCRIPTORS)).keys()];
  switch (kind) {
    case 'read':
      return [Number(first)];
    case 'select': {
      const bits = readMemory(pid, second, MAX_DESCRIPTORS / 8);
      return upTo(first).filter((it) => bits.readUint8(it >> 3) & (1 << (it & 7)));
    }
    case 'poll': {
      const entries = readMemory(pid, first, upTo(second).length * POLLFD_BYTES);
      return upTo(second).map((it) => entries.readInt32LE(it * POLLFD_BYTES));
    }
    case 'epoll': {
      const table = readFileSync(`/proc/${pid}/fdinfo/${first}`, 'latin1');
      return Array.from(table.matchAll(/^tfd: *(\d+)/gm), ([, it]) => Number(it));
    }
    case 'sleep':
    case undefined:
      return [];
  }
}

function readMemory(pid: number, address: bigint, length: number): Buffer {
  const bytes = Buffer.alloc(length);
  const memory = openSync(`/proc/${pid}/mem`, 'r');
  try {
    readSync(memory, bytes, 0, length, address);
    return bytes;
  } finally {
    closeSync(memory);
  }
}
