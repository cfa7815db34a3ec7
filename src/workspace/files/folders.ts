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

/** What is at `path`, or undefined if nothing can be reached there, whatever the reason. */
export function statIfPresent(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** The same without following a link. */
export function lstatIfPresent(path: string | Buffer): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Whether the name is taken, if only by a link that leads nowhere. */
export function isPresent(path: string | Buffer): boolean {
  return lstatIfPresent(path) !== undefined;
}

/** Identifies an inode. The number alone cannot, because it is reused right after a deletion. */
export function inodeIdOf({ ino, birthtimeMs }: Stats): string {
  return `${ino} ${birthtimeMs}`;
}

/** Whether a further change would give another ctime. It ticks every few ms, or every 1 or 2 s. */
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

/** The names in a folder, sorted, and without `.git`. Those of folders end in a slash. */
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

/** Up to three paths that exist and differ from a missing one by a slip in one name. */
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
