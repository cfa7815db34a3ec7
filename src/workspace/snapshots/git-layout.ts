// Classifies the files in a git folder by their paths.
import { lstatIfPresent } from '../files/folders.js';
import { type BytePath, toFsPath } from './byte-path.js';

const OBJECT = /\/objects\/([\da-f]{2}\/[\da-f]{38,62}|pack\/pack-[\da-f]+\.(?:pack|idx))$/;
const HOLDS_REFS = /\/(?:(?:HEAD|packed-refs|objects)$|(?:refs|reftable)(?=\/|$))/g;
const WORKTREE = /^worktrees\/[^/]+\//;
const REF_STORAGE = /^(HEAD|packed-refs|(refs|logs|reftable)(\/.*)?)$/s;
const INCIDENTAL =
  /^((ORIG|FETCH)_HEAD|AUTO_MERGE|\w+_EDITMSG|gc\.\w+|info\/refs|sharedindex\..*)$/;

export type GitRole =
  /** Immutable objects and packs, and their index files. */
  | 'objects'
  /** Branches, tags, HEAD, the stash and their logs. */
  | 'refs'
  | 'index'
  /** Scratch files such as `FETCH_HEAD`, whose loss does not matter. */
  | 'incidental'
  /** Settings, hooks and the state of an unfinished merge. */
  | 'other';

/** The role of a path that is relative to a git folder. */
export function roleOf(name: string): GitRole {
  if (/^(lfs\/)?objects(\/|$)/.test(name) && name !== 'objects/info/alternates') return 'objects';
  const own = name.replace(WORKTREE, '');
  if (REF_STORAGE.test(own)) return 'refs';
  if (own === 'index') return 'index';
  return INCIDENTAL.test(own) ? 'incidental' : 'other';
}

/** `worktrees/NAME/` for a path or a ref of a linked worktree. Otherwise empty. */
export function worktreeOf(name: string): string {
  return WORKTREE.exec(name)?.[0] ?? '';
}

/** For a loose object or a pack, its path relative to a folder of objects. */
export function objectName(path: BytePath): string | undefined {
  return path.includes('/objects/') ? OBJECT.exec(path)?.[1] : undefined;
}

export function isGitFolder(folder: BytePath): boolean {
  return ['HEAD', 'objects', 'refs'].every((name) => lstatIfPresent(toFsPath(`${folder}/${name}`)));
}

/** The folders that, if they are git folders, may have changed refs when this path changes. */
export function possibleGitFolders(path: BytePath): BytePath[] {
  if (path.search(HOLDS_REFS) === -1) return [];
  return Array.from(path.matchAll(HOLDS_REFS), ({ index }) => path.slice(0, index)).flatMap(
    (folder) => [folder, folder.replace(/(\/worktrees\/[^/]+)?(\/logs)?$/, '')],
  );
}
