import type { Version } from './disk.js';

/** The part that a file plays. A link on the way to a file has that file's kind. */
export type Kind =
  | 'config'
  | 'hook'
  /** A file that a hook runs, whether or not it is executable. */
  | 'script'
  /** A remote in git's old format: a file in `remotes` or `branches`. */
  | 'remote'
  | 'commondir'
  /** A `.git` file or link. */
  | 'pointer'
  | 'todo'
  /** The merge strategy of a stopped rebase or cherry-pick, which is part of a program's name. */
  | 'strategy'
  /** A link in `modules` or `worktrees`. */
  | 'link'
  | 'reserved';

/** A guarded file as a survey found it. */
export interface Entry {
  kind: Kind;
  path: string;
  version: Version;
  /** The names under which its accepted version is kept. One of them survives a move. */
  keys: string[];
  /** The paths and settings that lead git to this file. Without one of them, it is not used. */
  via: string[];
  /** Where a pointer or a `commondir` leads, when that is outside the roots. */
  outside?: string;
  /** For a repository's own config, the ids of that repository. */
  repository?: string[];
}

/** How `via` names a setting. */
export function settingCause(file: string, key: string): string {
  return `${file}\0${key}`;
}
