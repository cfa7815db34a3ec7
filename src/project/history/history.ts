import { existsSync } from 'node:fs';
import type { UndoReport, UndoRequest } from '../../core/undo.js';
import { storeFolder } from '../../workspace/snapshots/store-folder.js';
import type { Surroundings } from '../surroundings.js';
import type { StoredHistory } from './stored-history.js';

export interface Owner {
  threadId: string;
  runId: string;
  /** Asked when the step ends: did it leave a command running, whose changes undo will miss? */
  isBackground?(): boolean;
  /** Whether a change at this time may well be the user's. A deletion has no time. */
  isDoubtful?(changedAt: number | undefined): boolean;
}

/** The real paths that a step may change, or, for a command, any file of the project. */
export type Scope = readonly string[] | 'anywhere';

export interface Recorded<T> {
  value: T;
  /** For the user, such as a file that is too large for undo. */
  warnings: string[];
  /** What `fingerprint` would give now, if the step looked at the whole project. */
  fingerprint?: string;
}

export type RecordStep = <T>(scope: Scope, step: () => Promise<T>) => Promise<Recorded<T>>;

export interface RunChanges {
  /** Relative to the root. */
  files: string[];
  /** False when a step could not be watched, so that anything may have changed. */
  isComplete: boolean;
}

/** What the agent changed in a project, step by step, so that exactly that can be taken back. */
export class History {
  #stored: Promise<StoredHistory> | undefined;
  #steps = 0;
  readonly #recording = new Set<Promise<unknown>>();

  constructor(readonly surroundings: Surroundings) {}

  /** Runs a step. A failure to record it is a warning. */
  async record<T>(owner: Owner, scope: Scope, step: () => Promise<T>): Promise<Recorded<T>> {
    if (scope.length === 0) return { value: await step(), warnings: [] };
    const recording = this.#load().then(({ recorder }) => recorder.record(owner, scope, step));
    const [wasAlone, number] = [this.#recording.size === 0, ++this.#steps];
    this.#recording.add(recording);
    const recorded = await recording.finally(() => this.#recording.delete(recording));
    // Beside another step, a command may never have seen the files as they are now.
    return wasAlone && number === this.#steps ? recorded : { ...recorded, fingerprint: undefined };
  }

  /** The files that a run's steps changed, and any that changed after it started a job. */
  async changes(runId: string): Promise<RunChanges> {
    try {
      return (await (await this.#loadIfUsed())?.changes(runId)) ?? { files: [], isComplete: true };
    } catch {
      return { files: [], isComplete: false };
    }
  }

  /** A file as it was before the run first changed it, if it existed and was recorded. */
  async original(runId: string, path: string): Promise<Buffer | undefined> {
    return (await this.#loadIfUsed())?.original(runId, path).catch(() => undefined);
  }

  /** The same for as long as the project's files are. Nothing, when they cannot be watched. */
  async fingerprint(): Promise<string | undefined> {
    return (await this.#load()).fingerprint().catch(() => undefined);
  }

  /** Nothing, when no run is left to undo or redo. */
  async undo(request: UndoRequest): Promise<UndoReport | undefined> {
    return (await this.#loadIfUsed())?.undo(request);
  }

  /** Waits for the steps in progress, so that a stopped command's changes can be undone too. */
  async close(): Promise<void> {
    await Promise.allSettled(this.#recording);
  }

  #load(): Promise<StoredHistory> {
    this.#stored ??= import('./stored-history.js').then(
      ({ StoredHistory }) => new StoredHistory(this.surroundings),
    );
    return this.#stored;
  }

  async #loadIfUsed(): Promise<StoredHistory | undefined> {
    const { home, place } = this.surroundings;
    return this.#stored || existsSync(storeFolder(home, place.root)) ? this.#load() : undefined;
  }
}
