// Rejects new text that would damage a file. Each error tells the model what to do instead.
import { isUtf8 } from 'node:buffer';
import { formatSize, MAX_WHOLE_BYTES } from '../files/read.js';

const MIN_LOST_LINES = 10;
const MAX_KEPT_SHARE = 0.75;
const MAX_MARKER_LENGTH = 200;

const COMMENT_OR_ELLIPSIS = /^(\/\/|#|\/?\*|\{\s*\/\*|<!--|--|;|%|[[(]|"""|\.\.\.|…)/;
const MARKERS = [
  /\b(rest|remainder) of\b.*\b(file|code|class|module|functions?|methods?|implementation)\b/i,
  /\b(unchanged|omitted|truncated|for brevity|as before|(remains?|stays?) the same)\b/i,
  /(\.\.\.|…).*\b(existing|previous|remaining|other|original|rest|same)\b/i,
  /\b(existing|previous|remaining|other|original|rest)\b.*(\.\.\.|…|\bhere\W*$)/i,
];

const NUMBERED = /^(\d+)\|/m;

/** Throws when text has kept the line numbers that `read_file` shows, and the file has none. */
export function refuseLineNumbers(file: Buffer, text: string): void {
  const lines = text.trim().split('\n');
  const numberOf = (line = ''): number => Number(NUMBERED.exec(line)?.[1]);
  const first = numberOf(lines[0]);
  if (!lines.every((line, index) => numberOf(line) === first + index)) return;
  if (NUMBERED.test(file.toString())) return;
  throw new Error(
    `Every line starts with a number, like "${first}|". read_file adds those, and they are not ` +
      'part of the file. Nothing was written. Give the text without them; if they really are ' +
      'data, write it with run_command.',
  );
}

/** Throws when many lines are replaced by a placeholder, such as `// rest of the file`. */
export function refuseOmission(before: string, after: string): void {
  const [oldLines, newLines] = [before.split('\n'), after.split('\n')];
  const lost = oldLines.length - newLines.length;
  if (lost < MIN_LOST_LINES || newLines.length > oldLines.length * MAX_KEPT_SHARE) return;
  const marker = newLines
    .map((line) => line.trim())
    .find((line) => isMarker(line) && !before.includes(line));
  if (marker === undefined) return;
  throw new Error(
    `${lost} lines would be deleted, and "${marker}" looks like a placeholder for them. ` +
      'Nothing was written. Give the complete text, or change only the parts that differ. ' +
      'If you do mean to delete the lines, leave out that comment.',
  );
}

function isMarker(line: string): boolean {
  if (line.length > MAX_MARKER_LENGTH || !COMMENT_OR_ELLIPSIS.test(line)) return false;
  return MARKERS.some((marker) => marker.test(line));
}

/**
 * Throws when non-ASCII text would go into a file that is not UTF-8. ASCII is the same in all
 * encodings that source files use, but other characters would need a guess.
 */
export function refuseMixedEncodings(before: Buffer, text: string): void {
  if (isUtf8(before)) return;
  const foreign = text
    .match(/\P{ASCII}/gu)
    // A UTF-8 file with a stray byte can accept the characters that it already contains.
    ?.find((character) => character === '\ufffd' || !before.includes(character));
  if (foreign === undefined) return;
  throw new Error(
    `The file is not UTF-8, so writing "${foreign}" would mix two encodings. Edit parts of it, ` +
      'with ASCII only (an escape sequence, perhaps), or ask the user before converting the file.',
  );
}

export function refuseOversize(size: number): void {
  if (size <= MAX_WHOLE_BYTES) return;
  const limit = formatSize(MAX_WHOLE_BYTES);
  throw new Error(`The file would exceed ${limit}. Generate one that large with run_command.`);
}
