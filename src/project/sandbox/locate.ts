// Resolves a path as a sandboxed command would, so that file tools and commands see the same files.
import { readlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { FileError } from '../../workspace/files/file-error.js';
import { lstatIfPresent } from '../../workspace/files/folders.js';
import { isInside } from '../../workspace/paths.js';
import { privateFolderFor } from '../../workspace/sandbox/home/private-folders.js';
import { isSystemPath, type Layout } from '../../workspace/sandbox/layout.js';

const MAX_LINKS = 40;

/**
 * - `shared`: the project or an added folder, where changes are real.
 * - `private`: the sandbox's own `/tmp` and home.
 * - `read-only`: the system, and tools that have no private layer.
 * - `outside`: on this machine, but not in the sandbox.
 * - `off-limits`: credentials, and Tenon's own folder.
 */
type Zone = 'shared' | 'private' | 'read-only' | 'outside' | 'off-limits';

export interface Located {
  /** The path as a command sees it, with all symlinks resolved. */
  path: string;
  /** The path that this process must open to reach the same file. */
  onDisk: string;
  zone: Zone;
}

/**
 * `sandboxRoot` is this process's path to the sandbox's `/`, or '' if commands see the real files.
 */
export function locate(layout: Layout, sandboxRoot: string, absolute: string): Located {
  const path = followLinks(sandboxRoot, absolute);
  const zone = zoneOf(layout, sandboxRoot, path);
  return {
    path,
    zone,
    onDisk: zone === 'private' || zone === 'read-only' ? sandboxRoot + path : path,
  };
}

function zoneOf(layout: Layout, sandboxRoot: string, path: string): Zone {
  const { writable, readOnly, hidden, temporary, home } = layout;
  const isIn = (folders: readonly string[] = []) => folders.some((it) => isInside(it, path));
  const tools = home?.tools.map((it) => it.path);
  if (isIn(writable)) return 'shared';
  if (sandboxRoot && home && path in home.files) return 'private';
  const standIns = sandboxRoot || !home ? [] : home.folders.map((it) => privateFolderFor(home, it));
  if (!sandboxRoot && isIn([temporary, ...standIns])) return 'private';
  if (isIn(hidden)) return 'off-limits';
  if (isIn(tools)) return sandboxRoot ? 'private' : 'read-only';
  if (isIn(readOnly)) return 'read-only';
  const own = ['/tmp', ...(home?.folders ?? [])];
  // A folder such as `~/code` exists in the sandbox only as a parent of a mount, without its other
  // contents.
  const isOnlyMountParent =
    !own.includes(path) &&
    !path.includes('/.') &&
    [...writable, ...(tools ?? [])].some((it) => isInside(path, it));
  if (isIn(own))
    return sandboxRoot && !isOnlyMountParent && !isHiddenBySandbox(sandboxRoot, path)
      ? 'private'
      : 'outside';
  if (!isSystemPath(path)) return 'outside';
  return ((lstatIfPresent(path)?.mode ?? 0o004) & 0o004) === 0 ? 'off-limits' : 'read-only';
}

/** Whether the sandbox hides a real file: the first path segment missing inside exists outside. */
function isHiddenBySandbox(sandboxRoot: string, path: string): boolean {
  if (lstatIfPresent(sandboxRoot + path)) return false;
  return lstatIfPresent(sandboxRoot + dirname(path))
    ? lstatIfPresent(path) !== undefined
    : isHiddenBySandbox(sandboxRoot, dirname(path));
}

/**
 * Resolves symlinks by hand. The kernel would resolve an absolute target from this process's root
 * instead of from `sandboxRoot`.
 */
function followLinks(sandboxRoot: string, absolute: string): string {
  const rest = absolute.split('/').reverse();
  let path = '/';
  for (let name = rest.pop(), links = 0; name !== undefined; name = rest.pop()) {
    const next = join(path, name);
    if (next === '/' || !lstatIfPresent(sandboxRoot + next)?.isSymbolicLink()) {
      path = next;
      continue;
    }
    if (++links > MAX_LINKS) throw new FileError(absolute, 'is a loop of symbolic links');
    const target = readlinkSync(sandboxRoot + next);
    if (target.startsWith('/')) path = '/';
    rest.push(...target.split('/').reverse());
  }
  return path;
}
