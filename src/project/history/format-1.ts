// The records that stores of format 1 hold. Each run is one file, `runs/NAME.json`.
import * as z from 'zod';
import { type BytePath, childOf } from '../../workspace/snapshots/byte-path.js';
import { parseJson } from '../../workspace/snapshots/store.js';
import type { Change, Version } from '../../workspace/snapshots/version.js';

const OldVersion = z.object({
  kind: z.enum(['file', 'executable', 'link', 'folder']),
  id: z
    .string()
    .regex(/^[\da-f]{40}$/)
    .optional(),
  /** Only if they are not what a usual umask gives. */
  permissions: z.number().optional(),
});

/** A path is relative to the root. */
const OldChanges = z.array(
  z.object({ path: z.string(), before: OldVersion.optional(), after: OldVersion.optional() }),
);

const OldStep = z.object({
  id: z.string(),
  began: z.number(),
  /** Absent if Tenon was killed during the step. Then `tree` is the snapshot that it began with. */
  ended: z.number().optional(),
  tree: z.string().optional(),
  changes: OldChanges,
  doubtful: OldChanges.default([]),
  uncovered: z.array(z.object({ path: z.string(), why: z.string() })),
});

const OldRun = z.object({
  threadId: z.string(),
  runId: z.string(),
  steps: z.array(OldStep),
  undone: z
    .object({
      at: z.number(),
      /** What undo took back, or set out to. */
      paths: z.array(z.string()),
      /** An undo or a redo was begun and not finished. */
      isPartial: z.boolean(),
      canForce: z.boolean().default(false),
      /** What a forced undo found in place of the run's own changes. */
      forced: OldChanges.optional(),
    })
    .optional(),
});

export type OldStep = z.infer<typeof OldStep>;
export type OldRun = z.infer<typeof OldRun>;
type OldVersion = z.infer<typeof OldVersion>;

const USUAL_MODES = { file: 0o644, executable: 0o755, link: 0o777, folder: 0o755 };

/** Nothing, if the record is damaged. */
export function parseOldRun(text: string | undefined): OldRun | undefined {
  return OldRun.safeParse(parseJson(text)).data;
}

/** Format 1 never restored a path outside the project, so those are dropped. */
export function fromOldChanges(root: BytePath, changes: OldStep['changes']): Change[] {
  return changes
    .filter(({ path }) => isInProject(path))
    .map(({ path, before, after }) => ({
      path: childOf(root, path),
      before: before && fromOldVersion(before),
      after: after && fromOldVersion(after),
    }));
}

export function fromOldVersion({ kind, id, permissions }: OldVersion): Version {
  return {
    kind: kind === 'executable' ? 'file' : kind,
    id,
    mode: permissions ?? USUAL_MODES[kind],
  };
}

export function isInProject(path: string): boolean {
  return path.split('/').every((name) => !['', '.', '..', '.git'].includes(name));
}
