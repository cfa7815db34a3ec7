import { join } from 'node:path';
import { orElse } from '../../system/or-else.js';
import { statIfPresent } from '../files/folders.js';
import { readStart } from '../files/read.js';
import { isFolder, realPath } from '../paths.js';

const MAX_POINTER_BYTES = 4096;

/** The checked-out branch, read from git's files because starting git would delay every launch. */
export function readHead(root: string): { branch?: string } | undefined {
  if (!statIfPresent(join(root, '.git'))) return undefined;
  const folder = gitFolderOf(root);
  const branch = folder && readGitFileValue(join(folder, 'HEAD'), 'ref: refs/heads/');
  // With reftable storage, HEAD is a stub that names `.invalid`.
  return branch && branch !== '.invalid' ? { branch } : {};
}

/** In a linked worktree or a submodule, `.git` is a file that points to the real folder. */
export function gitFolderOf(root: string): string | undefined {
  const dotGit = join(root, '.git');
  const named = isFolder(dotGit) ? dotGit : readGitFileValue(dotGit, 'gitdir: ');
  return named && orElse(undefined, () => realPath(root, named));
}

/** The rest of the first line that starts with `prefix`, in a small git file such as `HEAD`. */
export function readGitFileValue(path: string, prefix: string): string | undefined {
  try {
    const lines = readStart(path, MAX_POINTER_BYTES).bytes.toString().split(/\r?\n/);
    return lines.find((line) => line.startsWith(prefix))?.slice(prefix.length);
  } catch {
    return undefined; // A damaged repository must not stop work on the project.
  }
}
