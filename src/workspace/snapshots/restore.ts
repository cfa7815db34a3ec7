// Changes files to stored versions.
import * as fs from 'node:fs';
import { messageOf } from '../../core/errors.js';
import { asFileError, hasCode } from '../files/file-error.js';
import { lstatIfPresent } from '../files/folders.js';
import { type BytePath, byPath, childOf, nameOf, parentOf, toFsPath } from './byte-path.js';
import { type ContentFileOf, storeVersion } from './contents.js';
import type { SnapshotStore } from './store.js';
import { type Change, hasSameContent, type Version } from './version.js';

/** Always the same, so that a second attempt clears away what a killed one left. */
const TEMPORARY = '.tenon-undo.tmp';

/** A path could not be changed. */
export class RestoreError extends Error {
  constructor(
    readonly path: BytePath,
    /** Follows the path in a sentence. */
    readonly problem: string,
  ) {
    super(problem);
  }
}

export type CachedVersionLookup = (path: BytePath, stats: fs.Stats) => Version | undefined;

/** Reads paths as they are now, stores their contents, and notices if one changes afterwards. */
export class CurrentFiles {
  readonly #store: SnapshotStore;
  readonly #seen = new Map<BytePath, { version?: Version; signature?: string }>();
  readonly #listings = new Map<BytePath, Set<string>>();

  /** `known` spares it a large file that is stored already. */
  constructor(
    store: SnapshotStore,
    private readonly known?: CachedVersionLookup,
  ) {
    this.#store = store;
  }

  async at(path: BytePath): Promise<Version | undefined> {
    if (!this.#seen.has(path)) {
      // By its exact name, which opening the path would not check where case does not count.
      const isThere = this.namesIn(parentOf(path)).has(nameOf(path));
      const stats = isThere ? lstatIfPresent(toFsPath(path)) : undefined;
      const version =
        stats && (this.known?.(path, stats) ?? (await storeVersion(this.#store, path, stats)));
      this.#seen.set(path, { version, signature: signatureOf(stats) });
    }
    return this.#seen.get(path)?.version;
  }

  /** Empty unless the path leads to a folder through no link. */
  namesIn(folder: BytePath): ReadonlySet<string> {
    const names = this.#listings.get(folder) ?? new Set(listPlainFolder(folder));
    this.#listings.set(folder, names);
    return names;
  }

  isUnchanged(path: BytePath): boolean {
    return signatureOf(lstatIfPresent(toFsPath(path))) === this.#seen.get(path)?.signature;
  }
}

/** Makes the changes. Each `before` is what `current` has found. Throws a `RestoreError`. */
export function applyChanges(
  changes: readonly Change[],
  current: CurrentFiles,
  contentOf: ContentFileOf,
): void {
  const sorted = changes.toSorted(byPath);
  const each = (list: readonly Change[], act: (change: Change, file: string | Buffer) => void) => {
    for (const change of list) {
      try {
        act(change, toFsPath(change.path));
      } catch (error) {
        const problem = asFileError(error, change.path)?.problem ?? messageOf(error);
        throw new RestoreError(change.path, problem);
      }
    }
  };
  const check = (path: BytePath, isAsExpected = current.isUnchanged(path)): void => {
    // A job that is still running could lead a path out of the project through a link.
    if (!isAsExpected || !isPlainFolder(parentOf(path))) throw new Error('has just been changed');
  };

  each(sorted, ({ path, before }, file) => {
    if (before?.kind !== 'folder' || (before.mode & 0o700) === 0o700) return;
    check(path);
    fs.chmodSync(file, before.mode | 0o700);
  });
  each(sorted.toReversed(), (change, file) => {
    if (!change.before || (change.after && !changesKind(change))) return;
    check(change.path);
    if (change.before.kind === 'folder') fs.rmdirSync(file);
    else fs.unlinkSync(file);
  });
  each(sorted, (change, file) => {
    const { path, before, after } = change;
    if (!after) return;
    check(path, changesKind(change) ? !lstatIfPresent(file) : undefined);
    if (hasSameContent(before, after)) {
      if (after.kind !== 'folder' && after.kind !== 'link') fs.chmodSync(file, after.mode);
    } else if (after.kind === 'folder') fs.mkdirSync(file, 0o700);
    else replace(path, after, contentOf(path, after));
  });
  each(sorted.toReversed(), ({ after }, file) => {
    if (after?.kind === 'folder') fs.chmodSync(file, after.mode);
  });
}

/** Removes what an attempt at these changes has left behind when it was killed. */
export function removeTemporaries(changes: readonly Change[]): void {
  for (const folder of new Set(changes.map(({ path }) => parentOf(path)))) {
    if (isPlainFolder(folder)) fs.rmSync(toFsPath(childOf(folder, TEMPORARY)), { force: true });
  }
}

/** From a folder to something else, or back, which a rename cannot do. */
export function changesKind({ before, after }: Change): boolean {
  return Boolean(before && after) && (before?.kind === 'folder') !== (after?.kind === 'folder');
}

/** In one step, so that a reader never finds half a file. */
function replace(path: BytePath, { kind, mode }: Version, content: string): void {
  const [file, temporary] = [toFsPath(path), toFsPath(childOf(parentOf(path), TEMPORARY))];
  const old = lstatIfPresent(file);
  try {
    if (kind === 'link') fs.symlinkSync(fs.readFileSync(content), temporary);
    else {
      fs.copyFileSync(
        content,
        temporary,
        fs.constants.COPYFILE_EXCL | fs.constants.COPYFILE_FICLONE,
      );
      if (old) keepOwner(temporary, old);
      fs.chmodSync(temporary, mode);
    }
    fs.renameSync(temporary, file);
  } catch (error) {
    fs.rmSync(temporary, { force: true });
    throw error;
  }
}

function keepOwner(file: fs.PathLike, { uid, gid }: fs.Stats): void {
  try {
    fs.chownSync(file, uid, gid);
  } catch (error) {
    if (!hasCode(error, 'EPERM', 'EINVAL')) throw error;
  }
}

/**
 * Without the change time, which a backup's hard link alters, as a folder's contents alter its
 * times.
 */
function signatureOf(stats: fs.Stats | undefined): string | undefined {
  if (!stats) return undefined;
  return stats.isDirectory() ? `${stats.ino}` : `${stats.ino} ${stats.size} ${stats.mtimeMs}`;
}

function isPlainFolder(folder: BytePath): boolean {
  try {
    return fs.realpathSync.native(toFsPath(childOf(folder, '.')), 'latin1') === folder;
  } catch {
    return false;
  }
}

function listPlainFolder(folder: BytePath): string[] {
  try {
    return isPlainFolder(folder) ? fs.readdirSync(toFsPath(folder), 'latin1') : [];
  } catch {
    return [];
  }
}
