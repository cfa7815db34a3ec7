// Reads a range of a file's lines, within the limits of what a model is shown at once.
import { createReadStream } from 'node:fs';
import { MEGABYTE, plainText } from './read.js';

const MAX_LINES = 2000;
const MAX_LINE_BYTES = 2000;
const MAX_PAGE_BYTES = 50 * 1024;
const NEWLINE = 0x0a;

type Chunks = Iterable<Buffer> | AsyncIterable<Buffer>;

export interface Page {
  lines: string[];
  /** The file goes on after the last line. */
  hasMore: boolean;
}

/** Reads lines from line number `first` until a limit is reached. Keeps one chunk in memory. */
export async function readPage(chunks: Chunks, first: number, limit = MAX_LINES): Promise<Page> {
  const lines: string[] = [];
  let remainingBytes = MAX_PAGE_BYTES;
  let number = 1;
  let line = new LineStart();
  for await (const chunk of chunks) {
    for (let at = 0; at < chunk.length; ) {
      if (remainingBytes <= 0 || lines.length >= Math.min(limit, MAX_LINES))
        return { lines, hasMore: true };
      const newline = chunk.indexOf(NEWLINE, at);
      const end = newline === -1 ? chunk.length : newline + 1;
      if (number >= first) line.add(chunk.subarray(at, end));
      at = end;
      if (newline === -1 || number++ < first) continue;
      lines.push(line.text());
      remainingBytes -= Math.min(line.length, MAX_LINE_BYTES);
      line = new LineStart();
    }
  }
  if (line.length > 0) lines.push(line.text());
  return { lines, hasMore: false };
}

/** Collects the first `MAX_LINE_BYTES` of a line, and counts its full length. */
class LineStart {
  length = 0;
  #kept: Buffer | undefined;

  add(piece: Buffer): void {
    if (this.length < MAX_LINE_BYTES) {
      const head = piece.subarray(0, MAX_LINE_BYTES - this.length);
      this.#kept = this.#kept ? Buffer.concat([this.#kept, head]) : head;
    }
    this.length += piece.length;
  }

  text(): string {
    const text = plainText(this.#kept ?? Buffer.of()).replace(/\n$/, '');
    if (this.length <= MAX_LINE_BYTES) return text;
    return `${text.replace(/\ufffd$/, '')}… [line cut; it has ${this.length} bytes]`;
  }
}

/** Whether `readPage` truncated this line. */
export function isCut(line: string): boolean {
  return /… \[line cut; it has \d+ bytes\]$/.test(line);
}

export function streamFile(path: string, signal: AbortSignal): Chunks {
  return createReadStream(path, { signal, highWaterMark: MEGABYTE });
}

export function countLines(bytes: Buffer): number {
  let count = 0;
  for (let at = 0; at < bytes.length; count++) at = bytes.indexOf(NEWLINE, at) + 1 || bytes.length;
  return count;
}

/** Uses `|` as the separator, because a model would copy a tab or space as indentation. */
export function numberLines(lines: readonly string[], first: number): string {
  return lines.map((line, index) => `${first + index}|${line}`).join('\n');
}
