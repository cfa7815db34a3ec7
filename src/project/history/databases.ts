// A SQLite database and the journal beside it are one thing. If only one of them went back, the next
// program to open the database would replay the wrong journal, and lose rows or corrupt it.
import type { ConflictChoice } from '../../core/undo.js';
import type { BytePath } from '../../workspace/snapshots/byte-path.js';
import { type Change, EMPTY_FILE } from '../../workspace/snapshots/version.js';
import type { FilePlan } from './plan-files.js';
import type { Planning } from './planning.js';

const MEMBER = /^(.*\.(?:db3?|sqlite3?))(?:-wal|-journal)?$/s;

/** For a database or its journal, the database. */
export function databaseOf(path: BytePath): BytePath | undefined {
  return MEMBER.exec(path)?.[1];
}

/** Drops the planned changes to each database that cannot go back as a whole, and makes it a conflict. */
export async function keepDatabasesWhole(
  { present }: Planning,
  { changes, conflicts }: FilePlan,
  reverted: ReadonlyMap<BytePath, readonly Change[]>,
  choice: ConflictChoice | undefined,
): Promise<void> {
  for (const database of new Set([...changes.keys()].flatMap((path) => databaseOf(path) ?? []))) {
    const journals = [`${database}-wal`, `${database}-journal`];
    const members = [database, ...journals];
    if (!(await present.at(database))) continue;
    const newer: Change[] = [];
    for (const path of journals.filter((it) => !reverted.has(it))) {
      const before = await present.at(path);
      if (before && before.id !== EMPTY_FILE) newer.push({ path, before });
    }
    // Without a record of the database, nothing says that it still fits a journal that comes back.
    const isRevived = (path: BytePath) => changes.has(path) && !changes.get(path)?.before;
    const mayNotFit = !reverted.has(database) && journals.some(isRevived);
    const hasConflict = conflicts.some(({ path }) => members.includes(path));
    if (newer.length === 0 && !mayNotFit && !hasConflict) continue;
    if (choice === 'overwrite') {
      for (const change of newer) changes.set(change.path, change);
      continue;
    }
    for (const path of members) changes.delete(path);
    if (!hasConflict)
      conflicts.push({
        path: database,
        reason: 'it is a database that may have been written to since',
      });
  }
}
