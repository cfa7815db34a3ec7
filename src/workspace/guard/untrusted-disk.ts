import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { entriesOf, escapePath, unescapePath } from '../files/escaped-path.js';
import { hasCode } from '../files/file-error.js';
import { hasStableCtime, inodeIdOf } from '../files/folders.js';
import { isInside } from '../paths.js';

/** Git's own limit for a `.git` file. Larger files are compared by metadata, and not read. */
export const MAX_BYTES = 1 << 20;
const MAX_CACHED = 5000;
const MAX_LINKS = 40;
const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK, R_OK, W_OK, X_OK } = fs.constants;

/** What was at a path at one moment. */
export interface FileState {
  type: 'file' | 'link' | 'folder' | 'other';
  mode: number;
  /** A file's bytes or a link's target. Absent when it is too large or cannot be read. */
  content?: Buffer;
  /** A hash of the content. For a folder, the inode's id, which a rename preserves. */
  digest: string;
}

export function withContent(state: Omit<FileState, 'digest'>, content: Buffer): FileState {
  return { ...state, content, digest: createHash('sha256').update(content).digest('hex') };
}

/** Reads paths that a hostile command may have replaced with links or pipes, or made unreadable. */
export class UntrustedDisk {
  roots: readonly string[] = [];
  readonly #cache = new Map<string, { signature: string; state: FileState }>();

  isInRoots(path: string): boolean {
    return this.roots.some((root) => isInside(root, path));
  }

  /** Does not follow a link at `path`. An unchanged file costs one `lstat`. */
  read(path: string): FileState | undefined {
    const lstat = () => fs.lstatSync(unescapePath(path), { throwIfNoEntry: false });
    const stats = this.#attempt(dirname(path), lstat);
    if (!stats) return undefined;
    const { ino, mode } = stats;
    if (stats.isDirectory()) return { type: 'folder', mode, digest: inodeIdOf(stats) };
    const signature = `${ino} ${mode} ${stats.size} ${stats.ctimeMs}`;
    const cached = this.#cache.get(path);
    if (cached?.signature === signature) return cached.state;

    const mayCache = hasStableCtime(stats);
    const type = stats.isFile() ? 'file' : stats.isSymbolicLink() ? 'link' : 'other';
    const content = this.#attempt(dirname(path), () => readContent(path, stats));
    if (!content && !this.#attempt(dirname(path), lstat)) return undefined; // The file has just been removed.
    const bare: FileState = { type, mode, digest: `${signature} ${stats.mtimeMs}` };
    const state = content ? withContent(bare, content) : bare;
    if (this.#cache.size >= MAX_CACHED) this.#cache.clear();
    if (mayCache) this.#cache.set(path, { signature, state });
    return state;
  }

  list(folder: string): string[] {
    return this.#attempt(folder, () => entriesOf(folder))?.map(([name]) => name) ?? [];
  }

  /**
   * Resolves `path` from the real folder `base` as the kernel does, where `link/..` is the parent
   * of the link's target. `visited` has every path on the way, and `links` those that are links.
   */
  trace(base: string, path: string) {
    const visited: string[] = [];
    const links: [path: string, state: FileState][] = [];
    const segments = path.split('/').reverse();
    let end = path.startsWith('/') ? '/' : base;
    let state: FileState | undefined;
    for (let segment = segments.pop(); segment !== undefined; segment = segments.pop()) {
      const next = join(end, segment);
      state = this.read(next);
      visited.push(next);
      if (state?.type === 'link' && state.content && links.length < MAX_LINKS) {
        links.push([next, state]);
        const target = escapePath(state.content);
        segments.push(...target.split('/').reverse());
        if (target.startsWith('/')) end = '/';
      } else if (state) end = next;
      else return { end: join(next, segments.reverse().join('/')), state, visited, links };
    }
    return { end, state, visited, links };
  }

  /** Whether the folder exists, and neither it nor any parent is a link. */
  isReal(folder: string): boolean {
    const resolve = () => fs.realpathSync.native(unescapePath(folder), 'buffer');
    return this.#attempt(folder, resolve)?.equals(Buffer.from(unescapePath(folder))) ?? false;
  }

  /**
   * Restores the owner's access to a folder in the roots, since a command can use `chmod` to hide
   * or protect what it wrote. Returns true if that changed something and access now works.
   */
  regainAccess(folder: string, needed = R_OK | W_OK | X_OK): boolean {
    if (!this.isInRoots(folder) || !isDenied(folder, needed)) return false;
    const hasOpenedParent = folder !== '/' && this.regainAccess(dirname(folder), X_OK);
    if (!isDenied(folder, needed)) return hasOpenedParent;
    try {
      const stats = fs.lstatSync(unescapePath(folder));
      const real = escapePath(fs.realpathSync.native(unescapePath(folder), 'buffer'));
      if (!stats.isDirectory() || real !== folder) return false;
      fs.chmodSync(unescapePath(folder), stats.mode | 0o700);
      return !isDenied(folder, needed);
    } catch {
      return false; // The folder belongs to another user, so no command changed its mode.
    }
  }

  /** Returns undefined for errors that would stop git from reading the path too. Throws others. */
  #attempt<T>(folder: string, read: () => T): T | undefined {
    try {
      return read();
    } catch (error) {
      if (hasCode(error, 'EACCES') && this.regainAccess(folder, R_OK | X_OK))
        return this.#attempt(folder, read);
      const codes = [
        'EACCES',
        'EPERM',
        'ENOENT',
        'ENOTDIR',
        'ELOOP',
        'EINVAL',
        'EISDIR',
        'ENAMETOOLONG',
      ];
      if (hasCode(error, ...codes)) return undefined;
      throw error;
    }
  }
}

function isDenied(folder: string, needed: number): boolean {
  try {
    fs.accessSync(unescapePath(folder), needed);
    return false;
  } catch (error) {
    return hasCode(error, 'EACCES');
  }
}

function readContent(path: string, stats: fs.Stats): Buffer | undefined {
  if (stats.isSymbolicLink()) return fs.readlinkSync(unescapePath(path), 'buffer');
  if (!stats.isFile()) return undefined;
  const file = fs.openSync(unescapePath(path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  try {
    // Git may have renamed a new version into place since the `lstat`.
    const { size } = fs.fstatSync(file);
    if (size > MAX_BYTES) return undefined;
    const bytes = Buffer.alloc(size);
    return bytes.subarray(0, fs.readSync(file, bytes));
  } finally {
    fs.closeSync(file);
  }
}
