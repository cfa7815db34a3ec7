import { existsSync, lstatSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { hasCode } from './files/file-error.js';

/** A relative path, or one with an empty part, `.` or `..`. */
const NOT_PLAIN = /^(?!\/)|\/\.{0,2}(\/|$)/;

/** Where the agent works. Both paths are real: they hold no symbolic link. */
export interface Place {
  /** Git's top level, or else the starting folder. */
  root: string;
  /** The starting folder, which relative paths and commands start from. */
  cwd: string;
}

/** A repository at the home or above it, as for dotfiles, is no project of a folder below. */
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
 * The file that `path` leads to once every link is followed, whether or not it exists yet.
 * Guards judge this path and tools open it, so that both mean the same file.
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
  // The gate asks this hundreds of times for a command, nearly always of paths that are plain already.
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

/** Tenon reaches the sandbox's private files through /proc. This is their path in the sandbox. */
export function asCommandsSee(hostPath: string): string {
  return hostPath.replace(/^\/proc\/\d+\/root(?=\/)/, '');
}
