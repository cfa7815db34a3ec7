import { look, onDisk } from './byte-path.js';
import type { Change } from './compare.js';
import type { SnapshotStore } from './store.js';
import { filesInTree } from './tree-files.js';

/** Some file systems keep only whole, or even, seconds. */
const COARSE_MS = 2_000;

/**
 * The files that are older than the step which brought them, and whose content is not in the `tree`
 * that it began with. They may have been moved from where no snapshot looks, and have no other copy.
 */
export async function movedIn(
  store: SnapshotStore,
  { tree, began }: { tree: string; began: number },
  changes: readonly Change[],
): Promise<Set<Change>> {
  const hasRemovals = changes.some(({ before, after }) => before?.id && !after);
  const isOld = (ms: bigint): boolean => ms < began - (ms % 1000n === 0n ? COARSE_MS : 0);
  const old = changes.filter(({ path, before, after }) => {
    const stats = after?.id ? look(onDisk(store.root, path)) : undefined;
    if (!stats || !isOld(stats.birthtimeMs || stats.mtimeMs)) return false;
    // One that was also written to may be a recorded file, changed in place or renamed.
    return isOld(stats.mtimeMs) || (!before && !hasRemovals);
  });
  const files = old.length > 0 ? await filesInTree(store, tree) : [];
  const recorded = new Set<string | undefined>(files.map(({ id }) => id));
  return new Set(old.filter(({ after }) => !recorded.has(after?.id)));
}
