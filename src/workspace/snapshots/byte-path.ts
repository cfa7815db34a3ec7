// Path functions for snapshots. They assume normalised paths, and work on plain strings.
import { posix } from 'node:path';
import { fromByteString } from '../byte-string.js';

/** An absolute path with one character for each byte, because a file's name need not be UTF-8. */
export type BytePath = string;

/** The path in a form that `node:fs` takes. */
export function toFsPath(path: BytePath): string | Buffer {
  return /[\x80-\xff]/.test(path) ? Buffer.from(path, 'latin1') : path;
}

export function childOf(folder: BytePath, name: string): BytePath {
  return folder === '/' ? `/${name}` : `${folder}/${name}`;
}

export function parentOf(path: BytePath): BytePath {
  return path.slice(0, path.lastIndexOf('/')) || '/';
}

export function nameOf(path: BytePath): string {
  return path.slice(path.lastIndexOf('/') + 1);
}

/** The path itself, then each folder above it. */
export function* selfAndAncestors(path: BytePath): Generator<BytePath> {
  for (let current = path; current !== '/'; current = parentOf(current)) yield current;
  yield '/';
}

/** Whether `path` is `folder` or lies below it. */
export function isWithin(folder: BytePath, path: BytePath): boolean {
  return path === folder || path.startsWith(childOf(folder, ''));
}

/** `path` relative to `folder`, which must contain it. */
export function relativeTo(folder: BytePath, path: BytePath): string {
  return path.slice(childOf(folder, '').length);
}

/** The path for a message: decoded, and relative to `root`. */
export function displayPath(root: BytePath, path: BytePath): string {
  return fromByteString(posix.relative(root, path) || '.');
}

/** A comparator that sorts a folder before its contents. */
export function byPath(a: { path: string }, b: { path: string }): number {
  return a.path < b.path ? -1 : Number(a.path > b.path);
}
