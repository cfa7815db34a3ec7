// Saves plain copies of the files that an undo or redo replaces. Later edits and undos do not
// affect the copies.

import { constants, copyFileSync, existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { fromByteString, toByteString } from '../../workspace/byte-string.js';
import { lstatIfPresent } from '../../workspace/files/folders.js';
import { groupBy } from '../../workspace/group-by.js';
import {
  type BytePath,
  isWithin,
  parentOf,
  relativeTo,
  selfAndAncestors,
  toFsPath,
} from '../../workspace/snapshots/byte-path.js';
import { type ContentFileOf, isLarge, tryLink } from '../../workspace/snapshots/contents.js';
import { databaseOf } from '../../workspace/snapshots/databases.js';
import { LIMITS } from '../../workspace/snapshots/limits.js';
import type { SnapshotStore } from '../../workspace/snapshots/store.js';
import { type Change, hasSameContent, type Version } from '../../workspace/snapshots/version.js';
import type { RecordedFileChange } from './change-set.js';

const FOLDER = 'backups';
const MAX_VERSIONS = 10;

export interface IntermediateVersion {
  path: BytePath;
  version: Version;
}

/**
 * The versions that files had temporarily during a long command or a job. They are backed up
 * because the user may have saved one, which the command then overwrote or removed.
 */
export function intermediateVersions(files: readonly RecordedFileChange[]): IntermediateVersion[] {
  const chains = groupBy(
    files.filter(({ repository, path }) => !repository && !databaseOf(path)),
    ({ path }) => path,
  );
  return [...chains].flatMap(([path, chain]) =>
    chain
      .slice(0, -1)
      .flatMap(({ after, doubt }) => (doubt && after?.kind === 'file' && after.id ? after : []))
      .slice(-MAX_VERSIONS)
      .map((version) => ({ path, version })),
  );
}

/** Returns the new backup folder, or undefined if there was nothing to back up. */
export function backUp(
  store: SnapshotStore,
  changes: readonly Change[],
  intermediate: readonly IntermediateVersion[],
  contentOf: ContentFileOf,
): string | undefined {
  const name = new Date().toISOString().replaceAll(':', '-');
  const folder = toByteString(store.path(FOLDER, name));
  const backupPathFor = (path: BytePath) => {
    const target = isWithin(store.root, path) ? relativeTo(store.root, path) : `_elsewhere${path}`;
    mkdirSync(toFsPath(parentOf(`${folder}/${target}`)), { recursive: true });
    return toFsPath(`${folder}/${target}`);
  };
  const copied = new Set<BytePath>();
  for (const { path, before, after } of changes) {
    if ((before?.kind !== 'file' && before?.kind !== 'link') || hasSameContent(before, after))
      continue;
    copied.add(path);
    if (isLarge(store, before.id) && tryLink(contentOf(path, before), backupPathFor(path)))
      continue;
    // The file is about to be unlinked from the project, so a hard link can replace a copy.
    const isOnlyName = before.kind === 'file' && lstatIfPresent(toFsPath(path))?.nlink === 1;
    if (isOnlyName && tryLink(toFsPath(path), backupPathFor(path))) continue;
    const source = before.id ? contentOf(path, before) : toFsPath(path);
    copyFileSync(source, backupPathFor(path), constants.COPYFILE_FICLONE);
  }
  for (const [path, versions] of groupBy(intermediate, (it) => it.path)) {
    // If one of the path's folders has become a file, that file's backup has taken the folder's
    // name.
    const taken = [...selfAndAncestors(parentOf(path))].find((it) => copied.has(it));
    const name = taken ? `${taken}.~folder~${path.slice(taken.length)}` : path;
    for (const [position, { version }] of versions.entries()) {
      const target = backupPathFor(`${name}.~${position + 1}~`);
      copyFileSync(contentOf(path, version), target, constants.COPYFILE_FICLONE);
    }
  }
  return existsSync(toFsPath(folder)) ? fromByteString(folder) : undefined;
}

export function removeOldBackups(store: SnapshotStore): void {
  for (const name of existsSync(store.path(FOLDER)) ? readdirSync(store.path(FOLDER)) : []) {
    const folder = store.path(FOLDER, name);
    const made = lstatIfPresent(folder)?.mtimeMs ?? 0;
    if (Date.now() - made > LIMITS.backupMs) rmSync(folder, { recursive: true, force: true });
  }
}
