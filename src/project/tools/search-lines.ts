// Shows the lines that `search` found, in ripgrep's form: `path:12:match` and `path-13-context`.
import { closeSync, constants, openSync, readSync } from 'node:fs';
import { type Place, showPath } from '../../workspace/paths.js';
import type { FoundLine } from '../../workspace/ripgrep.js';
import { MAX_RESULT_CHARACTERS } from './results.js';

/**
 * A cut may go through a secret, and leave a piece too short to be recognised. So a cut line is
 * masked first, and then loses up to this many unmasked characters at each cut.
 */
const MARGIN = 32;
/** How many characters of a long line are taken on each side of the start of its match. */
const REACH = 180;
const MAX_BYTES_PER_CHARACTER = 4;

interface Options {
  place: Place;
  context: number;
  maxMatches: number;
  mask(text: string): string;
}

/** The rows for as many of the first matches as fit, and how many matches that is. */
export function showLines(lines: readonly FoundLine[], options: Options) {
  const { place, context, maxMatches, mask } = options;
  const rows: string[] = [];
  let [room, matches, rowsToLastMatch] = [MAX_RESULT_CHARACTERS, 0, 0];
  for (const [index, found] of lines.entries()) {
    const { path, line, match } = found;
    const before = lines[index - 1];
    const isApart = before && (before.path !== path || before.line !== line - 1);
    const separator = context > 0 && isApart ? '--\n' : '';
    const mark = match ? ':' : '-';
    const row = `${separator}${showPath(place, path)}${mark}${line}${mark}${textOf(found, mask)}`;
    room -= row.length + 1;
    if (room < 0 || (match && matches === maxMatches)) {
      // Leave out the lines that only lead up to a match that is not shown.
      const kept = rows.slice(0, rowsToLastMatch + context);
      const gap = kept.findIndex((it, at) => at >= rowsToLastMatch && it.startsWith('--\n'));
      return { rows: gap < 0 ? kept : kept.slice(0, gap), matches };
    }
    rows.push(row);
    if (match) [matches, rowsToLastMatch] = [matches + 1, rows.length];
  }
  return { rows, matches };
}

function textOf(found: FoundLine, mask: Options['mask']): string {
  if (!found.isCut) return found.text;
  const around = aroundMatch(found);
  const text = around?.text ?? found.text;
  const masked = mask(text);
  let [from, to] = [0, 0];
  while (around && from < MARGIN && masked[from] === text[from]) from++;
  const isCutAfter = around?.isCutAfter ?? true;
  while (isCutAfter && to < MARGIN && masked.at(-to - 1) === text.at(-to - 1)) to++;
  // Half of a surrogate pair is invalid in a request.
  const kept = masked.slice(from, masked.length - to).replace(/\p{Surrogate}/gu, '');
  return `${around ? '[…] ' : ''}${kept}${isCutAfter ? ' […]' : ''}`;
}

/** The text around a match that lies far into its line. ripgrep gives only a long line's start. */
function aroundMatch(found: FoundLine) {
  const { text, match, copy: path = found.path } = found;
  if (!match || match.column <= Buffer.byteLength(text.slice(0, REACH))) return undefined;
  // ripgrep's offsets leave out a byte order mark, and do not fit a file that it had to transcode.
  const mark = readAt(path, 0, 3).toString('hex');
  if (/^(fffe|feff)/.test(mark)) return undefined;
  const position = (mark === 'efbbbf' ? 3 : 0) + match.lineOffset + match.column;
  const bytes = REACH * MAX_BYTES_PER_CHARACTER;
  const lead = Math.min(bytes, match.column);
  const before = readAt(path, position - lead, lead).toString();
  const [after = ''] = readAt(path, position, bytes).toString().split(/\r?\n/, 1);
  return { text: before.slice(-REACH) + after.slice(0, REACH), isCutAfter: after.length > REACH };
}

function readAt(path: string, position: number, length: number): Buffer {
  const descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const buffer = Buffer.alloc(length);
    return buffer.subarray(0, readSync(descriptor, buffer, 0, length, position));
  } finally {
    closeSync(descriptor);
  }
}
