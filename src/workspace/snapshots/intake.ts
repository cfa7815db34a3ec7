// Stores the files that a scan has found, as far as there is room for them.
import { statfsSync, statSync } from 'node:fs';
import { hasCode } from '../files/file-error.js';
import { isReadable, lstatIfPresent } from '../files/folders.js';
import { type BytePath, onDisk } from './byte-path.js';
import { dropDamagedLink, isReadOnly, storeFile } from './contents.js';
import { type Entry, timeOf } from './file-index.js';
import { objectName } from './git-layout.js';
import { LIMITS } from './limits.js';
import { entryFor, type ScanSetting } from './scan.js';
import { HAS_LINKS, type SnapshotStore } from './store.js';
import { isLink, type Status } from './version.js';

/** Less than this is stored without a look at the free space. */
const NEGLIGIBLE_BYTES = 64_000;
/** When not all fits, the smallest files get this share of the room. They tend to be the source. */
const SHARE_FOR_SMALL_FILES = 1 / 32;

const NO_ROOM = ['ENOSPC', 'EDQUOT', 'EFBIG'];

type Files = ReadonlyMap<BytePath, Status>;
type Setting = Pick<ScanSetting, 'index' | 'workTrees' | 'pacer'> & { maxBytes: number };

/** Adds an entry for each of the files to `entries`. */
export async function takeIn(
  store: SnapshotStore,
  files: Files,
  entries: Map<BytePath, Entry | undefined>,
  setting: Setting,
): Promise<void> {
  // Made before any file is read, because only then do they show whether it may still be changing.
  const stamps = new Map<BytePath, Entry>();
  const [objects, others] = [new Map<BytePath, Status>(), new Map<BytePath, Status>()];
  for (const [path, stats] of files) {
    stamps.set(path, entryFor(isLink(stats) ? 'link' : 'file', stats));
    const known = objectName(path) === undefined ? undefined : setting.index.get(path);
    const isRewritten = known?.kind === 'object' && known.size !== stats.size;
    if (isRewritten && dropDamagedLink(store, path, stats)) {
      entries.set(path, entryFor('unreadable', stats));
    } else (objectName(path) ? objects : others).set(path, stats);
  }
  const found: Found = (path, part) => {
    const stamp = stamps.get(path);
    entries.set(path, stamp && part && Object.assign(stamp, part));
  };

  // Git's objects come first, since they hold the content of most other files.
  const mayLink = linkableAmong(store, objects);
  if ([...objects.values()].some(mayLink)) store.write(HAS_LINKS, '');
  await copy(store, objects, found, { ...setting, mayLink });
  for (const [path, id] of await setting.workTrees.storedIds(others)) {
    found(path, { id });
    others.delete(path);
  }
  await copy(store, others, found, { ...setting, mayLink: () => false });
}

/**
 * Git never changes an object file, and a program cannot write to a read-only file by mistake.
 * Still, a copy is safer, so only those that would take long to copy are linked.
 */
function linkableAmong(store: SnapshotStore, objects: Files): (stats: Status) => boolean {
  const dev = objects.size > 0 && statSync(store.folder).dev;
  const areMany = objects.size >= LIMITS.linkedObjects;
  return (stats) =>
    stats.dev === dev && isReadOnly(stats) && (areMany || stats.size >= LIMITS.linkedBytes);
}

/** Nothing for a file that has gone. */
type Found = (path: BytePath, part: Partial<Entry> | undefined) => void;

async function copy(
  store: SnapshotStore,
  files: Files,
  found: Found,
  { index, pacer, maxBytes, mayLink }: Setting & { mayLink(stats: Status): boolean },
): Promise<void> {
  const costs = Array.from(files, ([path, stats]) => {
    return { path, stats, cost: mayLink(stats) ? 0 : stats.size };
  });
  const total = costs.reduce((sum, { cost }) => sum + cost, 0);
  const room = Math.min(maxBytes, total < NEGLIGIBLE_BYTES ? total : roomIn(store));
  const allFits = total <= room;
  let left = allFits ? total : room * SHARE_FOR_SMALL_FILES;
  if (!allFits) costs.sort((a, b) => a.cost - b.cost);

  for (const { path, stats, cost } of costs) {
    // A file that did not fit before waits until all do. Otherwise each look would take another
    // share.
    const fits = allFits || cost === 0 || (cost <= left && index.get(path)?.kind !== 'large');
    const omit = (kind: 'large' | 'unreadable') => found(path, { kind, time: timeOf(stats) });
    if (fits) left -= cost;
    if (!fits && stats.size < LIMITS.largeBytes) omit('large');
    else {
      try {
        found(
          path,
          await storeFile(store, path, stats, { mustShare: !fits, mayLink: mayLink(stats) }),
        );
      } catch (error) {
        const now = lstatIfPresent(onDisk(path));
        // The next look finds whatever has taken its place.
        const isReplaced = now?.ino !== stats.ino || now.ctimeMs !== stats.ctimeMs;
        if (isReplaced && fits && !hasCode(error, ...NO_ROOM)) found(path, now && index.get(path));
        else if (!isReadable(onDisk(path)) && now?.isFile()) omit('unreadable');
        else if (!fits || hasCode(error, ...NO_ROOM)) omit('large');
        else throw error;
      }
    }
    if (pacer.isDue) await pacer.pause();
  }
}

/** How much may be added to the store. */
export function roomIn(store: SnapshotStore): number {
  const { bavail, bsize } = statfsSync(store.folder);
  return (bavail * bsize) / 2;
}
