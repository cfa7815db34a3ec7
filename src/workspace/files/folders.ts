import {
  accessSync,
  constants,
  type Dirent,
  existsSync,
  lstatSync,
  readdirSync,
  type Stats,
  statSync,
} from 'node:fs';
import { basename, dirname, join, parse, relative } from 'node:path';
import { isFolder, realPath } from '../paths.js';
import { FileError } from './file-error.js';

/** Like `statSync`, but returns undefined on any error. */
export function statIfPresent(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Like `lstatSync`, but returns undefined on any error. */
export function lstatIfPresent(path: string | Buffer): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Whether anything exists at the path, including a dangling link. */
export function isPresent(path: string | Buffer): boolean {
  return lstatIfPresent(path) !== undefined;
}

/** Identifies an inode. The number alone cannot, because it is reused right after a deletion. */
export function inodeIdOf({ ino, birthtimeMs }: Stats): string {
  return `${ino} ${birthtimeMs}`;
}

/**
 * Whether the ctime is old enough that another change would give a different one. File system
 * clocks tick every few milliseconds, or every 1 or 2 seconds.
 */
export function hasStableCtime({ ctimeMs }: Pick<Stats, 'ctimeMs'>): boolean {
  return Math.abs(Date.now() - ctimeMs) > (ctimeMs % 1000 === 0 ? 2000 : 20);
}

export function isReadable(path: string | Buffer): boolean {
  try {
    accessSync(path, constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

export function requireFolder(path: string): void {
  if (statSync(path).isDirectory()) return;
  throw new FileError(path, 'is not a folder', 'Use read_file for a file.');
}

/** The sorted names in a folder, without `.git`. Folder names end in a slash. */
export function listFolder(folder: string): string[] {
  requireFolder(folder);
  const leadsToFolder = (entry: Dirent): boolean =>
    entry.isDirectory() || (entry.isSymbolicLink() && isFolder(join(folder, entry.name)));
  return readdirSync(folder, { withFileTypes: true })
    .filter(({ name }) => name !== '.git')
    .map((entry) => (leadsToFolder(entry) ? `${entry.name}/` : entry.name))
    .sort();
}

/** The files below a folder, in order, following links. A folder is entered once, so loops end. */
export function filesBelow(folder: string, mayEnter: (real: string) => boolean): string[] {
  const entered = new Set<string>();
  function walk(path: string): string[] {
    const real = realPath(path, '.');
    if (entered.has(real) || !mayEnter(real)) return [];
    entered.add(real);
    return listFolder(path).flatMap((name) =>
      name.endsWith('/') ? walk(join(path, name)) : [join(path, name)],
    );
  }
  return walk(folder);
}

/** Up to three existing paths that differ from the missing one by a typo in one name. */
export async function nearPaths(missing: string): Promise<string[]> {
  const { distance } = await import('fastest-levenshtein');
  let wrong = missing;
  while (!existsSync(dirname(wrong))) wrong = dirname(wrong);
  const wanted = basename(wrong).toLowerCase();
  const typos = (name: string): number =>
    Math.min(distance(name, wanted), parse(name).name === parse(wanted).name ? 1 : Infinity);
  return readdirSync(dirname(wrong))
    .map((name) => ({ name, typos: typos(name.toLowerCase()) }))
    .filter(({ typos }) => typos <= (wanted.length > 4 ? 2 : 1))
    .sort((a, b) => a.typos - b.typos)
    .map(({ name }) => join(dirname(wrong), name, relative(wrong, missing)))
    .filter((path) => existsSync(path))
    .slice(0, 3);
}
