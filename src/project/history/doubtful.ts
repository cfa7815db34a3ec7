// Changes that may be the agent's or the user's. Undo leaves them alone unless it is forced.
import { randomUUID } from 'node:crypto';
import type { BytePath } from '../../workspace/snapshots/byte-path.js';
import {
  type Change,
  isSame,
  treeDifferences,
  versionsIn,
} from '../../workspace/snapshots/compare.js';
import { ProjectSnapshots, snapshotPaths } from '../../workspace/snapshots/snapshot.js';
import type { SnapshotStore } from '../../workspace/snapshots/store.js';
import { type Run, type Step, timeOf } from './journal.js';
import { netChanges } from './net-changes.js';

/** For each path that may have changed, what it was before, and whether a killed step is why. */
export type Origins = Map<BytePath, Pick<Change, 'before'> & { wasKilled: boolean }>;

export async function originsOf(store: SnapshotStore, { steps }: Run): Promise<Origins> {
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
export function doubtfulIn(run: Run, origins: Origins): { path: BytePath; wasKilled: boolean }[] {
  const certain = new Map(netChanges(run).map((change) => [change.path, change]));
  return [...origins]
    .filter(
      ([path, { before }]) => !certain.has(path) || !isSame(before, certain.get(path)?.before),
    )
    .map(([path, { wasKilled }]) => ({ path, wasKilled }));
}

/** The run as one step that led to the files as they are now, so that redo can bring those back. */
export async function adoptAll(store: SnapshotStore, run: Run, origins: Origins): Promise<Run> {
  const now = await versionsIn(store, await snapshotPaths(store, origins.keys()));
  const left = new Map(netChanges(run).map(({ path, after }) => [path, after]));
  const undone = new Set(run.undone?.paths);
  const changes = [...origins].map(([path, { before }]) => {
    const isBack = undone.has(path) && isSame(now.get(path), before);
    return { path, before, after: isBack ? left.get(path) : now.get(path) };
  });
  const uncovered = run.steps
    .flatMap((it) => it.uncovered)
    .filter((it) => it.why !== 'interrupted');
  const ended = timeOf(run.steps);
  return { ...run, steps: [{ id: randomUUID(), began: ended, ended, changes, uncovered }] };
}

/** All that differs from the snapshot with which a killed step began. */
async function since(store: SnapshotStore, { tree, uncovered }: Step): Promise<Change[]> {
  if (!tree) return [];
  const paths = uncovered.map(({ path }) => path);
  const now = paths.includes('')
    ? await new ProjectSnapshots(store).take([])
    : await snapshotPaths(store, paths);
  return treeDifferences(store, tree, now.tree);
}
