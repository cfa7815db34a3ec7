// The schema of store format 1, which has one file for each run: `runs/NAME.json`. That format
// calls an operation a "step".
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
  /** Present only if they differ from what the usual umask gives. */
  permissions: z.number().optional(),
});

/** Paths are relative to the project's root. */
const OldChanges = z.array(
  z.object({ path: z.string(), before: OldVersion.optional(), after: OldVersion.optional() }),
);

const OldStep = z.object({
  id: z.string(),
  began: z.number(),
  /** Absent if Tenon was killed during the operation. `tree` is then the snapshot at its start. */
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
      /** The paths that undo reverted, or was about to. */
      paths: z.array(z.string()),
      /** An undo or redo was interrupted. */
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

/** Returns undefined if the record is damaged. */
export function parseOldRun(text: string | undefined): OldRun | undefined {
  return OldRun.safeParse(parseJson(text)).data;
}

/** Drops paths outside the project, which format 1 never restored. */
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
