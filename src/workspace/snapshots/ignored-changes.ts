import { readdirSync } from 'node:fs';
import { type BytePath, childOf, look, onDisk } from './byte-path.js';
import { CACHES, INSTALLED } from './ignored.js';
import { LIMITS } from './limits.js';
import type { Snapshot } from './snapshot.js';

const PASSED_OVER = new Set([...CACHES, ...INSTALLED]);

/**
 * The ignored folders in which something has changed since `before`, which a folder's own stamp
 * does not show. They can be huge, so this looks only at the entries nearest to their tops.
 */
export function changedInside(root: string, before: Snapshot, after: Snapshot): Set<BytePath> {
  const { survey, time } = before;
  const changed = new Set<BytePath>();
  const queue = [...new Map([...survey.gaps, ...after.survey.gaps])]
    .filter(([, { why }]) => why === 'ignored')
    .map(([path]) => ({ top: path, path }));
  let room = LIMITS.ignoredEntries;
  for (const { top, path } of queue) {
    const name = path.slice(path.lastIndexOf('/') + 1);
    if (changed.has(top) || PASSED_OVER.has(name) || survey.files.has(path)) continue;
    const stats = look(onDisk(root, path));
    if (stats && path !== top && stats.ctimeMs > time) changed.add(top);
    else if (stats?.isDirectory() && room > 0) {
      const names = namesIn(onDisk(root, path)).slice(0, room);
      room -= names.length;
      queue.push(...names.map((child) => ({ top, path: childOf(path, child) })));
    }
  }
  return changed;
}

function namesIn(folder: Buffer): string[] {
  try {
    return readdirSync(folder, 'latin1');
  } catch {
    return [];
  }
}
