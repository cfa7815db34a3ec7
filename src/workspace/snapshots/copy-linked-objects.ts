// Git's object files are stored as hard links when copying them would delay a command. A write in
// place would damage both links, so they are replaced by copies when Tenon is idle.
import { constants, renameSync, rmSync } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { lstatIfPresent } from '../files/folders.js';
import { TimeSlicer } from '../files/time-slicer.js';
import { objectFiles } from './garbage-collection.js';
import { LIMITS } from './limits.js';
import { HAS_LINKS, MIRROR, type SnapshotStore } from './store.js';
import { diskBudget } from './store-scanned-files.js';

/** Keeps the links if the copies would be too large. Safe to abort and call again. */
export async function replaceLinksWithCopies(
  store: SnapshotStore,
  signal: AbortSignal,
): Promise<void> {
  if (store.read(HAS_LINKS) === undefined) return;
  const slicer = new TimeSlicer(signal);
  const linked: string[] = [];
  let bytes = 0;
  for (const file of objectFiles(store, MIRROR).map((name) => store.path(MIRROR, name))) {
    const { nlink = 0, size = 0 } = lstatIfPresent(file) ?? {};
    if (nlink > 1) linked.push(file);
    bytes += size;
    if (slicer.isDue) await slicer.pause();
  }
  for (const file of bytes <= Math.min(LIMITS.unlinkedBytes, diskBudget(store)) ? linked : []) {
    signal.throwIfAborted();
    const copy = store.tempPath();
    await copyFile(file, copy, constants.COPYFILE_FICLONE)
      .then(() => renameSync(copy, file))
      .finally(() => rmSync(copy, { force: true }));
  }
  rmSync(store.path(HAS_LINKS), { force: true });
}
