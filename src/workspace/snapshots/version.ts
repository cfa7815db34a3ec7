import { constants, type Stats } from 'node:fs';
import type { BytePath } from './byte-path.js';

/** What is at a path. Where a version is optional, none means that nothing is there. */
export interface Version {
  /** An `object` is one of git's loose objects or packs. Its path says what it holds. */
  kind: 'file' | 'link' | 'folder' | 'object';
  /** Git's SHA-1 of the content of a file or a link. Absent if that could not be stored. */
  id?: string;
  /** The permission bits. */
  mode: number;
}

export const EMPTY_FILE_ID = 'e69de29bb2d1d6434b8b29ae775ad8c2e48c5391';

export interface Change {
  path: BytePath;
  before?: Version;
  after?: Version;
  /** The git folder that holds the path, if one does. */
  repository?: BytePath;
  /** For git's index, the commit that was checked out before the change. */
  head?: string;
}

/** Why something that exists is not recorded. */
export type Omission = 'generated' | 'excluded' | 'credentials' | 'unreadable' | 'large';

/** Something that changed, and of which the earlier state is not recorded. */
export interface Gap {
  path: BytePath;
  /** `unwatched` means that anything in this folder may have changed. */
  why: Omission | 'unwatched';
}

export function hasSameContent(a: Version | undefined, b: Version | undefined): boolean {
  return a?.kind === b?.kind && a?.id === b?.id;
}

export function isSameVersion(a: Version | undefined, b: Version | undefined): boolean {
  return hasSameContent(a, b) && a?.mode === b?.mode;
}

export function isFolderChange({ before, after }: Change): boolean {
  return (before?.kind ?? 'folder') === 'folder' && (after?.kind ?? 'folder') === 'folder';
}

/** What is needed of a file's status. The whole takes five times the memory. */
export type FileStats = Pick<
  Stats,
  'mode' | 'size' | 'dev' | 'ino' | 'mtimeMs' | 'ctimeMs' | 'birthtimeMs'
>;

export function pickStats({
  mode,
  size,
  dev,
  ino,
  mtimeMs,
  ctimeMs,
  birthtimeMs,
}: Stats): FileStats {
  return { mode, size, dev, ino, mtimeMs, ctimeMs, birthtimeMs };
}

export function isLink({ mode }: FileStats): boolean {
  return (mode & constants.S_IFMT) === constants.S_IFLNK;
}

export function modeOf(stats: FileStats): number {
  return isLink(stats) ? 0o777 : stats.mode & 0o7777;
}

/** Joins each change to the next one of the same path, unless something else came between them. */
export function changeChains<T extends Change>(changes: readonly T[]): Map<BytePath, T[]> {
  const chains = new Map<BytePath, T[]>();
  for (const change of changes) {
    const chain = chains.get(change.path) ?? [];
    const last = chain.at(-1);
    const follows = last !== undefined && isSameVersion(last.after, change.before);
    const joined = follows ? { ...(chain.pop() ?? last), after: change.after } : change;
    if (!isSameVersion(joined.before, joined.after)) chain.push(joined);
    if (chain.length > 0) chains.set(change.path, chain);
    else chains.delete(change.path);
  }
  return chains;
}
