// Writes stored versions back to the project's files.
import * as fs from 'node:fs';
import { messageOf } from '../../core/errors.js';
import { asFileError, hasCode } from '../files/file-error.js';
import { lstatIfPresent } from '../files/folders.js';
import { type BytePath, byPath, childOf, nameOf, parentOf, toFsPath } from './byte-path.js';
import { type ContentFileOf, storeVersion, tryLink } from './contents.js';
import type { SnapshotStore } from './store.js';
import { type Change, hasSameContent, type Version } from './version.js';

/** A fixed name, so that a later attempt can remove the file that a killed one left. */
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

/** Reads and stores the current version of paths, each once, and detects later changes to them. */
export class CurrentFiles {
  readonly #store: SnapshotStore;
  readonly #seen = new Map<BytePath, { version?: Version; signature?: string }>();
  readonly #listings = new Map<BytePath, Set<string>>();

  /** `known` avoids rereading a large file that is already stored. */
  constructor(
    store: SnapshotStore,
    private readonly known?: CachedVersionLookup,
  ) {
    this.#store = store;
  }

  async at(path: BytePath): Promise<Version | undefined> {
    if (!this.#seen.has(path)) {
      // Check the listing, because a case-insensitive file system would also open another spelling.
      const isThere = this.namesIn(parentOf(path)).has(nameOf(path));
      const stats = isThere ? lstatIfPresent(toFsPath(path)) : undefined;
      const version =
        stats && (this.known?.(path, stats) ?? (await storeVersion(this.#store, path, stats)));
      this.#seen.set(path, { version, signature: signatureOf(stats) });
    }
    return this.#seen.get(path)?.version;
  }

  /** The folder's entries. Empty if it is not a folder, or its path contains a link. */
  namesIn(folder: BytePath): ReadonlySet<string> {
    const names = this.#listings.get(folder) ?? new Set(listPlainFolder(folder));
    this.#listings.set(folder, names);
    return names;
  }

  isUnchanged(path: BytePath): boolean {
    return signatureOf(lstatIfPresent(toFsPath(path))) === this.#seen.get(path)?.signature;
  }
}

/**
 * Writes the changes. Each `before` must be what `current` has read. The passes are: make folders
 * writable, remove, create and replace, then set folder modes. Throws a `RestoreError`.
 */
export function applyChanges(
  changes: readonly Change[],
  current: CurrentFiles,
  contentOf: ContentFileOf,
): void {
  const sorted = changes.toSorted(byPath);
  const written = new Map<string, string | Buffer>();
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
    // A running job could swap a folder for a link that leads out of the project.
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
    else replace(path, after, contentOf(path, after), written);
  });
  each(sorted.toReversed(), ({ after }, file) => {
    if (after?.kind === 'folder') fs.chmodSync(file, after.mode);
  });
}

/** Removes the temporary files that a killed `applyChanges` left. */
export function removeTemporaries(changes: readonly Change[]): void {
  for (const folder of new Set(changes.map(({ path }) => parentOf(path)))) {
    if (isPlainFolder(folder)) fs.rmSync(toFsPath(childOf(folder, TEMPORARY)), { force: true });
  }
}

/** Whether a folder replaces a non-folder or the reverse, which a rename cannot do. */
export function changesKind({ before, after }: Change): boolean {
  return Boolean(before && after) && (before?.kind === 'folder') !== (after?.kind === 'folder');
}

/**
 * Replaces the file atomically, so that no reader sees half of it. `written` has the files replaced
 * so far, so that hard links which get the same version stay linked.
 */
function replace(
  path: BytePath,
  { kind, id, mode }: Version,
  content: string,
  written: Map<string, string | Buffer>,
): void {
  const [file, temporary] = [toFsPath(path), toFsPath(childOf(parentOf(path), TEMPORARY))];
  const old = lstatIfPresent(file);
  const key = old && kind === 'file' && `${old.dev}:${old.ino} ${id} ${mode}`;
  const twin = key && written.get(key);
  try {
    if (kind === 'link') fs.symlinkSync(fs.readFileSync(content), temporary);
    else if (!twin || !tryLink(twin, temporary)) {
      fs.copyFileSync(
        content,
        temporary,
        fs.constants.COPYFILE_EXCL | fs.constants.COPYFILE_FICLONE,
      );
      if (old) keepOwner(temporary, old);
      fs.chmodSync(temporary, mode);
    }
    fs.renameSync(temporary, file);
    if (key && old.nlink > 1) written.set(key, file);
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
 * A value that changes when the file does. It leaves out the ctime, which a backup's hard link
 * alters, and a folder's times, which changes to its contents alter.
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
