import { look, onDisk } from './byte-path.js';
import type { Change } from './compare.js';

/** Some file systems keep only whole, or even, seconds. */
const COARSE_MS = 2_000;

/**
 * Tells the files that are older than the step which brought them, and whose content it did not
 * take from a recorded file. They were moved from where no snapshot looks, and have no other copy.
 */
export function movedInSince(
  root: string,
  began: number,
  changes: readonly Change[],
): (change: Change) => boolean {
  const recorded = new Set(changes.map(({ before }) => before?.id));
  const hasRemovals = changes.some(({ before, after }) => before?.id && !after);
  const isOld = (ms: bigint): boolean => ms < began - (ms % 1000n === 0n ? COARSE_MS : 0);
  return ({ path, before, after }) => {
    const stats = after?.id && !recorded.has(after.id) ? look(onDisk(root, path)) : undefined;
    if (!stats || !isOld(stats.birthtimeMs || stats.mtimeMs)) return false;
    // One that was also written to may be a recorded file, changed in place or renamed.
    return isOld(stats.mtimeMs) || (!before && !hasRemovals);
  };
}
