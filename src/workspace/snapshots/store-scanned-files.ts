// Stores the files that a scan has found, as far as there is room for them.
import { statfsSync, statSync } from 'node:fs';
import { hasCode } from '../files/file-error.js';
import { isReadable, lstatIfPresent } from '../files/folders.js';
import { type BytePath, toFsPath } from './byte-path.js';
import { dropDamagedLink, isReadOnly, storeFile } from './contents.js';
import { type Entry, timeOf } from './file-index.js';
import { objectName } from './git-layout.js';
import { LIMITS } from './limits.js';
import { entryFor, type ScanContext } from './scan.js';
import { HAS_LINKS, type SnapshotStore } from './store.js';
import { type FileStats, isLink } from './version.js';

/** Less than this is stored without a look at the free space. */
const NEGLIGIBLE_BYTES = 64_000;
/** When not all fits, the smallest files get this share of the room. They tend to be the source. */
const SHARE_FOR_SMALL_FILES = 1 / 32;

const DISK_FULL_CODES = ['ENOSPC', 'EDQUOT', 'EFBIG'];

type Files = ReadonlyMap<BytePath, FileStats>;
type StoreContext = Pick<ScanContext, 'index' | 'workTrees' | 'slicer'> & { maxBytes: number };

/** Adds an entry for each of the files to `entries`. */
export async function storeScannedFiles(
  store: SnapshotStore,
  files: Files,
  entries: Map<BytePath, Entry | undefined>,
  context: StoreContext,
): Promise<void> {
  // Made before any file is read, because only then do they show whether it may still be changing.
  const statEntries = new Map<BytePath, Entry>();
  const [objects, others] = [new Map<BytePath, FileStats>(), new Map<BytePath, FileStats>()];
  for (const [path, stats] of files) {
    statEntries.set(path, entryFor(isLink(stats) ? 'link' : 'file', stats));
    const known = objectName(path) === undefined ? undefined : context.index.get(path);
    const isRewritten = known?.kind === 'object' && known.size !== stats.size;
    if (isRewritten && dropDamagedLink(store, path, stats)) {
      entries.set(path, entryFor('unreadable', stats));
    } else (objectName(path) ? objects : others).set(path, stats);
  }
  const setEntry: SetEntry = (path, fields) => {
    const statEntry = statEntries.get(path);
    entries.set(path, statEntry && fields && Object.assign(statEntry, fields));
  };

  // Git's objects come first, since they hold the content of most other files.
  const mayLink = linkableAmong(store, objects);
  if ([...objects.values()].some(mayLink)) store.write(HAS_LINKS, '');
  await copy(store, objects, setEntry, { ...context, mayLink });
  for (const [path, id] of await context.workTrees.storedIds(others)) {
    setEntry(path, { id });
    others.delete(path);
  }
  await copy(store, others, setEntry, { ...context, mayLink: () => false });
}

/**
 * Git never changes an object file, and a program cannot write to a read-only file by mistake.
 * Still, a copy is safer, so only those that would take long to copy are linked.
 */
function linkableAmong(store: SnapshotStore, objects: Files): (stats: FileStats) => boolean {
  const dev = objects.size > 0 && statSync(store.folder).dev;
  const areMany = objects.size >= LIMITS.linkedObjects;
  return (stats) =>
    stats.dev === dev && isReadOnly(stats) && (areMany || stats.size >= LIMITS.linkedBytes);
}

/** Nothing for a file that has gone. */
type SetEntry = (path: BytePath, fields: Partial<Entry> | undefined) => void;

async function copy(
  store: SnapshotStore,
  files: Files,
  setEntry: SetEntry,
  { index, slicer, maxBytes, mayLink }: StoreContext & { mayLink(stats: FileStats): boolean },
): Promise<void> {
  const costs = Array.from(files, ([path, stats]) => {
    return { path, stats, cost: mayLink(stats) ? 0 : stats.size };
  });
  const total = costs.reduce((sum, { cost }) => sum + cost, 0);
  const budget = Math.min(maxBytes, total < NEGLIGIBLE_BYTES ? total : diskBudget(store));
  const allFits = total <= budget;
  let left = allFits ? total : budget * SHARE_FOR_SMALL_FILES;
  if (!allFits) costs.sort((a, b) => a.cost - b.cost);

  for (const { path, stats, cost } of costs) {
    // A file that did not fit before waits until all do. Otherwise each look would take another
    // share.
    const fits = allFits || cost === 0 || (cost <= left && index.get(path)?.kind !== 'large');
    const omit = (kind: 'large' | 'unreadable') => setEntry(path, { kind, time: timeOf(stats) });
    if (fits) left -= cost;
    if (!fits && stats.size < LIMITS.largeBytes) omit('large');
    else {
      try {
        setEntry(
          path,
          await storeFile(store, path, stats, { mustShare: !fits, mayLink: mayLink(stats) }),
        );
      } catch (error) {
        const now = lstatIfPresent(toFsPath(path));
        // The next look finds whatever has taken its place.
        const isReplaced = now?.ino !== stats.ino || now.ctimeMs !== stats.ctimeMs;
        if (isReplaced && fits && !hasCode(error, ...DISK_FULL_CODES))
          setEntry(path, now && index.get(path));
        else if (!isReadable(toFsPath(path)) && now?.isFile()) omit('unreadable');
        else if (!fits || hasCode(error, ...DISK_FULL_CODES)) omit('large');
        else throw error;
      }
    }
    if (slicer.isDue) await slicer.pause();
  }
}

/** How much may be added to the store. */
export function diskBudget(store: SnapshotStore): number {
  const { bavail, bsize } = statfsSync(store.folder);
  return (bavail * bsize) / 2;
}
