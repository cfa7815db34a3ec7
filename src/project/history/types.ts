// The arguments and results of `ChangeLog`.

export interface ChangeLogOptions {
  /** The real paths of all folders that the agent may change. By default, the project's root. */
  folders?(): readonly string[];
  /** Real paths in them that the user wants left out. */
  excluded?(): readonly string[];
}

/** Whose step it is. */
export interface Owner {
  threadId: string;
  runId: string;
  isCheck?: boolean;
  /** Ends the wait for a snapshot. */
  signal?: AbortSignal;
  /**
   * Called before a step that cannot be recorded, and rejects to refuse it. Without it, there is a
   * warning.
   */
  beforeUnrecorded?(problem: string): Promise<void>;
  /** Asked when a command ends: has the user had reason to turn to their editor meanwhile? */
  hasWaited?(): boolean;
  /**
   * Asked when a command ends. If it has left a job, gives a way to tell whether that still runs.
   */
  leftRunning?(): (() => boolean) | undefined;
}

/** A step that may change anything. A command line tells some of what it will. */
export interface CommandTarget {
  command?: string;
  /** The real path of the folder that it starts in. */
  cwd?: string;
}

/** The real paths that a file tool changes, or else a command. */
export type Scope = readonly string[] | CommandTarget;

export interface Recorded<T> {
  value: T;
  /** For the user, such as why undo does not cover the step. */
  warnings: string[];
  /** No other step was under way at any time during it. */
  wasAlone?: boolean;
  /** Its command line says that it changes something in a folder that is not recorded. */
  changesUnrecorded?: boolean;
}

/**
 * A step's work. If it has to get ready first, it calls `onStart` when the command itself starts.
 */
export type OperationBody<T> = (onStart: () => void) => Promise<T>;

export type RecordStep = <T>(target: Scope, body: OperationBody<T>) => Promise<Recorded<T>>;

export interface RunChanges {
  /** Relative to the root. */
  files: string[];
  /** Those that git ignores and that a command has changed or removed, which are not in `files`. */
  ignored: string[];
  /** False when a step could not be watched, so that anything may have changed. */
  isComplete: boolean;
}
