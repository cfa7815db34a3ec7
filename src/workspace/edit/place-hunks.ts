// Finds the one place in a file where each hunk of a patch belongs. A patch has no line numbers, so
// a hunk is placed by its lines, then by its `@@` headers, then by the order of the hunks.
import { preview } from '../../core/clip.js';
import { messageOf } from '../../core/errors.js';
import { indentOf, splitLines, toByteString } from '../byte-string.js';
import { TimeSlicer } from '../files/time-slicer.js';
import { type EditOptions, listLines, notesOn } from './edit.js';
import { explainNoMatch } from './explain-no-match.js';
import { Failures } from './failures.js';
import { type Match, Matcher, normaliseLine } from './match.js';
import { changesLines, type Hunk, type HunkLine } from './parse-patch.js';

/** A hunk that matches more often than this has too little context to be worth placing. */
const MAX_MATCHES = 10_000;
const ADD_CONTEXT = 'Add context lines, or an "@@" line that quotes the enclosing function.';
/**
 * Lines that belong to a block although they are not indented: the rest of a long signature, a `{`
 * on its own line, a preprocessor directive, and a label such as `public:` or `rescue`.
 */
const CONTINUES_BLOCK = /^($|[)\]>{#]|(where|rescue|ensure)\b|(public|protected|private):)/;

export interface Placement extends Match {
  hunk: Hunk;
  /** The index of the first line that it matches. */
  index: number;
  /** The index of the line after the last. */
  endIndex: number;
  /** What the model should know about how the place was chosen. */
  notes: string[];
}

interface Candidates {
  name: string;
  /** In file order. */
  places: Placement[];
}

/** A line that a header quotes, and the end of the block that is indented below it. */
interface Scope {
  index: number;
  endIndex: number;
}

export class HunkPlacer {
  readonly lines: string[];
  /** The offset of each line, and that of the file's end. */
  readonly #offsets = [0];
  readonly #matcher: Matcher;

  /** `file` is a byte string that is empty or ends in a newline. */
  constructor(
    private readonly file: string,
    private readonly options: EditOptions,
  ) {
    this.#matcher = new Matcher(file);
    this.lines = this.#matcher.lines;
    for (const { length } of this.lines) this.#offsets.push((this.#offsets.at(-1) ?? 0) + length);
  }

  /** The places of the hunks that change something. Throws one error for all that have none. */
  async place(hunks: readonly Hunk[]): Promise<Placement[]> {
    const [failures, slicer] = [new Failures(), new TimeSlicer(this.options.signal)];
    const all: Candidates[] = [];
    let anchors: Placement[] = [];
    for (const [index, hunk] of hunks.entries()) {
      const name = `Hunk ${index + 1}`;
      try {
        const places = await this.#candidates(hunk, anchors, index === hunks.length - 1);
        // Models write a hunk of context alone to lead to the next hunk, like a header.
        anchors = changesLines(hunk) ? [] : places;
        if (changesLines(hunk)) all.push({ name, places });
      } catch (error) {
        anchors = [];
        failures.add(`${name}: ${messageOf(error)}`);
      }
      if (failures.isFull) throw failures.toError();
      if (slicer.isDue) await slicer.pause();
    }
    const chosen = (inOrder(all) ?? all).flatMap(({ name, places }) => {
      if (places.length > 1) {
        failures.add(`${name} fits at lines ${listLines(this.file, places)}. ${ADD_CONTEXT}`);
      }
      return places.slice(0, 1).map((it) => ({ ...it, notes: named(name, it) }));
    });
    if (failures.count > 0) throw failures.toError();
    return chosen;
  }

  async #candidates(hunk: Hunk, anchors: Placement[], isLast: boolean): Promise<Placement[]> {
    const { scopes, notes } = this.#scopes(hunk.headers, anchors);
    if (hunk.lines.every(({ sign }) => sign === '+')) {
      if (notes.length > 0) throw new Error(`${notes.join(' ')} Add context lines.`);
      return this.#insertions(hunk, scopes, isLast);
    }
    const matches = await this.#matches(hunk);
    const places = scopes ? below(scopes, matches) : matches;
    if (places.length === 0) {
      throw new Error(
        `Its lines are at line ${listLines(this.file, matches)}, which is not below the line ` +
          'that its "@@" header or the hunk before it quotes.',
      );
    }
    const numbered = places.filter(({ index }) => index + 1 === hunk.lineNumber);
    return (numbered.length > 0 ? numbered : places).map((it) => ({
      ...it,
      notes: [...notes, ...it.notes],
    }));
  }

  /** The places for a hunk that only adds lines, and quotes none. */
  #insertions(hunk: Hunk, scopes: Scope[] | undefined, isLast: boolean): Placement[] {
    const at = (index: number, ...notes: string[]): Placement => {
      const start = this.#offsets[index] ?? 0;
      return { hunk, start, end: start, index, endIndex: index, notes };
    };
    if (hunk.isAtEnd || this.lines.length === 0) return [at(this.lines.length)];
    const note = 'It has no context lines, so it was added';
    if (hunk.lineNumber === undefined) {
      if (scopes)
        return scopes.map(({ index }) => at(index + 1, `${note} after line ${index + 1}.`));
      if (isLast) return [at(this.lines.length, `${note} at the end of the file.`)];
    }
    throw new Error('It has no context lines, so its place is unknown. Quote a line next to it.');
  }

  async #matches(hunk: Hunk): Promise<Placement[]> {
    let loose: Placement[] = [];
    for (const lines of readingsOf(hunk.lines)) {
      const found = this.#find({ ...hunk, lines });
      if (found[0] && found[0].overlooked !== 'whitespace') return found;
      if (loose.length === 0) loose = found;
    }
    if (loose.length > 0) return loose;
    if (hunk.isAtEnd && this.#find({ ...hunk, isAtEnd: false }).length > 0) {
      throw new Error('Its lines are not the last in the file. Leave out "*** End of File".');
    }
    const [old, next] = [textWithout('+', hunk.lines), textWithout('-', hunk.lines)];
    const names = { old: 'its old text', next: 'its new text' };
    throw new Error(await explainNoMatch(this.#matcher, { old, next, names, ...this.options }));
  }

  #find(hunk: Hunk): Placement[] {
    const old = textWithout('+', hunk.lines);
    const length = splitLines(old).length;
    const isWanted = ({ start, end, overlooked }: Match): boolean => {
      // Only a context line may have lost its indentation, since that line is kept as it is.
      const mayStartInLine = overlooked === 'whitespace' && hunk.lines[0]?.sign === ' ';
      return (
        (mayStartInLine || start === 0 || this.file[start - 1] === '\n') &&
        (!hunk.isAtEnd || end === this.file.length)
      );
    };
    const places: Placement[] = [];
    let endIndex = 0;
    for (const match of this.#matcher.find(old, isWanted)) {
      endIndex = this.#offsets.indexOf(match.end, endIndex);
      places.push({ ...match, hunk, index: endIndex - length, endIndex, notes: [] });
      if (places.length > MAX_MATCHES) {
        throw new Error(`Its lines occur thousands of times. ${ADD_CONTEXT}`);
      }
    }
    return places;
  }

  /** Where the headers lead. `scopes` is undefined if nothing narrows the hunk's place. */
  #scopes(headers: string[], anchors: Placement[]): { scopes?: Scope[]; notes: string[] } {
    let scopes = anchors.length > 0 ? anchors.map((it) => this.#scope(it.endIndex - 1)) : undefined;
    const notes: string[] = [];
    for (const header of headers) {
      const found = this.#linesLike(header).map((index) => this.#scope(index));
      const inner = scopes ? below(scopes, found) : found;
      if (inner.length > 0) scopes = inner;
      else notes.push(`The line "${preview(header, 80)}" of its "@@" header was not found.`);
    }
    return { scopes, notes };
  }

  /** The lines that equal a header, or else those that contain it as whole words. */
  #linesLike(header: string): number[] {
    const wanted = normaliseLine(toByteString(header));
    const contains = (line: string): boolean => {
      const at = line.indexOf(wanted);
      const end = at + wanted.length;
      return at >= 0 && !/^\w\w/.test(line.slice(end - 1)) && !/\w/.test(line[at - 1] ?? '');
    };
    const where = (test: (line: string) => boolean): number[] =>
      this.#matcher.normalisedLines.flatMap((line, index) => (test(line) ? index : []));
    const equal = where((line) => line === wanted);
    const found = equal.length > 0 ? equal : where(contains);
    if (found.length <= MAX_MATCHES) return found;
    throw new Error('Its "@@" line occurs thousands of times. Quote a rarer line.');
  }

  #scope(index: number): Scope {
    const depth = (at: number): number => indentOf(this.lines[at] ?? '').length;
    const isInside = (at: number): boolean =>
      depth(at) > depth(index) || CONTINUES_BLOCK.test(this.#matcher.normalisedLines[at] ?? '');
    let endIndex = index + 1;
    while (endIndex < this.lines.length && isInside(endIndex)) endIndex++;
    return { index, endIndex };
  }
}

/**
 * The places inside one of the scopes. If there are none, the header is only some line above the
 * hunk, and the format then means the first place below it.
 */
function below<T extends Scope & { notes?: string[] }>(scopes: Scope[], places: T[]): T[] {
  // A hunk may repeat its header's line as context.
  const reaches = (place: T, { index }: Scope): boolean => place.endIndex > index;
  const inside = places.filter((it) =>
    scopes.some((scope) => reaches(it, scope) && it.index < scope.endIndex),
  );
  if (inside.length > 0) return inside;
  const firsts = new Set(scopes.map((scope) => places.find((it) => reaches(it, scope))));
  return places.flatMap((it, at) => {
    if (!firsts.has(it)) return [];
    const next = places[at + 1];
    const note =
      `It was applied at line ${it.index + 1}, the first match below its header, which is outside ` +
      "that header's block.";
    return { ...it, notes: [next ? `${note} Line ${next.index + 1} matches too.` : note] };
  });
}

/** Keeps the places that let all hunks follow each other. Undefined if there is no such way. */
function inOrder(all: readonly Candidates[]): Candidates[] | undefined {
  let from = 0;
  const lateEnough = all.map(({ name, places }) => {
    const kept = places.filter(({ index }) => index >= from);
    from = kept[0]?.endIndex ?? Infinity;
    return { name, places: kept };
  });
  if (from === Infinity) return undefined;
  let to = Infinity;
  for (const each of lateEnough.toReversed()) {
    each.places = each.places.filter(({ endIndex }) => endIndex <= to);
    to = each.places.at(-1)?.index ?? 0;
  }
  return lateEnough;
}

/**
 * The hunk as written, then as if its indented context lines lacked the leading space, and then
 * without the blank context lines at its end, which models add for a file's last newline.
 */
function readingsOf(lines: HunkLine[]): HunkLine[][] {
  const isBlank = ({ sign, text }: HunkLine): boolean => sign === ' ' && text === '';
  const respaced = lines.map((it) =>
    it.sign === ' ' && it.text.startsWith(' ') ? { ...it, text: ` ${it.text}` } : it,
  );
  const trimmed = lines.slice(0, lines.findLastIndex((it) => !isBlank(it)) + 1);
  return trimmed.length < lines.length && trimmed.some(({ sign }) => sign !== '+')
    ? [lines, respaced, trimmed]
    : [lines, respaced];
}

/** The hunk's old or new text, as a byte string. */
function textWithout(sign: HunkLine['sign'], lines: readonly HunkLine[]): string {
  const kept = lines.filter((it) => it.sign !== sign).map(({ text }) => `${text}\n`);
  return toByteString(kept.join('').replace(/^\ufeff/, ''));
}

function named(name: string, place: Placement): string[] {
  return [...place.notes, ...notesOn(place)].map((note) => `${name}: ${note}`);
}
