import { indentOf, splitLines, toByteString, trimLine } from '../byte-string.js';
import { LOOK_ALIKES } from '../look-alikes.js';
import { fitIndentation, type Reindent } from './indentation.js';

/** The range of the file's bytes that corresponds to the old text, line for line. */
export interface Match {
  start: number;
  end: number;
  /** The kind of difference that was ignored to find the match, besides line endings. */
  overlooked?: 'look-alikes' | 'whitespace';
  reindent?: Reindent;
}

const PLAIN_FORMS = new Map([
  ['\r\n', '\n'],
  ...Object.entries(LOOK_ALIKES).flatMap(([plain, others]) =>
    [...others].map((other): [string, string] => [toByteString(other), plain]),
  ),
]);

const ENDINGS = /\r\n/g;
const ENDINGS_AND_LOOK_ALIKES = new RegExp([...PLAIN_FORMS.keys()].join('|'), 'g');

/**
 * Finds `old` in `file`, both byte strings, with the strictest rule that matches at all. No rule
 * ignores a difference in content. Matches are in file order, and may overlap. A match that
 * is not wanted does not count.
 */
export function* findMatches(
  file: string,
  old: string,
  isWanted = (_match: Match) => true,
): Generator<Match> {
  const rules = [
    () => matchText(file, old, ENDINGS),
    () => matchText(file, old, ENDINGS_AND_LOOK_ALIKES, 'look-alikes'),
    () => matchWholeLines(file, old),
  ];
  for (const rule of rules) {
    let hasMatched = false;
    for (const match of rule()) {
      if (!isWanted(match)) continue;
      hasMatched = true;
      yield match;
    }
    if (hasMatched) return;
  }
}

/** The line without surrounding whitespace, and with look-alike characters replaced by ASCII. */
export function normaliseLine(line: string): string {
  return trimLine(simplify(line, ENDINGS_AND_LOOK_ALIKES));
}

function* matchText(
  file: string,
  old: string,
  pattern: RegExp,
  overlooked?: Match['overlooked'],
): Generator<Match> {
  const wanted = simplify(old, pattern);
  const [startOf, endOf] = [offsetMapper(file, pattern), offsetMapper(file, pattern)];
  for (const at of occurrences(simplify(file, pattern), wanted)) {
    yield { start: startOf(at), end: endOf(at + wanted.length), overlooked };
  }
}

function* matchWholeLines(file: string, old: string): Generator<Match> {
  const [lines, oldLines] = [splitLines(file), splitLines(old)];
  const [normalisedLines, wanted] = [lines.map(normaliseLine), oldLines.map(normaliseLine)];
  if (wanted.every((normalised) => normalised === '')) return;
  const hasTabs = /(^|\n)\t/.test(file);
  let offset = 0;
  for (const [index, line] of lines.entries()) {
    const start = offset;
    offset += line.length;
    if (!wanted.every((normalised, position) => normalised === normalisedLines[index + position]))
      continue;
    const found = lines.slice(index, index + wanted.length);
    const fit = fitIndentation(oldLines, found, hasTabs);
    if (!fit) continue;
    const span = old.endsWith('\n') ? found.join('') : found.join('').replace(/\r?\n$/, '');
    yield {
      start: start + (fit.startsAfterIndent ? indentOf(line).length : 0),
      end: start + span.length,
      overlooked: 'whitespace',
      reindent: fit.reindent,
    };
  }
}

function simplify(text: string, pattern: RegExp): string {
  return text.replace(pattern, (bytes) => PLAIN_FORMS.get(bytes) ?? bytes);
}

/** Maps offsets in the simplified text to offsets in `text`. Pass them in ascending order. */
function offsetMapper(text: string, pattern: RegExp): (offset: number) => number {
  const replaced = text.matchAll(pattern);
  let next = replaced.next();
  let lost = 0;
  return (offset) => {
    for (; !next.done && next.value.index - lost < offset; next = replaced.next()) {
      lost += next.value[0].length - 1;
    }
    return offset + lost;
  };
}

function* occurrences(text: string, wanted: string): Generator<number> {
  for (let at = text.indexOf(wanted); at !== -1; at = text.indexOf(wanted, at + 1)) yield at;
}
