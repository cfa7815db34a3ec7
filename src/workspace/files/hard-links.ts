// pnpm, uv and bun install packages as hard links into a store that all projects share. A sandbox
// cannot stop a write in the project from reaching that store, so the links are replaced by copies.

import { constants, copyFileSync, readdirSync, renameSync, rmSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { asFileError, hasCode } from './file-error.js';
import { lstatIfPresent } from './folders.js';
import { TimeSlicer } from './time-slicer.js';

/** pnpm links a `file:` dependency to its source in the project, so that edits there reach it. */
const OWN_PACKAGE = /\/\.pnpm\/[^/]*@file\+(?!\.\.|\+)/;

/** Whether a package manager put the file there. */
export function isInstalled(path: string): boolean {
  return /\/(node_modules|site-packages)\//.test(path);
}

/** The files in these folders that have more than one hard link. */
export async function findHardLinks(folders: readonly string[]): Promise<string[]> {
  const found: string[] = [];
  await forEachPath(folders, (folder) => {
    const names =
      lstatIfPresent(folder)?.isDirectory() && !OWN_PACKAGE.test(folder) ? readdirSync(folder) : [];
    found.push(...names.map((name) => join(folder, name)).filter(isHardLink));
  });
  return found;
}

/** Replaces each file by a copy with the same mode and times, as a reflink where possible. */
export function copyInPlace(files: readonly string[]): Promise<void> {
  return forEachPath(files, (file) => {
    const stats = lstatIfPresent(file);
    if (!stats?.isFile() || stats.nlink < 2) return;
    const copy = join(dirname(file), `.tenon-${process.pid}.tmp`);
    try {
      copyFileSync(file, copy, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
      utimesSync(copy, stats.atimeMs / 1000, stats.mtimeMs / 1000);
      renameSync(copy, file);
    } catch (error) {
      rmSync(copy, { force: true });
      throw error;
    }
  });
}

function isHardLink(path: string): boolean {
  const stats = lstatIfPresent(path);
  return stats?.isFile() === true && stats.nlink > 1;
}

async function forEachPath(paths: readonly string[], visit: (path: string) => void): Promise<void> {
  const slicer = new TimeSlicer();
  for (const path of paths) {
    try {
      visit(path);
    } catch (error) {
      // The file is gone, or belongs to another user, so a command cannot change it either.
      if (!hasCode(error, 'ENOENT', 'EACCES', 'EPERM', 'EROFS')) {
        throw asFileError(error, path) ?? error;
      }
    }
    if (slicer.isDue) await slicer.pause();
  }
}
