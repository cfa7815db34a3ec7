import { splitLines, toByteString } from '../byte-string.js';
import type { Match } from './match.js';
import { refuseOversize } from './validate.js';

const BOM = toByteString('\ufeff');

/** A byte string that replaces a range of a file. Offsets count from after the byte order mark. */
export interface Splice {
  start: number;
  end: number;
  text: string;
}

/** The bytes after splices that are in file order and do not overlap. */
export function spliced(before: Buffer, splices: readonly Splice[]): Buffer {
  refuseOversize(
    splices.reduce((sum, it) => sum + it.text.length - (it.end - it.start), before.length),
  );
  const { bom, file } = splitBom(before);
  const pieces = splices.map(
    ({ start, text }, index) => file.slice(splices[index - 1]?.end ?? 0, start) + text,
  );
  return Buffer.from(bom + pieces.join('') + file.slice(splices.at(-1)?.end), 'latin1');
}

/** Where the byte at `offset` is after each list of splices in turn, unless one has replaced it. */
export function offsetAfter(steps: readonly Splice[][], offset: number): number | undefined {
  let at = offset;
  for (const splices of steps) {
    const earlier = splices.filter(({ start }) => start <= at);
    if (earlier.some(({ end }) => end > at)) return undefined;
    at += earlier.reduce((sum, it) => sum + it.text.length - (it.end - it.start), 0);
  }
  return at;
}

/** A file as two byte strings: its byte order mark, if any, and the rest. */
export function splitBom(bytes: Buffer): { bom: string; file: string } {
  const text = bytes.toString('latin1');
  const bom = text.startsWith(BOM) ? BOM : '';
  return { bom, file: text.slice(bom.length) };
}

/**
 * The bytes that replace a match. A line that is in both the old and the new text keeps the file's
 * own bytes. Any other line gets the line ending of the line that it replaces.
 */
export function replacementFor(file: string, match: Match, old: string, next: string): string {
  const found = splitLines(file.slice(match.start, match.end));
  const unused = indexesByLine(splitLines(old));
  let place = 0;
  const lines = splitLines(next).map((line, index) => {
    const shared = unused.get(line)?.pop();
    place = shared ?? place;
    const original = found[Math.min(place++, found.length - 1)] ?? '';
    if (shared !== undefined) return original;
    const indented = match.reindent?.(line, index) ?? line;
    return indented.replace('\n', () => endingOf(original) ?? endingNear(file, match.end));
  });
  return lines.join('');
}

/** The indexes at which each line occurs, in descending order. */
function indexesByLine(lines: string[]): Map<string, number[]> {
  const indexes = new Map<string, number[]>();
  for (const [index, line] of [...lines.entries()].reverse()) {
    const others = indexes.get(line) ?? [];
    others.push(index);
    indexes.set(line, others);
  }
  return indexes;
}

export function endingOf(line: string): string | undefined {
  if (!line.endsWith('\n')) return undefined;
  return line.endsWith('\r\n') ? '\r\n' : '\n';
}

/** The line ending at `offset`, or the previous line's if the file ends without one. */
export function endingNear(file: string, offset: number): string {
  const next = file.indexOf('\n', offset);
  return file[(next === -1 ? file.lastIndexOf('\n') : next) - 1] === '\r' ? '\r\n' : '\n';
}
