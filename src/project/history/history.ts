import type { UndoReport, UndoRequest } from '../../core/undo.js';
import type { Surroundings } from '../surroundings.js';

export interface Recorded<T> {
  value: T;
  /** For the user, such as a file that is too large for undo. */
  warnings: string[];
  /** What `fingerprint` would give now, if the step looked at the whole project. */
  fingerprint?: string;
}

/** What the agent changed in a project, step by step, so that exactly that can be taken back. */
export class History {
  constructor(readonly surroundings: Surroundings) {}

  /** Runs a step that may change these real paths, or, for a command, any file of the project. */
  async record<T>(
    _owner: { threadId: string; runId: string },
    _scope: readonly string[] | 'anywhere',
    step: () => Promise<T>,
  ): Promise<Recorded<T>> {
    return { value: await step(), warnings: [] };
  }

  /**
   * The files that differ for a run's steps, relative to the root. `isComplete` is false when a
   * step could not be watched, so that anything may have changed.
   */
  async changes(_runId: string): Promise<{ files: string[]; isComplete: boolean }> {
    return { files: [], isComplete: true };
  }

  /** A file as it was before the run first changed it, if it existed and was recorded. */
  async original(_runId: string, _path: string): Promise<Buffer | undefined> {
    return undefined;
  }

  /** The same for as long as the project's files are. Nothing, when they cannot be watched. */
  async fingerprint(): Promise<string | undefined> {
    return undefined;
  }

  /** Nothing, when no run is left to undo or redo. */
  async undo(_request: UndoRequest): Promise<UndoReport | undefined> {
    return undefined;
  }

  async close(): Promise<void> {}
}
