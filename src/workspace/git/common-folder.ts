import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { lstatIfPresent } from '../files/folders.js';
import { isFolder, isInside, realPath } from '../paths.js';
import { readGitFileValue } from './head.js';

/** These folders, and those elsewhere that a commit in one of them writes to. */
export function withGitFolders(folders: readonly string[]): string[] {
  return [...new Set([...folders, ...folders.flatMap((it) => outsideGitFolder(it) ?? [])])];
}

/** The `.git` files of a repository's linked worktrees. Without its own, git takes one for deleted. */
export function worktreePointers(gitFolder: string): string[] {
  const linked = join(gitFolder, 'worktrees');
  return (isFolder(linked) ? readdirSync(linked) : []).flatMap((name) => {
    const file = resolve(linked, name, readGitFileValue(join(linked, name, 'gitdir'), '') ?? '');
    const isPointer = basename(file) === '.git' && lstatIfPresent(file)?.isFile();
    return isPointer && outsideGitFolder(dirname(file)) === gitFolder ? [file] : [];
  });
}

/**
 * The folder outside a linked worktree or a submodule that a commit writes to. There `.git` is a file
 * or a link. An archive can bring either, so the folder counts only if it points back.
 */
function outsideGitFolder(root: string): string | undefined {
  const named = isFolder(join(root, '.git'))
    ? '.git'
    : readGitFileValue(join(root, '.git'), 'gitdir: ');
  const folder = named && realPath(root, named);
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
