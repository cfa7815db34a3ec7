// Turns an update of the file index into changes, which undo can revert, and gaps, which it cannot.
import { type BytePath, nameOf, relativeTo, selfAndAncestors } from './byte-path.js';
import { databaseOf, filesOf } from './databases.js';
import {
  type FileIndex,
  type IndexEntry,
  type IndexUpdate,
  isOmitted,
  versionOf,
} from './file-index.js';
import { roleOf, worktreeOf } from './git-layout.js';
import { type RefChange, resolveRef } from './refs.js';
import type { Scan } from './scan.js';
import { type Change, type Gap, isSameVersion, type Omission } from './version.js';

export interface SnapshotDiff {
  files: Change[];
  refs: RefChange[];
  gaps: Gap[];
  /** When each file changed, for the files whose timestamp is plausible. */
  times: Map<BytePath, number>;
  /** The files that changed without a file event, as happens with writes through `mmap`. */
  changedWithoutEvent: Set<BytePath>;
  /** The creation time of each file whose inode the index did not have under any path. */
  birthTimes: Map<BytePath, number>;
}

/** How far the kernel's clock for file timestamps can lag behind `Date.now()`. */
export const CLOCK_LAG_MS = 20;

/**
 * A timestamp before the last snapshot is not trusted. It comes from a file in a moved folder, or
 * from another machine's clock.
 */
export function timesOf(
  { unread }: Scan,
  lastSnapshotAt: number,
  hadNoEvent: (path: BytePath) => boolean,
): Pick<SnapshotDiff, 'times' | 'changedWithoutEvent'> {
  const [times, changedWithoutEvent, now] = [
    new Map<BytePath, number>(),
    new Set<BytePath>(),
    Date.now(),
  ];
  for (const [path, { ctimeMs }] of unread) {
    if (hadNoEvent(path)) changedWithoutEvent.add(path);
    const isBelievable = ctimeMs >= lastSnapshotAt - CLOCK_LAG_MS && ctimeMs <= now;
    if (isBelievable || changedWithoutEvent.has(path)) times.set(path, Math.floor(ctimeMs));
  }
  return { times, changedWithoutEvent };
}

/** Call this before saving the update, while the index still has the earlier state. */
export function describeUpdate(
  index: FileIndex,
  update: IndexUpdate,
  scan: Scan,
): Pick<SnapshotDiff, 'files' | 'gaps' | 'birthTimes'> {
  const { reclassified } = scan;
  const [files, gaps]: [Change[], Gap[]] = [[], []];
  const recordedInodes = new Set<number>();
  for (const [path, entry] of update.entries) {
    const known = index.get(path);
    if (reclassified.has(path) && !known) gaps.push({ path, why: 'unwatched' });
    if (reclassified.size > 0 && [...selfAndAncestors(path)].some((it) => reclassified.has(it)))
      continue;
    const why = gapBetween(known, entry);
    const isNew = !known && (why === 'generated' || why === 'excluded');
    if (why) gaps.push({ path, why, ...(isNew && { isNew }) });
    if (why || (known && isOmitted(known.kind))) continue;
    if (known) recordedInodes.add(known.ino);
    const before = versionOf(known);
    const isUnstored = before && (entry?.kind === 'large' || entry?.kind === 'unreadable');
    const after = isUnstored ? ({ kind: 'file', mode: entry.mode } as const) : versionOf(entry);
    if (isSameVersion(before, after) || entry?.kind === 'excluded') continue;
    files.push({ path, before, after, ...gitFieldsOf(path, index, update) });
  }
  files.push(...restOfDatabases(files, index));
  const newInodes = [...scan.unread].filter(
    ([path, { ino }]) => !recordedInodes.has(ino) && !scan.hardLinks.has(path),
  );
  return {
    files,
    gaps,
    birthTimes: new Map(newInodes.map(([path, it]) => [path, it.birthtimeMs])),
  };
}

/** No-op changes for the unchanged files of each changed database, so that the unit is complete. */
function restOfDatabases(files: readonly Change[], index: FileIndex): Change[] {
  const changed = new Set(files.map(({ path }) => path).filter(databaseOf));
  const all = new Set([...changed].flatMap((path) => filesOf(databaseOf(path) ?? path)));
  return [...all].flatMap((path) => {
    const version = changed.has(path) ? undefined : versionOf(index.get(path));
    return version ? { path, before: version, after: version } : [];
  });
}

function gitFieldsOf(
  path: BytePath,
  index: FileIndex,
  update: IndexUpdate,
): Pick<Change, 'repository' | 'head'> {
  for (const folder of selfAndAncestors(path)) {
    const refs = index.repositories.get(folder);
    const isNamedGit = nameOf(folder) === '.git' && folder !== path;
    if (!refs && !update.refs.has(folder) && !isNamedGit) continue;
    const name = relativeTo(folder, path);
    const head = refs && roleOf(name) === 'index' && resolveRef(refs, `${worktreeOf(name)}HEAD`);
    return { repository: folder, ...(head && { head }) };
  }
  return {};
}

/** Why the transition between two entries cannot be reverted, or undefined if it can. */
function gapBetween(
  before: IndexEntry | undefined,
  after: IndexEntry | undefined,
): Omission | undefined {
  if (before && isOmitted(before.kind)) {
    const isUntouched = after?.ino === before.ino && after.time === before.time;
    return isUntouched ? undefined : before.kind;
  }
  // The object was stored as a hard link, so the stored one is damaged too.
  if (before?.kind === 'object' && after?.kind === 'unreadable') return 'unreadable';
  return !before && after && isOmitted(after.kind) ? after.kind : undefined;
}
