// Changes that may be the agent's or the user's. Undo leaves them alone unless it is forced.
import type { BytePath } from '../../workspace/snapshots/byte-path.js';
import {
  type Change,
  isSame,
  treeDifferences,
  versionsIn,
} from '../../workspace/snapshots/compare.js';
import type { Move } from '../../workspace/snapshots/restore-plan.js';
import { ProjectSnapshots, snapshotPaths } from '../../workspace/snapshots/snapshot.js';
import type { SnapshotStore } from '../../workspace/snapshots/store.js';
import { netChanges } from './net-changes.js';
import type { RecordedRun, RecordedStep } from './run-records.js';

/** For each path that may have changed, what it was before, and whether a killed step is why. */
export type Origins = Map<BytePath, Pick<Change, 'before'> & { wasKilled: boolean }>;

export async function originsOf(store: SnapshotStore, { steps }: RecordedRun): Promise<Origins> {
  const origins: Origins = new Map();
  for (const step of steps) {
    const wasKilled = step.ended === undefined;
    const changes = wasKilled
      ? await since(store, step)
      : [...step.changes, ...(step.doubtful ?? [])];
    for (const { path, before } of changes) {
      if (!origins.has(path)) origins.set(path, { before, wasKilled });
    }
  }
  return origins;
}

/** The files that an ordinary undo does not take all the way back. */
export function doubtfulIn(
  run: RecordedRun,
  origins: Origins,
): { path: BytePath; wasKilled: boolean }[] {
  const certain = new Map(netChanges(run).map((change) => [change.path, change]));
  return [...origins]
    .filter(
      ([path, { before }]) => !certain.has(path) || !isSame(before, certain.get(path)?.before),
    )
    .map(([path, { wasKilled }]) => ({ path, wasKilled }));
}

/** The moves from the files as they are now, and the changes by which redo brings those back. */
export async function planForce(
  store: SnapshotStore,
  run: RecordedRun,
  origins: Origins,
): Promise<{ changes: Change[]; moves: Move[] }> {
  const snapshot = await snapshotPaths(store, origins.keys());
  const now = await versionsIn(store, snapshot);
  const known = new Map((run.undone?.forced ?? netChanges(run)).map((it) => [it.path, it]));
  const undone = new Set(run.undone?.paths);
  const [changes, moves]: [Change[], Move[]] = [[], []];
  for (const [path, { before }] of origins) {
    const earlier = known.get(path);
    // One that cannot be recorded now keeps its old version, and so stays a conflict.
    const from = snapshot.survey.gapAt(path) ? earlier?.after : now.get(path);
    const isBack = undone.has(path) && isSame(from, earlier?.before);
    changes.push({ path, before, after: isBack ? earlier?.after : from });
    moves.push({ path, from, to: before });
  }
  return { changes, moves };
}

/** All that differs from the snapshot with which a killed step began. */
async function since(store: SnapshotStore, { tree, uncovered }: RecordedStep): Promise<Change[]> {
  if (!tree) return [];
  const paths = uncovered.map(({ path }) => path);
  const now = paths.includes('')
    ? await new ProjectSnapshots(store).take([])
    : await snapshotPaths(store, paths);
  return treeDifferences(store, tree, now.tree);
}
