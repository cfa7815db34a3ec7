// Chooses the unstaged files that fit within a checkpoint's size limits.

import { groupBy } from '../../group-by.js';
import { databaseOf } from '../databases.js';
import type { UnstagedFile } from './types.js';

/** In bytes: `own` for the files that git would commit, `ignored` for those that it ignores. */
export const SIZE_LIMITS = { own: 75_000_000, ignored: 20_000_000 };
/** An ignored file counts as at least this many bytes, which limits their number too. */
const MIN_IGNORED_COST = 4_000;

/**
 * Keeps the smallest files. A database and its journals are kept together or not at all. `tooLarge`
 * names only files that git would commit.
 */
export function fitToSizeLimits(files: UnstagedFile[]): {
  kept: UnstagedFile[];
  tooLarge: string[];
} {
  const groups = groupBy(files, ({ name }) => databaseOf(name) ?? name);
  const priced = Array.from(groups.values(), (members) => {
    return { members, cost: members.reduce((sum, file) => sum + costOf(file), 0) };
  });
  const remaining = { ...SIZE_LIMITS };
  const [kept, tooLarge]: [UnstagedFile[], string[]] = [[], []];
  for (const { members, cost } of priced.sort((a, b) => a.cost - b.cost)) {
    const treeEntry = members.filter((file) => file.treeEntry);
    const kind = treeEntry.length > 0 ? 'own' : 'ignored';
    remaining[kind] -= cost;
    if (remaining[kind] >= 0) kept.push(...members);
    else tooLarge.push(...treeEntry.map(({ name }) => name));
  }
  return { kept, tooLarge };
}

function costOf({ name, entry, treeEntry }: UnstagedFile): number {
  // Always keep ignore rules. An ignored file restored without its rule would get committed.
  if (/(^|\/)\.gitignore$/.test(name)) return 0;
  return Math.max(entry.size, treeEntry ? 0 : MIN_IGNORED_COST);
}
