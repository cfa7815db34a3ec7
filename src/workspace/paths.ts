import { existsSync, lstatSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { hasCode } from './files/file-error.js';

/** Matches a relative path, or one with an empty, `.` or `..` segment. */
const NOT_PLAIN = /^(?!\/)|\/\.{0,2}(\/|$)/;

/** Where the agent works. Both paths are real: they hold no symbolic link. */
export interface Place {
  /** Git's top level, or else the starting folder. */
  root: string;
  /** The starting folder, which relative paths and commands start from. */
  cwd: string;
}

/** A repository at or above the home folder, as for dotfiles, does not count as the project. */
export function locateProject(folder: string, home = homedir()): Place {
  const cwd = realpathSync.native(folder);
  return { root: repositoryOf(cwd, realPath('/', home)) ?? cwd, cwd };
}

/** The nearest folder with a `.git`, from `folder` up to but not including the home and its parents. */
export function repositoryOf(folder: string, home: string): string | undefined {
  if (folder === '/' || isInside(folder, home)) return undefined;
  return existsSync(join(folder, '.git')) ? folder : repositoryOf(dirname(folder), home);
}

/**
 * Resolves every link in `path`, whether or not the file exists yet. Guards check this path and
 * tools open it, so both refer to the same file.
 */
export function realPath(cwd: string, path: string): string {
  const absolute = resolve(cwd, path);
  try {
    return realpathSync.native(absolute);
  } catch (error) {
    if (!hasCode(error, 'ENOENT')) throw error;
  }
  const parent = realPath(cwd, dirname(absolute));
  const file = join(parent, basename(absolute));
  const isDanglingLink = lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink();
  return isDanglingLink ? realPath(parent, readlinkSync(file)) : file;
}

export function userHome(env: { HOME?: string }): string {
  return env.HOME || homedir();
}

/** Expands a leading `~`, as a shell does. */
export function withHome(path: string, home: string): string {
  return path.replace(/^~(?=\/|$)/, () => home);
}

export function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** Whether `path` is `folder` or lies below it. */
export function isInside(folder: string, path: string): boolean {
  // A fast path: the gate calls this hundreds of times per command, mostly with normalised paths.
  if (!NOT_PLAIN.test(folder) && !NOT_PLAIN.test(path))
    return path === folder || path.startsWith(`${folder}/`);
  const way = relative(folder, path);
  return way !== '..' && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** A path as the model should see it and write it: relative to `cwd` when in the project. */
export function showPath(place: Place, hostPath: string): string {
  const path = asCommandsSee(hostPath);
  return isInside(place.root, path) ? relative(place.cwd, path) || '.' : path;
}

/** Tenon reaches the sandbox's private files through /proc/PID/root. This strips that prefix. */
export function asCommandsSee(hostPath: string): string {
  return hostPath.replace(/^\/proc\/\d+\/root(?=\/)/, '');
}
