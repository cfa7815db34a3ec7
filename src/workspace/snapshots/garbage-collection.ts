// Deletes what a store no longer needs. The store has no refs, so `git gc` cannot be used.
import { existsSync, lstatSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { sendSignal } from '../../system/process-tree.js';
import { lstatIfPresent } from '../files/folders.js';
import { LIMITS } from './limits.js';
import { objectSizes, reachableObjects, toList } from './run-git.js';
import { MIRROR, RETIRED, readStoreInfo, type SnapshotStore } from './store.js';

/** What a garbage collection must keep. */
export interface LiveSet {
  /** The ids of file contents. */
  contents: ReadonlySet<string>;
  /** Loose objects and packs of the user's repositories, by their names in the mirror. */
  objectFiles: ReadonlySet<string>;
  /** Keep all git objects that are reachable from `tips` and not from `present`. */
  tips: readonly string[];
  present: readonly string[];
}

/**
 * The disk space that each content uses, by id. Contents that the store lacks are not in the map.
 */
export async function storedSizes(
  store: SnapshotStore,
  ids: string[],
): Promise<Map<string, number>> {
  const sizes = await objectSizes(store.git, ids, 'objectsize:disk');
  for (const id of ids) {
    const stats = lstatIfPresent(store.path('large', id));
    if (stats) sizes.set(id, stats.size);
  }
  return sizes;
}

/**
 * Removes everything that is not live. Object files are first moved to `retired/`, where git still
 * finds them. Live objects that exist only there are written to a new pack, and only then is
 * `retired/` emptied. So a kill at any point loses nothing.
 */
export async function keepOnly(store: SnapshotStore, live: LiveSet): Promise<void> {
  const retire = (folder: string, name: string): void => {
    mkdirSync(dirname(store.path(RETIRED, name)), { recursive: true });
    renameSync(store.path(folder, name), store.path(RETIRED, name));
  };
  const isOld = (file: string) => Date.now() - lstatSync(file).mtimeMs >= LIMITS.graceMs;
  const { tips, present } = live;
  // The walk fails on a shallow clone. Then all mirrored objects and packs are kept.
  const reached = await reachableObjects(store.git, tips, present).catch(() => undefined);
  const ids = new Set([...live.contents, ...(reached ?? [])]);
  const stored = await objectSizes(store.git, ids);

  for (const name of reached ? objectFiles(store, MIRROR) : []) {
    if (!live.objectFiles.has(name) && isOld(store.path(MIRROR, name))) retire(MIRROR, name);
  }
  for (const name of reached ? objectFiles(store, 'objects') : []) {
    if (name.startsWith('pack/')) retire('objects', name);
  }
  const safe = await objectSizes(store.git, stored.keys(), 'objectsize', {
    variables: store.alternatesEnv(MIRROR),
  });
  const atRisk = [...stored.keys()].filter((id) => !safe.has(id));
  if (atRisk.length > 0) {
    const pack = ['pack-objects', '--quiet', '--window=0', store.path('objects/pack/pack')];
    await store.git(pack, { input: toList(atRisk) });
  }

  for (const name of objectFiles(store, RETIRED)) rmSync(store.path(RETIRED, name));
  const remove = (file: string, id: string) => !ids.has(id) && isOld(file) && rmSync(file);
  for (const name of objectFiles(store, 'objects')) {
    if (!name.startsWith('pack/')) remove(store.path('objects', name), name.replace('/', ''));
  }
  for (const id of readdirSync(store.path('large'))) remove(store.path('large', id), id);
}

export function objectFiles(store: SnapshotStore, folder: string): string[] {
  return readdirSync(store.path(folder))
    .filter((group) => /^(pack|[\da-f]{2})$/.test(group))
    .flatMap((group) => readdirSync(store.path(folder, group)).map((name) => `${group}/${name}`));
}

/** Removes the temporary files of processes that have ended. */
export function removeOrphanedTempFiles(store: SnapshotStore): void {
  for (const name of readdirSync(store.path('tmp'))) {
    if (sendSignal(Number.parseInt(name, 10), 0)) continue;
    rmSync(store.path('tmp', name), { recursive: true, force: true });
  }
}

/** Removes the stores of other projects that no longer exist, or have been unused for long. */
export function removeAbandonedStores(store: SnapshotStore): void {
  const parent = dirname(store.folder);
  for (const folder of readdirSync(parent).map((name) => join(parent, name))) {
    const info = readStoreInfo(folder);
    const hasBackups = existsSync(join(folder, 'backups'));
    const ifOrphaned = hasBackups ? LIMITS.backupMs : LIMITS.orphanedMs;
    const limit = info && !existsSync(info.root) ? ifOrphaned : LIMITS.unusedMs;
    // Every operation writes a file in `tmp`, which updates the folder's mtime.
    const used = lstatIfPresent(join(folder, 'tmp'))?.mtimeMs ?? Date.now();
    if (Date.now() - used > limit) rmSync(folder, { recursive: true, force: true });
  }
}
