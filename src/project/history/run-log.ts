// What each run changed, as a file of JSON lines that only grows. It is a stored format, which
// docs/architecture.md describes: a change to it needs a new FORMAT in the store.

import { appendFileSync, existsSync, readdirSync, rmSync } from 'node:fs';
import * as z from 'zod';
import { TenonError } from '../../core/errors.js';
import { parseJson, type SnapshotStore } from '../../workspace/snapshots/store.js';
import { fileNameFor } from '../../workspace/snapshots/store-folder.js';
import { type ChangeSet, concatChangeSets, NO_CHANGES } from './change-set.js';
import { classifyChanges } from './classify-changes.js';
import { LogLine, type OperationLine } from './log-format.js';

export interface RunId {
  threadId: string;
  runId: string;
}

export interface Undo {
  at: number;
  /** The run's work that it was about, which is pending again after a redo. */
  work: ChangeSet;
  /** What it changed, which redo takes back. */
  reversal: ChangeSet;
  /** The part of the work that it left in effect. */
  left: ChangeSet;
  /** Some of that can still be taken back on request. */
  canGoOn: boolean;
}

export interface RunState {
  /** What the run changed and undo has yet to look at. */
  pending: ChangeSet;
  /** Those that have not been redone, oldest first. A run whose job goes on can have several. */
  undos: Undo[];
}

export interface RecordedRun extends RunId, RunState {
  /** When its first step that changed anything began, and when its last did. */
  startedAt: number;
  actedAt: number;
  /** The id of the last undo or redo that was completed. */
  stateId?: string;
}

/** Neither reading nor adding needs the store's lock. */
export class RunLogs {
  /** The runs that this process has added to, each with whether its log had gone at some time. */
  readonly #written = new Map<string, boolean>();

  constructor(private readonly store: SnapshotStore) {}

  has(runId: string): boolean {
    return existsSync(this.store.path(logNameOf(runId)));
  }

  /** Whether something that this process has recorded of the run is no longer there. */
  isLost(runId: string): boolean {
    return this.#written.has(runId) && (this.#written.get(runId) || !this.has(runId));
  }

  add(
    { threadId, runId }: RunId,
    line: OperationLine | ({ type: 'state'; id: string } & RunState),
  ): void {
    const lines = this.has(runId) ? [line] : [{ type: 'run', threadId, runId }, line];
    this.#written.set(runId, this.isLost(runId));
    // A line that a kill or a full disk has cut short must not run into this one.
    const text = lines.map((it) => `\n${JSON.stringify(it)}`).join('');
    if (lines.length > 1) this.store.write(logNameOf(runId), text);
    else appendFileSync(this.store.path(logNameOf(runId)), text);
  }

  read(runId: string): RecordedRun | undefined {
    if (!this.has(runId)) return undefined;
    const run = this.#read(logNameOf(runId));
    if (!run) throw damagedLogError(this.store.path(logNameOf(runId)));
    return run;
  }

  /** The runs, the one that last acted first, and the files that cannot be read. */
  list(): { runs: RecordedRun[]; damaged: string[] } {
    const read = this.#names().map((name) => ({ name, run: this.#read(name) }));
    return {
      runs: read.flatMap(({ run }) => run ?? []).sort((a, b) => b.actedAt - a.actedAt),
      damaged: read.flatMap(({ name, run }) => (run ? [] : this.store.path(name))),
    };
  }

  get count(): number {
    return this.#names().length;
  }

  remove(runId: string): void {
    rmSync(this.store.path(logNameOf(runId)), { force: true });
  }

  #names(): string[] {
    const names = readdirSync(this.store.path('runs'));
    return names.filter((name) => name.endsWith('.jsonl')).map((name) => `runs/${name}`);
  }

  #read(name: string): RecordedRun | undefined {
    const whole = this.store.read(name)?.split('\n').map(parseJson) ?? [];
    const lines = z.array(LogLine).safeParse(whole.filter(Boolean)).data ?? [];
    const [first] = lines;
    if (first?.type !== 'run') return undefined;
    const operationsIn = (some: typeof lines) => some.filter((line) => line.type === 'step');
    const times = operationsIn(lines)
      .filter(({ files, refs, gaps }) => files.length + refs.length + gaps.length > 0)
      .map(({ began }) => began)
      .sort((a, b) => a - b);
    const state = lines.findLast((line) => line.type === 'state');
    const since = operationsIn(state ? lines.slice(lines.indexOf(state)) : lines);
    return {
      threadId: first.threadId,
      runId: first.runId,
      startedAt: times[0] ?? 0,
      actedAt: times.at(-1) ?? 0,
      pending: concatChangeSets(state?.pending ?? NO_CHANGES, classifyChanges(since)),
      undos: state?.undos ?? [],
      stateId: state?.id,
    };
  }
}

export function damagedLogError(file: string): TenonError {
  const advice = 'Delete that file to give up undoing its run.';
  return new TenonError('store', `The record of a run in ${file} is damaged. ${advice}`);
}

function logNameOf(runId: string): string {
  return `runs/${fileNameFor(runId)}.jsonl`;
}
