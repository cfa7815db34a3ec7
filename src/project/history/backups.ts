// Plain copies of what an undo or a redo replaces, which stay whatever is edited or undone later.

import { constants, copyFileSync, existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { fromByteString, toByteString } from '../../workspace/byte-string.js';
import { lstatIfPresent } from '../../workspace/files/folders.js';
import { groupBy } from '../../workspace/group-by.js';
import {
  type BytePath,
  below,
  isWithin,
  onDisk,
  parentOf,
  upFrom,
} from '../../workspace/snapshots/byte-path.js';
import { type Extracted, isLarge, tryLink } from '../../workspace/snapshots/contents.js';
import { databaseOf } from '../../workspace/snapshots/databases.js';
import { LIMITS } from '../../workspace/snapshots/limits.js';
import type { SnapshotStore } from '../../workspace/snapshots/store.js';
import { type Change, hasSameContent, type Version } from '../../workspace/snapshots/version.js';
import type { FileWork } from './work.js';

const FOLDER = 'backups';
const MAX_VERSIONS = 10;

export interface PassingVersion {
  path: BytePath;
  version: Version;
}

/**
 * The versions that a file had for a while during a long command or a job. The user may have saved
 * one, which the command then overwrote or removed.
 */
export function passingVersions(files: readonly FileWork[]): PassingVersion[] {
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

/** Gives the new folder, unless there was nothing to put in it. */
export function backUp(
  store: SnapshotStore,
  changes: readonly Change[],
  passing: readonly PassingVersion[],
  contentOf: Extracted,
): string | undefined {
  const name = new Date().toISOString().replaceAll(':', '-');
  const folder = toByteString(store.path(FOLDER, name));
  const placeFor = (path: BytePath) => {
    const place = isWithin(store.root, path) ? below(store.root, path) : `_elsewhere${path}`;
    mkdirSync(onDisk(parentOf(`${folder}/${place}`)), { recursive: true });
    return onDisk(`${folder}/${place}`);
  };
  const copied = new Set<BytePath>();
  for (const { path, before, after } of changes) {
    if ((before?.kind !== 'file' && before?.kind !== 'link') || hasSameContent(before, after))
      continue;
    copied.add(path);
    if (isLarge(store, before.id) && tryLink(contentOf(path, before), placeFor(path))) continue;
    // The file itself is about to lose its name in the project, so it can move here at no cost.
    const isOnlyName = before.kind === 'file' && lstatIfPresent(onDisk(path))?.nlink === 1;
    if (isOnlyName && tryLink(onDisk(path), placeFor(path))) continue;
    const source = before.id ? contentOf(path, before) : onDisk(path);
    copyFileSync(source, placeFor(path), constants.COPYFILE_FICLONE);
  }
  for (const [path, versions] of groupBy(passing, (it) => it.path)) {
    // Its folder may have become a file, which has that name here.
    const taken = [...upFrom(parentOf(path))].find((it) => copied.has(it));
    const name = taken ? `${taken}.~folder~${path.slice(taken.length)}` : path;
    for (const [position, { version }] of versions.entries()) {
      const place = placeFor(`${name}.~${position + 1}~`);
      copyFileSync(contentOf(path, version), place, constants.COPYFILE_FICLONE);
    }
  }
  return existsSync(onDisk(folder)) ? fromByteString(folder) : undefined;
}

export function removeOldBackups(store: SnapshotStore): void {
  for (const name of existsSync(store.path(FOLDER)) ? readdirSync(store.path(FOLDER)) : []) {
    const folder = store.path(FOLDER, name);
    const made = lstatIfPresent(folder)?.mtimeMs ?? 0;
    if (Date.now() - made > LIMITS.backupMs) rmSync(folder, { recursive: true, force: true });
  }
}
