import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { lstatIfPresent } from '../files/folders.js';
import { isFolder, isInside, realPath } from '../paths.js';
import { gitFolderOf, readGitFileValue } from './head.js';

/** These folders, plus the git folders elsewhere that a commit in one of them writes to. */
export function withGitFolders(folders: readonly string[]): string[] {
  return [...new Set([...folders, ...folders.flatMap((it) => outsideGitFolder(it) ?? [])])];
}

/**
 * The `.git` files of a repository's linked worktrees. Git considers a worktree deleted if it
 * cannot see that file.
 */
export function worktreePointers(gitFolder: string): string[] {
  const linked = join(gitFolder, 'worktrees');
  return (isFolder(linked) ? readdirSync(linked) : []).flatMap((name) => {
    const file = resolve(linked, name, readGitFileValue(join(linked, name, 'gitdir'), '') ?? '');
    const isPointer = basename(file) === '.git' && lstatIfPresent(file)?.isFile();
    return isPointer && outsideGitFolder(dirname(file)) === gitFolder ? [file] : [];
  });
}

/**
 * The git folder outside `root` that a commit writes to, when `root` is a linked worktree or a
 * submodule. Its `.git` is then a file or a link. An untrusted archive can contain either, so the
 * folder counts only if it points back to `root`.
 */
function outsideGitFolder(root: string): string | undefined {
  const folder = gitFolderOf(root);
  if (!folder || isInside(root, folder)) return undefined;
  const leadsTo = (path: string | undefined, target: string) =>
    path !== undefined && realPath(folder, path) === target;
  const common = dirname(dirname(folder));
  const isLinked =
    leadsTo(readGitFileValue(join(folder, 'gitdir'), ''), join(root, '.git')) &&
    existsSync(join(common, 'objects')) &&
    existsSync(join(common, 'HEAD'));
  if (isLinked) return common;
  return leadsTo(readGitFileValue(join(folder, 'config'), '\tworktree = '), root)
    ? folder
    : undefined;
}
