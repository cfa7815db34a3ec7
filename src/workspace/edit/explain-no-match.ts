import { preview } from '../../core/clip.js';
import { fromByteString, lineAt, splitLines } from '../byte-string.js';
import { numberLines, readPage } from '../files/page.js';
import { type Matcher, normaliseLine } from './match.js';

const MAX_SHOWN_LINES = 30;
const MAX_COMPARED_LENGTH = 200;
const MAX_COMPARED_LINES = 50_000;
const MIN_SIMILARITY = 0.5;
/** Shorter text can occur in a file by chance. */
const MIN_DISTINCTIVE_LENGTH = 10;

interface Miss {
  /** The text that was not found, and its replacement, as byte strings. */
  old: string;
  next: string;
  /** What the model calls those two. */
  names: { old: string; next: string };
  isSecret?: boolean;
}

/** The error for old text that is not in the file, with the closest real text. */
export async function explainNoMatch(matcher: Matcher, miss: Miss): Promise<string> {
  const { old, names, isSecret } = miss;
  const opening = [`${names.old} was not found.`, ...hints(matcher, miss)].join(' ');
  const [lines, wanted] = [matcher.normalisedLines, splitLines(old).map(normaliseLine)];
  const start = alignByEqualLines(lines, wanted) ?? (await alignBySimilarLine(lines, wanted));
  if (start === undefined) return `${opening} Read the file again and copy the text exactly.`;

  const differing = wanted.findIndex((line, index) => line !== lines[start + index]);
  const first = start + 1 + Math.max(0, differing - MAX_SHOWN_LINES / 2);
  const count = Math.min(wanted.length + 2, MAX_SHOWN_LINES);
  const page = await readPage([Buffer.from(matcher.file, 'latin1')], first, count);
  const difference =
    differing === -1
      ? 'Its lines are nested differently: check their indentation.'
      : firstDifference(
          lines[start + differing],
          wanted[differing] ?? '',
          start + differing + 1,
          names.old,
        );
  const closest = `The closest text, to copy from:\n${numberLines(page.lines, first)}`;
  // The difference quotes part of a line, and the masker would not recognise part of a secret.
  return (isSecret ? [opening, closest] : [opening, difference, closest]).join(' ');
}

function hints(matcher: Matcher, { old, next, names }: Miss): string[] {
  const found: string[] = [];
  if (splitLines(old).every((line) => /^\s*\d+\|/.test(line))) {
    found.push('Leave out the line numbers and their "|": they are not in the file.');
  }
  if (fromByteString(old).includes('\ufffd')) {
    found.push('U+FFFD stands for bytes that are not UTF-8: quote only the text around them.');
  }
  if (old.length >= MIN_DISTINCTIVE_LENGTH && matcher.hasUnspaced(old)) {
    found.push('Its spaces or line breaks differ. Copy whole lines as the file has them.');
  }
  const [present, another] =
    normaliseLine(next).length < MIN_DISTINCTIVE_LENGTH ? [] : matcher.find(next);
  if (present && !another && !old.includes(next)) {
    found.push(
      `${names.next} is at line ${lineAt(matcher.file, present.start)}: is this edit made already?`,
    );
  }
  return found;
}

/** The index of the line at which `wanted` overlaps the file with the most equal text. */
function alignByEqualLines(lines: string[], wanted: string[]): number | undefined {
  const positions = new Map(wanted.map((line, index) => [line, index]));
  const votes = new Map<number, number>();
  let best: { start?: number; votes: number } = { votes: 3 }; // A lone matching brace is too little.
  for (const [index, line] of lines.entries()) {
    const position = positions.get(line);
    if (position === undefined) continue;
    const start = Math.max(0, index - position);
    const total = (votes.get(start) ?? 0) + line.length;
    votes.set(start, total);
    if (total > best.votes) best = { start, votes: total };
  }
  return best.start;
}

async function alignBySimilarLine(lines: string[], wanted: string[]): Promise<number | undefined> {
  const { distance } = await import('fastest-levenshtein');
  const position = wanted.findIndex((line) => line !== '');
  const target = wanted[position]?.slice(0, MAX_COMPARED_LENGTH);
  if (target === undefined) return undefined;
  let best: { start?: number; similarity: number } = { similarity: MIN_SIMILARITY };
  for (const [index, whole] of lines.slice(0, MAX_COMPARED_LINES).entries()) {
    const line = whole.slice(0, MAX_COMPARED_LENGTH);
    const similarity = 1 - distance(line, target) / Math.max(line.length, target.length);
    if (similarity > best.similarity) best = { start: Math.max(0, index - position), similarity };
  }
  return best.start;
}

function firstDifference(
  real: string | undefined,
  quoted: string,
  line: number,
  name: string,
): string {
  if (real === undefined) return 'The file ends before it does.';
  const charactersOf = (bytes: string): string[] => [...fromByteString(bytes.slice(0, 10_000))];
  const [ours, theirs] = [charactersOf(real), charactersOf(quoted)];
  const at = [...ours, ''].findIndex((character, index) => character !== theirs[index]);
  const from = (characters: string[]): string => {
    const point = characters[at]?.codePointAt(0);
    if (point === undefined) return 'nothing more';
    // Show the code point, because the character may be invisible or a look-alike.
    if (point < 0x20 || point > 0x7e)
      return `U+${point.toString(16).toUpperCase().padStart(4, '0')}`;
    return `"${point === 0x20 ? ' ' : ''}${preview(characters.slice(at).join(''), 30)}"`;
  };
  return `Line ${line} has ${from(ours)} where ${name} has ${from(theirs)}.`;
}
