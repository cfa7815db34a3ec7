// Stores the contents of the files that a scan found, as far as disk space allows.
import { statfsSync, statSync } from 'node:fs';
import { hasCode } from '../files/file-error.js';
import { isReadable, lstatIfPresent } from '../files/folders.js';
import { type BytePath, toFsPath } from './byte-path.js';
import { dropDamagedLink, isReadOnly, storeFile } from './contents.js';
import { type IndexEntry, timeOf } from './file-index.js';
import { objectName } from './git-layout.js';
import { LIMITS } from './limits.js';
import { entryFor, type ScanContext } from './scan.js';
import { HAS_LINKS, type SnapshotStore } from './store.js';
import { type FileStats, isLink } from './version.js';

/** Less than this is stored without checking the free space. */
const NEGLIGIBLE_BYTES = 64_000;
/**
 * If not everything fits, this share of the budget goes to the smallest files: likely the source.
 */
const SHARE_FOR_SMALL_FILES = 1 / 32;

const DISK_FULL_CODES = ['ENOSPC', 'EDQUOT', 'EFBIG'];

type Files = ReadonlyMap<BytePath, FileStats>;
type StoreContext = Pick<ScanContext, 'index' | 'workTrees' | 'slicer'> & { maxBytes: number };

/** Stores the files, and adds an index entry for each to `entries`. */
export async function storeScannedFiles(
  store: SnapshotStore,
  files: Files,
  entries: Map<BytePath, IndexEntry | undefined>,
  context: StoreContext,
): Promise<void> {
  // Create these before reading any file. Only then does `time` show that it may still be changing.
  const statEntries = new Map<BytePath, IndexEntry>();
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

  // Store git's objects first, because they already hold the content of most other files.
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
 * Which object files to hard-link. Links are fairly safe, because git never modifies these files
 * and they are read-only. A copy is safer still, so link only when copying would be slow.
 */
function linkableAmong(store: SnapshotStore, objects: Files): (stats: FileStats) => boolean {
  const dev = objects.size > 0 && statSync(store.folder).dev;
  const areMany = objects.size >= LIMITS.linkedObjects;
  return (stats) =>
    stats.dev === dev && isReadOnly(stats) && (areMany || stats.size >= LIMITS.linkedBytes);
}

/** `fields` is undefined for a file that no longer exists. */
type SetEntry = (path: BytePath, fields: Partial<IndexEntry> | undefined) => void;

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
    // A file that did not fit before waits until everything fits. Otherwise every snapshot would
    // use up another share of the disk.
    const fits = allFits || cost === 0 || (cost <= left && index.get(path)?.kind !== 'large');
    const omit = (kind: 'large' | 'unreadable') => setEntry(path, { kind, time: timeOf(stats) });
    if (fits) left -= cost;
    if (!fits && stats.size < LIMITS.largeBytes) omit('large');
    else {
      try {
        setEntry(
          path,
          await storeFile(store, path, stats, { mustReflink: !fits, mayLink: mayLink(stats) }),
        );
      } catch (error) {
        const now = lstatIfPresent(toFsPath(path));
        // The next snapshot finds whatever replaced the file.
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

/** How many bytes may be added to the store: half of the free disk space. */
export function diskBudget(store: SnapshotStore): number {
  const { bavail, bsize } = statfsSync(store.folder);
  return (bavail * bsize) / 2;
}
