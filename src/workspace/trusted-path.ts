import { existsSync, realpathSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { isInside } from './paths.js';

/**
 * A PATH for the programs that Tenon itself starts. `npx` and a virtual environment put folders of
 * the project first, where a sandboxed command could plant a `git` or a `bwrap`.
 */
export function trustedPath(path: string | undefined, writable: readonly string[]): string {
  const isTrusted = (entry: string) => !writable.some((folder) => isInside(folder, entry));
  const entries = (path ?? '').split(delimiter).filter(isAbsolute).filter(isTrusted);
  return entries.flatMap(resolved).filter(isTrusted).join(delimiter) || '/usr/bin:/bin';
}

export function findProgram(name: string, path = ''): string | undefined {
  return path
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);
}

function resolved(folder: string): string[] {
  try {
    return [realpathSync.native(folder)];
  } catch {
    return [];
  }
}
