import { type BigIntStats, lstatSync } from 'node:fs';

/**
 * A path relative to the project's root, with one character for each byte of its name, because
 * a file's name need not be UTF-8. The root itself is empty.
 */
export type BytePath = string;

export function onDisk(root: string, path: BytePath): Buffer {
  return Buffer.concat([Buffer.from(`${root}/`), Buffer.from(path, 'latin1')]);
}

export function childOf(folder: BytePath, name: string): BytePath {
  return folder ? `${folder}/${name}` : name;
}

export function parentOf(path: BytePath): BytePath {
  return path.slice(0, Math.max(0, path.lastIndexOf('/')));
}

/** From the outermost to the path itself. */
export function wayTo(path: BytePath): BytePath[] {
  return path ? [...wayTo(parentOf(path)), path] : [];
}

/** A list as git reads it with `-z`. */
export function toList(items: readonly string[]): Buffer[] {
  return [Buffer.from(items.map((item) => `${item}\0`).join(''), 'latin1')];
}

export function fromList(output: string): string[] {
  return output.split('\0').slice(0, -1);
}

/** What is at a path, without following a link. Nothing, if it cannot be reached. */
export function look(path: Buffer): BigIntStats | undefined {
  try {
    return lstatSync(path, { bigint: true, throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Changes when a file is written, and stays when it is moved. */
export function stampOf(path: Buffer): string | undefined {
  const stats = look(path);
  return stats && `${stats.ino}:${stats.size}:${stats.mtimeNs}`;
}
