// Finds what a Linux sandbox must hide in addition to the layout, and layouts that it cannot enforce.

import { readdirSync, readFileSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { hasCode } from '../../files/file-error.js';
import { isReadable, lstatIfPresent } from '../../files/folders.js';
import { isInside } from '../../paths.js';
import type { Layout } from '../layout.js';
import { SandboxUnavailable } from '../unavailable.js';
import { IS_ROOT } from './bubblewrap.js';

let inEtc: string[] | undefined;

/** Files in /etc that this user can read and others cannot, such as a server's keys. */
export function privateSystemFiles(): string[] {
  inEtc ??= privateBelow('/etc', 2);
  return inEtc;
}

function privateBelow(folder: string, depth: number): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    const mode = entry.isSymbolicLink() ? undefined : lstatIfPresent(path)?.mode;
    if (mode === undefined) return [];
    if ((mode & 0o004) === 0) return isReadable(path) ? [path] : [];
    return entry.isDirectory() && mode & 0o001 && depth > 0 ? privateBelow(path, depth - 1) : [];
  });
}

/**
 * The Unix sockets that programs outside any sandbox have bound, as they named them: by an absolute
 * or a relative path. Even a read-only mount lets a command connect to one.
 */
function boundSockets(): string[] {
  const rows = readFileSync('/proc/self/net/unix', 'utf8').matchAll(/^(?:\S+ +){7}([^@\n].*)$/gm);
  return [...new Set(Array.from(rows, ([, path = '']) => path).slice(1))];
}

/**
 * The real paths of outside programs' sockets. `found` lists the project's, which may be the
 * sandbox's own.
 */
export function outsideSockets(found: readonly string[]): string[] {
  const bound = boundSockets();
  const names = new Set(bound.filter((it) => !it.startsWith('/')).map((it) => basename(it)));
  // A socket that a container has bound is not listed, but has another owner.
  const isOutside = (path: string) =>
    names.has(basename(path)) || lstatIfPresent(path)?.uid !== process.geteuid?.();
  return [...bound.filter((it) => it.startsWith('/')), ...found.filter(isOutside)]
    .filter((path) => lstatIfPresent(path)?.isSocket())
    .flatMap((path) => realPathIfPresent(path) ?? []);
}

/** Another program may close its socket at any moment. */
function realPathIfPresent(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (hasCode(error, 'ENOENT')) return undefined;
    throw error;
  }
}

/** Throws `SandboxUnavailable` if mounts cannot give what the layout says. */
export function assertProtectable({ writable, readOnly, hidden }: Layout): void {
  const foreign = IS_ROOT && writable.find(isAnotherUsers);
  if (foreign) {
    throw new SandboxUnavailable(
      `${foreign} belongs to another user, and in the sandbox root cannot write there. ` +
        'Run Tenon as that user.',
    );
  }
  const exposed = [...readOnly, ...hidden]
    .filter((path) => writable.some((folder) => isInside(folder, path)))
    .find(hasOtherSpellings);
  if (exposed) {
    throw new SandboxUnavailable(
      `${exposed} is on a file system that ignores case, where Linux cannot protect it. ` +
        "Move it to one that does not, such as WSL's own or a container's volume.",
    );
  }
}

/** A mount covers one name, so `.TENON` would be a way round the one on `.tenon`. */
function hasOtherSpellings(path: string): boolean {
  const [folder, other] = [dirname(path), basename(path).toUpperCase()];
  return Boolean(lstatIfPresent(join(folder, other))) && !readdirSync(folder).includes(other);
}

function isAnotherUsers(folder: string): boolean {
  const stats = lstatIfPresent(folder);
  return stats !== undefined && stats.uid !== 0 && (stats.mode & 0o002) === 0;
}
