import * as z from 'zod';
import { type BytePath, onDisk, stampOf, wayTo } from './byte-path.js';
import { changedInside } from './ignored-changes.js';
import { movedIn } from './moved-in.js';
import type { Snapshot } from './snapshot.js';
import type { SnapshotStore } from './store.js';
import type { Gap } from './survey.js';
import { filesInTree } from './tree-files.js';

/** What is at a path. Where one is optional, none means that nothing was there. */
export const Version = z.object({
  kind: z.enum(['file', 'executable', 'link', 'folder']),
  /** The git object with its bytes. A folder has none. */
  id: z
    .string()
    .regex(/^[0-9a-f]{40}$/)
    .optional(),
  /** Only if they are unusual. */
  permissions: z.number().optional(),
});
export type Version = z.infer<typeof Version>;

export interface Change {
  path: BytePath;
  before?: Version;
  after?: Version;
}

export interface Difference {
  changes: Change[];
  /** Taking these back could remove the only copy of a file. */
  doubtful: Change[];
  /** What differs too, and is missing from one of the snapshots. */
  uncovered: { path: BytePath; why: Gap['why'] | 'unrecorded' }[];
}

const KINDS: Record<string, Version['kind']> = {
  100644: 'file',
  100755: 'executable',
  120000: 'link',
};

export function isSame(a: Version | undefined, b: Version | undefined): boolean {
  return a?.kind === b?.kind && a?.id === b?.id;
}

/** Everything that a snapshot holds. */
export async function versionsIn(
  store: SnapshotStore,
  snapshot: Snapshot,
): Promise<Map<BytePath, Version | undefined>> {
  const files = await filesInTree(store, snapshot.tree);
  return new Map([
    ...[...snapshot.survey.folders].map((path) => [path, versionOf(snapshot, path)] as const),
    ...files.map(
      ({ path, mode, id }) => [path, versionOf(snapshot, path, blobOf(mode, id))] as const,
    ),
  ]);
}

/** To be called straight after `after` was taken, for a step that `began` at this `fileTime`. */
export async function compare(
  store: SnapshotStore,
  before: Snapshot,
  after: Snapshot,
  began: number,
): Promise<Difference> {
  const [earlier, later] = [before.survey, after.survey];
  const uncovered = new Map<BytePath, Difference['uncovered'][number]['why']>();
  const vanished = new Set<string | undefined>();
  for (const [path, { why, stamp }] of [...earlier.gaps, ...later.gaps]) {
    const [was, is] = [earlier.gaps.get(path)?.stamp, later.gaps.get(path)?.stamp];
    const now = is ?? stampOf(onDisk(store.root, path));
    const hasBecomeIgnored = why === 'ignored' && was === undefined && earlier.folders.has(path);
    if (stamp === undefined || was === now || hasBecomeIgnored) continue;
    uncovered.set(path, why);
    if (was !== undefined) vanished.add(was);
  }
  for (const path of changedInside(store.root, before, after)) uncovered.set(path, 'ignored');

  /** Moved here from a gap, so this is its only copy. */
  const wasMovedIn = (path: BytePath): boolean =>
    vanished.size > 0 && wayTo(path).some((it) => vanished.has(stampOf(onDisk(store.root, it))));

  const all = await differences(store, before, after);
  const older = await movedIn(store, { tree: before.tree, began }, all);
  const doubtful: Change[] = [];
  const changes = all.filter((change) => {
    const { path } = change;
    // Absent from a snapshot does not mean absent from the disk, if a gap hid the path.
    if (!change.before && earlier.gapAt(path)) return false;
    const gap = later.gapAt(path);
    // Ignoring hides only folders, as the files that were recorded stay so.
    const isHidden = gap && (change.before?.kind === 'folder' || !/ignored|private/.test(gap.why));
    if (!change.after && isHidden) return false;
    if (!change.after || !(wasMovedIn(path) || older.has(change))) return true;
    doubtful.push(change);
    uncovered.set(path, 'unrecorded');
    return false;
  });
  return { changes, doubtful, uncovered: [...uncovered].map(([path, why]) => ({ path, why })) };
}

async function differences(
  store: SnapshotStore,
  before: Snapshot,
  after: Snapshot,
): Promise<Change[]> {
  const changes = new Map<BytePath, Change>();
  for (const path of [...before.survey.folders, ...after.survey.folders]) {
    if (before.survey.folders.has(path) && after.survey.folders.has(path)) continue;
    changes.set(path, { path, before: versionOf(before, path), after: versionOf(after, path) });
  }
  for (const change of await treeDifferences(store, before.tree, after.tree)) {
    const { path } = change;
    changes.set(path, {
      path,
      before: versionOf(before, path, change.before),
      after: versionOf(after, path, change.after),
    });
  }
  return [...changes.values()];
}

/** Trees alone know neither folders nor permissions. */
export async function treeDifferences(
  store: SnapshotStore,
  before: string,
  after: string,
): Promise<Change[]> {
  if (before === after) return [];
  const listed = await store.git(['diff-tree', '-r', '-z', before, after]);
  const rows = listed.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]*)\0/g);
  return Array.from(rows, ([, oldMode, newMode, oldId, newId, path = '']) => ({
    path,
    before: blobOf(oldMode, oldId),
    after: blobOf(newMode, newId),
  }));
}

function blobOf(mode = '', id = ''): Version | undefined {
  const kind = KINDS[mode];
  return kind && { kind, id };
}

function versionOf(snapshot: Snapshot, path: BytePath, blob?: Version): Version | undefined {
  const permissions = snapshot.permissions.get(path);
  if (blob) return { ...blob, permissions };
  return snapshot.survey.folders.has(path) ? { kind: 'folder', permissions } : undefined;
}
