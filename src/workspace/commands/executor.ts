export interface ShellRequest {
  command: string;
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** Receives stdout and stderr in the order they were written, in whole characters. */
  onOutput(text: string): void;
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
}

/** Starts a shell command somewhere: on this machine, or in a sandbox. */
export type Executor = (request: ShellRequest) => Promise<Execution>;
