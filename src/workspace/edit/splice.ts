import { splitLines } from '../byte-string.js';
import type { Match } from './match.js';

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

function endingOf(line: string): string | undefined {
  if (!line.endsWith('\n')) return undefined;
  return line.endsWith('\r\n') ? '\r\n' : '\n';
}

/** The line ending at `offset`, or the previous line's if the file ends without one. */
function endingNear(file: string, offset: number): string {
  const next = file.indexOf('\n', offset);
  return file[(next === -1 ? file.lastIndexOf('\n') : next) - 1] === '\r' ? '\r\n' : '\n';
}
