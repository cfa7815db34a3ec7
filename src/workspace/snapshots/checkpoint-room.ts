// Chooses the unstaged files that a checkpoint has room for.
import { groupBy } from '../group-by.js';
import { databaseOf } from './databases.js';
import type { UnstagedFile } from './unstaged.js';

/** In bytes: for the files that git would commit, and for those that it ignores. */
export const ROOM = { own: 75_000_000, ignored: 20_000_000 };
/** An ignored file counts as at least this many bytes, which limits their number too. */
const LEAST_FOR_IGNORED = 4_000;

/**
 * Keeps the smallest files. A database and its journals are kept together or not at all. `tooLarge`
 * names only files that git would commit.
 */
export function fitIntoRoom(files: UnstagedFile[]): { kept: UnstagedFile[]; tooLarge: string[] } {
  const groups = groupBy(files, ({ name }) => databaseOf(name) ?? name);
  const priced = Array.from(groups.values(), (members) => {
    return { members, cost: members.reduce((sum, file) => sum + costOf(file), 0) };
  });
  const room = { ...ROOM };
  const [kept, tooLarge]: [UnstagedFile[], string[]] = [[], []];
  for (const { members, cost } of priced.sort((a, b) => a.cost - b.cost)) {
    const inGit = members.filter((file) => file.inGit);
    const kind = inGit.length > 0 ? 'own' : 'ignored';
    room[kind] -= cost;
    if (room[kind] >= 0) kept.push(...members);
    else tooLarge.push(...inGit.map(({ name }) => name));
  }
  return { kept, tooLarge };
}

function costOf({ name, entry, inGit }: UnstagedFile): number {
  // An ignored file must never come back without the rule that keeps it out of commits.
  if (/(^|\/)\.gitignore$/.test(name)) return 0;
  return Math.max(entry.size, inGit ? 0 : LEAST_FOR_IGNORED);
}
