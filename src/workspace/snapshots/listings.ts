import { type Dirent, lstatSync, readdirSync } from 'node:fs';
import { type BytePath, onDisk } from './byte-path.js';

/** Some file systems count time in steps this long, and a second change within one does not show. */
const TICK_MS = 2_000;

export interface Entry {
  name: string;
  kind: 'file' | 'folder' | 'special';
}

export interface Listing {
  /** The same array for as long as the folder holds the same. */
  entries: readonly Entry[];
  mode: number;
  /** Only once any further change is sure to alter it. */
  stamp?: string;
}

/** Lists a folder. It is read only if it may have changed since `known` was. */
export function listingOf(root: string, folder: BytePath, known?: Listing): Listing {
  const path = onDisk(root, folder);
  const { ino, mode, mtimeMs, ctimeMs } = lstatSync(path);
  const stamp = `${ino}:${mtimeMs}:${ctimeMs}`;
  if (known?.stamp === stamp) return known;
  const isSettled = Date.now() - Math.max(mtimeMs, ctimeMs) > TICK_MS;
  const entries = readdirSync(path, { withFileTypes: true, encoding: 'latin1' }).map(toEntry);
  return {
    entries: known && areSame(known.entries, entries) ? known.entries : entries,
    mode,
    stamp: isSettled ? stamp : undefined,
  };
}

function toEntry(entry: Dirent): Entry {
  const { name } = entry;
  if (entry.isDirectory()) return { name, kind: 'folder' };
  return { name, kind: entry.isFile() || entry.isSymbolicLink() ? 'file' : 'special' };
}

function areSame(a: readonly Entry[], b: readonly Entry[]): boolean {
  return (
    a.length === b.length &&
    a.every(({ name, kind }, index) => name === b[index]?.name && kind === b[index].kind)
  );
}
