import { randomUUID } from 'node:crypto';
import { constants, cpSync, type Stats, statSync } from 'node:fs';
import { access, mkdir, open, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { KeyedMutex } from '../../core/mutex.js';
import { asFileError, FileError, hasCode } from './file-error.js';
import { isInstalled } from './hard-links.js';

// Module-level, so that it also orders the writes of other threads and sub-agents.
const changes = new KeyedMutex();

/** Runs `change` once every earlier change to the files at these real paths has ended. */
export function queueChange<T>(paths: readonly string[], change: () => Promise<T>): Promise<T> {
  const keys = paths.map((path) => {
    const stats = statSync(path, { throwIfNoEntry: false });
    // Hard links give one file several real paths.
    return stats && stats.nlink > 1 ? `${stats.dev}:${stats.ino}` : path;
  });
  return changes.runExclusive(keys, change);
}

/** Creates a folder and its parents. Returns false if it already existed. */
export async function createFolder(path: string): Promise<boolean> {
  return (await mkdir(path, { recursive: true })) !== undefined;
}

/** Gives the file at a real path new content, and keeps its mode, owner and links. */
export async function saveFile(path: string, bytes: Buffer): Promise<void> {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats) return await replace(path, bytes, stats);
    await createFolder(dirname(path));
    await writeAtomically(path, bytes);
  } catch (error) {
    // The system error names the temporary file, or no file at all.
    throw asFileError(error, path) ?? error;
  }
}

/** Checks the mode itself: root may write any file, and a rename only needs access to the folder. */
export function refuseReadOnly(path: string, { mode }: Stats): void {
  if ((mode & 0o222) !== 0) return;
  const advice = 'It may be generated or locked on purpose: ask the user before changing that.';
  throw new FileError(path, 'is read-only', advice);
}

export function temporaryBeside(path: string): string {
  return join(dirname(path), `.tenon-${randomUUID()}.tmp`);
}

async function replace(path: string, bytes: Buffer, stats: Stats): Promise<void> {
  refuseReadOnly(path, stats);
  await access(path, constants.W_OK);
  // Keep hard links intact, except for an installed package, whose other link is in a shared store.
  if (stats.nlink > 1 && !isInstalled(path)) return overwriteInPlace(path, bytes, stats);
  try {
    await writeAtomically(path, bytes, stats);
  } catch (error) {
    // The folder is read-only, the owner is someone else, or the file is a mount point.
    if (!hasCode(error, 'EACCES', 'EROFS', 'EPERM', 'EINVAL', 'EBUSY')) throw error;
    await overwriteInPlace(path, bytes, stats);
  }
}

/** Writes a temporary file and renames it, so a kill leaves either the old or the new content. */
async function writeAtomically(path: string, bytes: Buffer, original?: Stats): Promise<void> {
  const temporary = temporaryBeside(path);
  const file = await open(temporary, 'wx', original ? 0o600 : 0o666);
  try {
    await file.writeFile(bytes);
    if (original) {
      // In this order, because a change of owner clears the set-id bits.
      await file.chown(original.uid, original.gid);
      await file.chmod(original.mode);
    }
    await file.close();
    await rename(temporary, path);
  } catch (error) {
    await rm(temporary, { force: true });
    await file.close();
    throw error;
  }
}

/** Appends the extra bytes first, so that a full disk fails before any old byte is overwritten. */
async function overwriteInPlace(path: string, bytes: Buffer, { size }: Stats): Promise<void> {
  const end = await open(path, 'a');
  try {
    await end.writeFile(bytes.subarray(size));
  } catch (error) {
    await end.truncate(size);
    throw error;
  } finally {
    await end.close();
  }
  const start = await open(path, 'r+');
  try {
    await start.writeFile(bytes.subarray(0, size));
    await start.truncate(bytes.length);
  } finally {
    await start.close();
  }
}

/** Copies a file with its mode, following links and creating the parent folders. */
export function copyFile(from: string, to: string): void {
  cpSync(from, to, { dereference: true });
}
