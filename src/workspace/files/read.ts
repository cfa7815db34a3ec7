import { closeSync, constants, openSync, readSync, type Stats, statSync } from 'node:fs';
import { FileError } from './file-error.js';

export const MEGABYTE = 1024 * 1024;

/** The largest file that is loaded whole, which editing, overwriting and comparing all need. */
export const MAX_WHOLE_BYTES = 16 * MEGABYTE;

/** How many bytes git inspects to tell text from binary. */
export const SNIFFED_BYTES = 8000;

export interface FileStart {
  bytes: Buffer;
  /** The size of the whole file. */
  size: number;
}

/** Throws unless `path` is an ordinary file. Opening a pipe or a device could wait for ever. */
export function statFile(path: string): Stats {
  const stats = statSync(path);
  if (stats.isFile()) return stats;
  if (stats.isDirectory()) {
    throw new FileError(path, 'is a folder', 'Name a file; list_directory shows those inside.');
  }
  const kind = stats.isFIFO() ? 'named pipe' : stats.isSocket() ? 'socket' : 'device';
  throw new FileError(path, `is a ${kind}, not a file`);
}

/** Reads up to `limit` bytes. Synchronous, since the thread pool would cost more than the read. */
export function readStart(path: string, limit: number): FileStart {
  const { size } = statFile(path);
  const descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const buffer = Buffer.allocUnsafe(Math.min(size, limit));
    for (let length = 0; ; ) {
      const count = readSync(descriptor, buffer, length, buffer.length - length, length);
      length += count;
      if (count === 0) return { bytes: buffer.subarray(0, length), size: length };
      if (length === buffer.length) return { bytes: buffer, size };
    }
  } finally {
    closeSync(descriptor);
  }
}

/** Reads a whole text file. Throws a `FileError` if it is binary, UTF-16 or too large. */
export function readTextFile(path: string, limit = MAX_WHOLE_BYTES): Buffer {
  const { size } = statFile(path);
  if (size > limit) {
    const problem = `is ${formatSize(size)}, over the limit of ${formatSize(limit)}`;
    throw new FileError(path, problem, 'Use run_command for a file this large.');
  }
  const file = readStart(path, size);
  requireText(path, file);
  return file.bytes;
}

export function isText(bytes: Buffer): boolean {
  return !isUtf16(bytes) && !bytes.subarray(0, SNIFFED_BYTES).includes(0);
}

export function requireText(path: string, { bytes, size }: FileStart): void {
  if (isText(bytes)) return;
  if (isUtf16(bytes)) {
    const advice = 'Use run_command for it; `iconv -f UTF-16 -t UTF-8` prints it as text.';
    throw new FileError(path, 'is saved as UTF-16, not UTF-8', advice);
  }
  const advice = 'Use run_command with a program that knows its format.';
  throw new FileError(path, `is a binary file (${formatSize(size)})`, advice);
}

function isUtf16(bytes: Buffer): boolean {
  return ['fffe', 'feff'].includes(bytes.toString('hex', 0, 2));
}

const utf8 = new TextDecoder();

/** Text to show: without a byte order mark, and with `\n` for every line ending. */
export function plainText(bytes: Uint8Array): string {
  return utf8.decode(bytes).replaceAll('\r\n', '\n');
}

export function formatSize(bytes: number): string {
  if (bytes < 1024) return `${bytes} bytes`;
  if (bytes < MEGABYTE) return `${Math.round(bytes / 1024)} KB`;
  return `${Number((bytes / MEGABYTE).toFixed(2))} MB`;
}
