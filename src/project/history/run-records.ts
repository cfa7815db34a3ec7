import { existsSync, readdirSync, rmSync } from 'node:fs';
import * as z from 'zod';
import { TenonError } from '../../core/errors.js';
import { Version } from '../../workspace/snapshots/compare.js';
import { readJson, type SnapshotStore } from '../../workspace/snapshots/store.js';
import { fileNameFor } from '../../workspace/snapshots/store-folder.js';

// A stored format, which docs/undo.md describes. A change to it needs a new FORMAT in the store.

const Uncovered = z.object({
  path: z.string(),
  why: z.enum([
    ...(['ignored', 'large', 'unreadable', 'git', 'outside', 'private', 'unrecorded'] as const),
    ...(['interrupted', 'unwatched', 'background'] as const),
  ]),
});

const Changes = z.array(
  z.object({ path: z.string(), before: Version.optional(), after: Version.optional() }),
);

const RecordedStep = z.object({
  id: z.string(),
  began: z.number(),
  ended: z.number().optional(),
  /** The snapshot that it began with, until it ends. One that leaves a job running keeps it. */
  tree: z.string().optional(),
  changes: Changes,
  /** Those that the user may have made. */
  doubtful: Changes.optional(),
  uncovered: z.array(Uncovered),
});

const RecordedRun = z.object({
  threadId: z.string(),
  runId: z.string(),
  /** In the order in which they began. */
  steps: z.array(RecordedStep),
  undone: z
    .object({
      at: z.number(),
      /** What undo took back, which is all that redo may touch. */
      paths: z.array(z.string()),
      /** An undo or a redo has started and not finished. */
      isPartial: z.boolean(),
      /** It left files alone that a forced undo would take back. */
      canForce: z.boolean().optional(),
      /** What a forced undo found in place of the run's own changes. */
      forced: Changes.optional(),
    })
    .optional(),
});

export type Uncovered = z.infer<typeof Uncovered>;
export type RecordedStep = z.infer<typeof RecordedStep>;
export type RecordedRun = z.infer<typeof RecordedRun>;

/** One file for each run. Reading needs no lock, because a file is replaced in one step. */
export class RunRecords {
  constructor(readonly store: SnapshotStore) {}

  read(runId: string): RecordedRun | undefined {
    this.store.checkFormat();
    const file = this.store.path(nameOf(runId));
    if (!existsSync(file)) return undefined;
    const run = RecordedRun.safeParse(readJson(file)).data;
    if (!run) throw damage(file);
    return run;
  }

  /** The runs, the one that last acted first, and the files that cannot be read. */
  list(): { runs: RecordedRun[]; damaged: string[] } {
    const folder = this.store.path('runs');
    const runs: RecordedRun[] = [];
    const damaged: string[] = [];
    for (const name of existsSync(folder) ? readdirSync(folder) : []) {
      if (!name.endsWith('.json')) continue;
      const file = this.store.path('runs', name);
      const run = RecordedRun.safeParse(readJson(file)).data;
      if (run) runs.push(run);
      else damaged.push(file);
    }
    return { runs: runs.sort((a, b) => timeOf(b.steps) - timeOf(a.steps)), damaged };
  }

  count(): number {
    return readdirSync(this.store.path('runs')).length;
  }

  write(run: RecordedRun): void {
    if (run.steps.length === 0) this.remove(run);
    else this.store.write(nameOf(run.runId), JSON.stringify(run));
  }

  remove({ runId }: RecordedRun): void {
    rmSync(this.store.path(nameOf(runId)), { force: true });
  }
}

/** When the last of these steps was at work. */
export function timeOf(steps: readonly RecordedStep[]): number {
  return steps.reduce((latest, { began, ended }) => Math.max(latest, ended ?? began), 0);
}

export function damage(file: string): TenonError {
  const advice = 'Delete that file to give up undoing its run.';
  return new TenonError('store', `The record of a run in ${file} is damaged. ${advice}`);
}

function nameOf(runId: string): string {
  return `runs/${fileNameFor(runId)}.json`;
}
