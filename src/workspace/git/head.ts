import { join, resolve } from 'node:path';
import { statIfPresent } from '../files/folders.js';
import { readStart } from '../files/read.js';

const MAX_POINTER_BYTES = 4096;

/** The checked-out branch, read from git's files because starting git would delay every launch. */
export function readHead(root: string): { branch?: string } | undefined {
  const dotGit = join(root, '.git');
  const stats = statIfPresent(dotGit);
  if (!stats) return undefined;
  // In a linked worktree or a submodule, `.git` is a file that points to the real folder.
  const folder = stats.isDirectory() ? dotGit : readGitFileValue(dotGit, 'gitdir: ');
  const branch = folder && readGitFileValue(resolve(root, folder, 'HEAD'), 'ref: refs/heads/');
  // With reftable storage, HEAD is a stub that names `.invalid`.
  return branch && branch !== '.invalid' ? { branch } : {};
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
