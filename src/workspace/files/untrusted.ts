// File operations for folders that a sandboxed command controls, where any name may be a link.
import { mkdirSync, rmSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join, sep } from 'node:path';
import { runProgram } from '../../system/process-run.js';
import { inodeIdOf, lstatIfPresent } from './folders.js';

/** A value that changes when the file at `path` is created, removed or replaced. */
export function identityOf(path: string): string | undefined {
  const stats = lstatIfPresent(path);
  return stats && inodeIdOf(stats);
}

/**
 * Makes every parent of `path` below `top` a real folder, and removes whatever is at `path` unless
 * it is of this kind. A missing folder is created. Returns the full path.
 */
export function clearPathFor(top: string, path: string, kind: 'file' | 'folder'): string {
  const names = path.split(sep);
  let current = top;
  for (const [index, name] of names.entries()) {
    current = join(current, name);
    const isFile = kind === 'file' && index === names.length - 1;
    const found = lstatIfPresent(current);
    if (isFile ? found?.isFile() : found?.isDirectory()) continue;
    rmSync(current, { recursive: true, force: true });
    if (!isFile) mkdirSync(current, { recursive: true });
  }
  return current;
}

/** Removes a folder, even if parts of it are read-only, or nested too deeply for Node. */
export async function removeByForce(folder: string): Promise<void> {
  await rm(folder, { recursive: true, force: true }).catch(async () => {
    const args = ['-c', 'chmod -R u+rwx "$1"; rm -rf "$1"', 'sh', folder];
    const env = { PATH: '/usr/bin:/bin' };
    const options = { cwd: '/', env, timeoutMs: 300_000, maxBytes: 1_000 };
    const { code, stderr } = await runProgram('/bin/sh', args, options);
    if (code !== 0) throw new Error(stderr);
  });
}
