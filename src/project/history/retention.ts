// Keeps a store within its limits: forgets old runs, and frees the room that only they needed.
import { rmSync } from 'node:fs';
import { below } from '../../workspace/snapshots/byte-path.js';
import { extract, isLarge } from '../../workspace/snapshots/contents.js';
import { databaseOf } from '../../workspace/snapshots/databases.js';
import { idsOf, readStaged } from '../../workspace/snapshots/draft-repository.js';
import {
  keepOnly,
  removeAbandonedStores,
  removeLeftovers,
  roomFor,
} from '../../workspace/snapshots/garbage.js';
import { objectName, roleOf } from '../../workspace/snapshots/git-layout.js';
import { LIMITS } from '../../workspace/snapshots/limits.js';
import { idsIn } from '../../workspace/snapshots/refs.js';
import type { SnapshotStore } from '../../workspace/snapshots/store.js';
import type { Tracker } from '../../workspace/snapshots/tracker.js';
import { type Change, joinChanges } from '../../workspace/snapshots/version.js';
import { passingVersions, removeOldBackups } from './backups.js';
import { hasJournal } from './journal.js';
import type { OpenSteps } from './open-steps.js';
import type { RecordedRun, RunLogs } from './run-log.js';
import type { Work } from './work.js';

const GROWTH = 'growth';

interface Parts {
  store: SnapshotStore;
  logs: RunLogs;
  steps: OpenSteps;
  tracker: Tracker;
}

/** Collects garbage once there is enough to gain. The caller holds the store's lock. */
export async function tidy(parts: Parts): Promise<void> {
  const { store, logs, tracker } = parts;
  // Rolling back needs contents that no run refers to.
  if (hasJournal(store)) return;
  const added = store.growth;
  store.growth = 0;
  const growth = Number(store.read(GROWTH) ?? 0) + added;
  if (growth > LIMITS.growthBytes || logs.count > LIMITS.runs * 1.2) {
    tracker.catchUp();
    await collect(parts);
    store.write(GROWTH, '0');
  } else if (added > 0) store.write(GROWTH, String(growth));
}

/** Removes what earlier processes have left, in this store and beside it. */
export function sweep(store: SnapshotStore): void {
  removeLeftovers(store);
  removeOldBackups(store);
  removeAbandonedStores(store);
}

async function collect(parts: Parts): Promise<void> {
  const { store, steps, tracker } = parts;
  const work = (await forgetOldRuns(parts)).flatMap(workOf);
  const changes = [
    ...work.flatMap((it) => neededChanges(store, it)),
    ...steps.list().flatMap((it) => it.paths ?? []),
  ];
  const versions = [
    ...changes.flatMap(({ path, before, after }) =>
      [before, after].map((it) => [path, it] as const),
    ),
    ...tracker.index.entries(),
  ];
  const objects = versions.filter(([, version]) => version?.kind === 'object');
  const values = work.flatMap(({ refs }) => refs.flatMap(({ before, after }) => [before, after]));
  await keepOnly(store, {
    contents: new Set(versions.flatMap(([, version]) => version?.id ?? [])),
    objectFiles: new Set(objects.flatMap(([path]) => objectName(path) ?? [])),
    tips: [...values.flatMap(idsIn), ...(await stagedIn(store, changes))],
    present: [...tracker.index.repositories.values()].flatMap((it) =>
      [...it.values()].flatMap(idsIn),
    ),
  });
}

/** Gives the runs that stay. */
async function forgetOldRuns({ store, logs, steps }: Parts): Promise<RecordedRun[]> {
  const { runs, damaged } = logs.list();
  for (const file of damaged) rmSync(file);
  const contents = runs.map((run) =>
    workOf(run)
      .flatMap((it) => neededChanges(store, it))
      .flatMap(({ before, after }) => [before?.id ?? [], after?.id ?? []].flat()),
  );
  const sizes = await roomFor(store, [...new Set(contents.flat())]);
  const running = new Set(steps.list().map(({ runId }) => runId));
  let bytes = 0;
  return runs.filter((run, position) => {
    for (const id of contents[position] ?? []) {
      bytes += sizes.get(id) ?? 0;
      sizes.delete(id);
    }
    const isYoung =
      Date.now() - Math.max(run.actedAt, ...run.undos.map(({ at }) => at)) < LIMITS.youngMs;
    const fits = position < LIMITS.runs && (isYoung || bytes <= LIMITS.historyBytes);
    if (position === 0 || fits || running.has(run.runId)) return true;
    logs.remove(run.runId);
    return false;
  });
}

function workOf({ pending, undos }: RecordedRun): Work[] {
  return [pending, ...undos.flatMap(({ work, reversal, left }) => [work, reversal, left])];
}

/** Most of what a file went through between the run's first step and its last is not needed. */
function neededChanges(store: SnapshotStore, { files }: Work): Change[] {
  const choices = [
    files,
    files.filter(({ doubt }) => doubt),
    files.filter(({ doubt }) => !doubt),
    files.filter(({ endsRepository }) => endsRepository),
  ];
  return [
    ...choices.flatMap((chosen) => [...joinChanges(chosen).values()].flat()),
    ...choices.flatMap(databaseVersions),
    ...passingVersions(files)
      .filter(({ version }) => !isLarge(store, version.id))
      .map(({ path, version }) => ({ path, before: version })),
  ];
}

/** Staged content that no commit holds is lost when git collects its own garbage. */
function stagedIn(store: SnapshotStore, changes: readonly Change[]): Promise<string[]> {
  const indexes = changes
    .filter(({ path, repository }) => repository && roleOf(below(repository, path)) === 'index')
    .flatMap(({ path, before, after }) => [before, after].map((version) => ({ path, version })));
  return store.withFolder(async (folder) => {
    const ids = new Set<string>();
    for (const { path, version } of new Map(indexes.map((it) => [it.version?.id, it])).values()) {
      if (!version?.id) continue;
      const found = await extract(store, folder, [{ path, version }])
        .then((fileOf) => readStaged(store.git, fileOf(path, version)))
        .then(
          (staged) => idsOf(staged.values()),
          () => [],
        );
      for (const id of found) ids.add(id);
    }
    return [...ids];
  });
}

/**
 * The first recorded version of each file of a database, which an overwrite needs even if
 * unchanged.
 */
function databaseVersions(changes: readonly Change[]): Change[] {
  const first = new Map(changes.toReversed().map((it) => [it.path, it]));
  return [...first.values()].filter(({ path }) => databaseOf(path));
}
