import type { Execution, ShellRequest } from '../commands/executor.js';
import type { Layout } from './layout.js';

export interface SandboxOptions {
  /** Tenon's own, for its PATH and proxy. A command gets only the variables of its request. */
  env: NodeJS.ProcessEnv;
  /** Without it, commands reach no host. */
  network?: Network;
}

export interface Network {
  /** Decides on each connection. */
  allows(host: string): Promise<boolean>;
  /** The names of loopback that mean the sandbox's own, and so bypass the proxy. */
  ownNames(): readonly string[];
}

/** Runs commands confined by the operating system. While idle, it keeps no process alive. */
export interface Sandbox {
  /** Starting it is the only way to learn that it works. Rejects with `SandboxUnavailable`. */
  start(): Promise<void>;
  run(request: ShellRequest): Promise<Execution>;
  /** Runs a background job, which cannot change the paths in `frozen`. */
  runJob(request: ShellRequest, frozen: readonly string[]): Promise<Execution>;
  /** Paths that nothing in it can change, so that a change to one is the user's. */
  frozenPaths(hasCommand: boolean): readonly string[];
  /**
   * Runs a command that leaves the writable folders as they are. Where it can write to them all the
   * same, only later commands with the same `session` see that.
   */
  runWithoutChanges(request: ShellRequest, session?: string): Promise<Execution>;
  /** Whether such a command can write all the same. */
  canDiscardWrites(): Promise<boolean>;
  /** Whether a command is running, or a process that one left behind. */
  isBusy(): boolean;
  /** The folder under which Tenon sees files as commands do. None where they see the same. */
  view(): Promise<string | undefined>;
  /** Opens its servers to this machine. Gives each one's port, and the port that leads to it. */
  publishPorts(): Promise<Map<number, number>>;
  /** Lets commands reach these ports of this machine's loopback, and no others. */
  admitPorts(ports: readonly number[]): Promise<void>;
  /** Runs work while every process in it stands still. Linux only. */
  whilePaused<T>(work: () => Promise<T>): Promise<T>;
  /** The memory that a command's processes hold. */
  residentBytes(command: Execution['id']): Promise<number>;
  /** Throws away what the sessions of `runWithoutChanges` have written. */
  forgetSessions(): Promise<void>;
  /** Resets it if it no longer gives what its layout says. Every command begins with this. */
  resetIfStale(): Promise<void>;
  /** Ends everything in it, and tells running commands why. The next one starts it again. */
  reset(why?: string): Promise<void>;
  close(): Promise<void>;
}

/** The sandbox of this system, not yet started. `layOut` is called before every command. */
export async function createSandbox(
  layOut: () => Promise<Layout>,
  options: SandboxOptions,
): Promise<Sandbox> {
  return process.platform === 'darwin'
    ? new (await import('./macos/seatbelt-sandbox.js')).SeatbeltSandbox(layOut, options)
    : new (await import('./linux/bubblewrap-sandbox.js')).BubblewrapSandbox(layOut, options);
}
