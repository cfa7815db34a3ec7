// Where a path leads for a command, so that file tools see and change the same things.
import { readlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { FileError } from '../../workspace/files/file-error.js';
import { lstatIfPresent } from '../../workspace/files/folders.js';
import { isInside } from '../../workspace/paths.js';
import { standInFor } from '../../workspace/sandbox/home/private-folders.js';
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
  /** As a command would name it, with every link followed. */
  path: string;
  /** The path by which this process reaches that file. */
  onDisk: string;
  zone: Zone;
}

/** `view` is the sandbox's root as this process reaches it, or '' if commands see the real files. */
export function locate(layout: Layout, view: string, absolute: string): Located {
  const path = followLinks(view, absolute);
  const zone = zoneOf(layout, view, path);
  return { path, zone, onDisk: zone === 'private' || zone === 'read-only' ? view + path : path };
}

function zoneOf(layout: Layout, view: string, path: string): Zone {
  const { writable, readOnly, hidden, temporary, home } = layout;
  const isIn = (folders: readonly string[] = []) => folders.some((it) => isInside(it, path));
  const tools = home?.tools.map((it) => it.path);
  if (isIn(writable)) return 'shared';
  if (view && home && path in home.files) return 'private';
  const standIns = view || !home ? [] : home.folders.map((it) => standInFor(home, it));
  if (!view && isIn([temporary, ...standIns])) return 'private';
  if (isIn(hidden)) return 'off-limits';
  if (isIn(tools)) return view ? 'private' : 'read-only';
  if (isIn(readOnly)) return 'read-only';
  const own = ['/tmp', ...(home?.folders ?? [])];
  // A folder such as `~/code` is there only as the way to another, and lacks the rest of its content.
  const isOnlyAWay =
    !own.includes(path) &&
    !path.includes('/.') &&
    [...writable, ...(tools ?? [])].some((it) => isInside(path, it));
  if (isIn(own)) return view && !isOnlyAWay && !isCoveredUp(view, path) ? 'private' : 'outside';
  if (!isSystemPath(path)) return 'outside';
  return ((lstatIfPresent(path)?.mode ?? 0o004) & 0o004) === 0 ? 'off-limits' : 'read-only';
}

/** Whether the first part of the path that the sandbox lacks is something of the user's. */
function isCoveredUp(view: string, path: string): boolean {
  if (lstatIfPresent(view + path)) return false;
  return lstatIfPresent(view + dirname(path))
    ? lstatIfPresent(path) !== undefined
    : isCoveredUp(view, dirname(path));
}

/** The kernel would take a link to an absolute path from this process's root, not from `view`. */
function followLinks(view: string, absolute: string): string {
  const rest = absolute.split('/').reverse();
  let path = '/';
  for (let name = rest.pop(), links = 0; name !== undefined; name = rest.pop()) {
    const next = join(path, name);
    if (next === '/' || !lstatIfPresent(view + next)?.isSymbolicLink()) {
      path = next;
      continue;
    }
    if (++links > MAX_LINKS) throw new FileError(absolute, 'is a loop of symbolic links');
    const target = readlinkSync(view + next);
    if (target.startsWith('/')) path = '/';
    rest.push(...target.split('/').reverse());
  }
  return path;
}
