import type { InputState } from '../../system/process-input.js';

/** Wide and tall, so that programs seldom cut a line or stop at the end of a page. */
export const TERMINAL_SIZE = { cols: 200, rows: 200 };

export interface ShellRequest {
  command: string;
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** Run it in a pseudo-terminal. Otherwise it has neither a terminal nor stdin. */
  tty?: boolean;
  /** Receives stdout and stderr in the order they were written, in whole characters. */
  onOutput(text: string): void;
}

/** The keyboard side of a command's pseudo-terminal. */
export interface Pty {
  write(keys: string): void;
  inputState(): Promise<InputState>;
}

/** A command that has started. None of its promises rejects. */
export interface Execution {
  /** The id of its process group. */
  id: number;
  /** The shell's exit code, or 128 plus the signal that ended it. Its children may live on. */
  exited: Promise<number>;
  /** All of its processes are gone, and all of its output has been delivered. */
  ended: Promise<void>;
  /** Ends all of its processes, and waits for `ended`. */
  stop(): Promise<void>;
  /** Present if the request had `tty`. */
  pty?: Pty;
}

/** Starts a shell command somewhere: on this machine, or in a sandbox. */
export type Executor = (request: ShellRequest) => Promise<Execution>;
