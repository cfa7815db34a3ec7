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

const SPACES = /[ \t\r\n]+/g;
const ENDINGS = /\r\n/g;
const ENDINGS_AND_LOOK_ALIKES = new RegExp([...PLAIN_FORMS.keys()].join('|'), 'g');

/** Searches one file, given as a byte string. What it derives from the file is kept for the next search. */
export class Matcher {
  #lines?: string[];
  #normalisedLines?: string[];
  #unspaced?: string;
  readonly #simplified = new Map<RegExp, string>();

  constructor(readonly file: string) {}

  get lines(): string[] {
    this.#lines ??= splitLines(this.file);
    return this.#lines;
  }

  get normalisedLines(): string[] {
    this.#normalisedLines ??= this.lines.map(normaliseLine);
    return this.#normalisedLines;
  }

  /** Whether `old` is in the file if all spaces and line breaks are ignored. */
  hasUnspaced(old: string): boolean {
    this.#unspaced ??= this.file.replace(SPACES, '');
    return this.#unspaced.includes(old.replace(SPACES, ''));
  }

  /**
   * Finds the byte string `old` with the strictest rule that matches at all. No rule ignores a
   * difference in content. Matches are in file order, and may overlap. A match that is not wanted
   * does not count.
   */
  *find(old: string, isWanted = (_match: Match) => true): Generator<Match> {
    const rules = [
      () => this.#matchText(old, ENDINGS),
      () => this.#matchText(old, ENDINGS_AND_LOOK_ALIKES, 'look-alikes'),
      () => this.#matchWholeLines(old),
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

  *#matchText(old: string, pattern: RegExp, overlooked?: Match['overlooked']): Generator<Match> {
    const { file } = this;
    const text = this.#simplified.get(pattern) ?? simplify(file, pattern);
    this.#simplified.set(pattern, text);
    const wanted = simplify(old, pattern);
    if (!text.includes(wanted)) return;
    const [startOf, endOf] = [offsetMapper(file, pattern), offsetMapper(file, pattern)];
    for (const at of occurrences(text, wanted)) {
      yield { start: startOf(at), end: endOf(at + wanted.length), overlooked };
    }
  }

  *#matchWholeLines(old: string): Generator<Match> {
    const { lines, normalisedLines } = this;
    const oldLines = splitLines(old);
    const wanted = oldLines.map(normaliseLine);
    if (wanted.every((normalised) => normalised === '')) return;
    if (!normalisedLines.includes(wanted.find(Boolean) ?? '')) return;
    const hasTabs = /(^|\n)\t/.test(this.file);
    let offset = 0;
    for (const [index, line] of lines.entries()) {
      const start = offset;
      offset += line.length;
      if (!wanted.every((normalised, at) => normalised === normalisedLines[index + at])) continue;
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
}

/** The line without surrounding whitespace, and with look-alike characters replaced by ASCII. */
export function normaliseLine(line: string): string {
  return trimLine(simplify(line, ENDINGS_AND_LOOK_ALIKES));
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
