// Plans the undo of a SQLite database and its journal files as a unit: all of them or none.

import type { ConflictChoice } from '../../core/undo.js';
import { groupBy } from '../../workspace/group-by.js';
import { databaseOf, filesOf, isOpen } from '../../workspace/snapshots/databases.js';
import {
  type Change,
  EMPTY_FILE_ID,
  hasSameContent,
  type Version,
} from '../../workspace/snapshots/version.js';
import type { FilePlan, PlanContext } from './plan-context.js';

/** The reason for a conflict, by the result of `isOpen`. */
const CONFLICTS = {
  no: 'the database has been written to since',
  yes: 'a program has this database open, and would lose what it writes next. Stop it first',
  perhaps: 'a program may have this database open. Stop it before you overwrite the database',
};

/** Overrides what `plan` has for the individual files of each database. */
export async function planDatabases(
  { current }: PlanContext,
  plan: FilePlan,
  reverted: readonly Change[],
  choice: ConflictChoice | undefined,
): Promise<void> {
  for (const [database, changes] of groupBy(reverted, ({ path }) => databaseOf(path))) {
    if (!database) continue;
    const paths = filesOf(database);
    const isInConflict = plan.conflicts.some(({ path }) => paths.includes(path));
    if (!isInConflict && !paths.some((path) => plan.changes.has(path))) continue;
    const chains = groupBy(changes, ({ path }) => path);
    const together: Change[] = [];
    let isWrittenSince = isInConflict;
    for (const path of paths.filter((it) => chains.has(it) || it !== database)) {
      const [now, chain = []] = [await current.at(path), chains.get(path)];
      isWrittenSince ||= !holdsSame(now, chain.at(-1)?.after);
      if (!hasSameContent(now, chain[0]?.before))
        together.push({ path, before: now, after: chain[0]?.before });
    }
    const open = isOpen(database);
    // A lone `.db` file is planned like any other file. It may not be SQLite at all.
    const isAlone = together.every(({ path }) => path === database) && chains.size === 1;
    if (open === 'no' && (isAlone || !isWrittenSince)) continue;
    for (const path of paths) plan.changes.delete(path);
    plan.conflicts = plan.conflicts.filter(({ path }) => !paths.includes(path));
    if (open === 'yes' || choice !== 'overwrite')
      plan.conflicts.push({ path: database, reason: CONFLICTS[open] });
    else for (const change of together) plan.changes.set(change.path, change);
  }
}

/** Compares contents, treating an empty file as a missing one. */
function holdsSame(a: Version | undefined, b: Version | undefined): boolean {
  return (a?.id ?? EMPTY_FILE_ID) === (b?.id ?? EMPTY_FILE_ID);
}
