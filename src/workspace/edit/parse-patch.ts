// Parses OpenAI's patch format:
//
//   *** Begin Patch
//   *** Update File: src/app.py
//   *** Move to: src/main.py
//   @@ def greet():
//   -    print("Hi")
//   +    print("Hello")
//   *** Add File: notes.txt
//   +A line
//   *** Delete File: old.txt
//   *** End Patch
//
// It also takes the sloppy forms that models send, where they have only one meaning.
import { preview } from '../../core/clip.js';

export interface HunkLine {
  sign: ' ' | '-' | '+';
  text: string;
}

export interface Hunk {
  /** The text of its `@@` lines, outermost first. Each quotes a line above the hunk. */
  headers: string[];
  lines: HunkLine[];
  /** The first old line's number, if the header is a unified diff's `@@ -3,2 +3,4 @@`. */
  lineNumber?: number;
  /** It is followed by `*** End of File`. */
  isAtEnd?: boolean;
  /** Whether the new file ends in a newline, if a `\ No newline at end of file` line says so. */
  endsInNewline?: boolean;
}

export type FilePatch =
  | { action: 'add'; path: string; content: string }
  | { action: 'delete'; path: string }
  | { action: 'update'; path: string; moveTo?: string; hunks: Hunk[] };

interface Line {
  text: string;
  number: number;
}

interface Section {
  action: string;
  path: string;
  header: Line;
  body: Line[];
}

const BEGIN = /^\*\*\* ?Begin Patch( \*\*\*)?$/i;
const END = /^\*\*\* ?End( of)? Patch( \*\*\*)?$/i;
const FILE = /^\*\*\* ?(Add|Update|Delete) File:(.*)$/is;
const MOVE = /^\*\*\* ?Move to:(.*)$/is;
const END_OF_FILE = /^\*\*\* ?End of File$/i;
const NO_NEWLINE = '\\ No newline at end of file';
const LINE_NUMBERS = /^-(\d+)(?:,\d+)? \+\d+(?:,\d+)? @@/;
/** A blank line, a code fence, or the start of a shell's here-document. */
const OPENING = /^(```\w*|%%bash|(apply_?patch ?)?(<<-? ?['"]?\w+['"]?)?)$/;
const CLOSING = /^(```|[A-Z_]*)$/;

const FILE_HEADERS = '"*** Update File: PATH", "*** Add File: PATH" or "*** Delete File: PATH"';

/** Throws an error that names the patch's line, and says what belongs there. */
export function parsePatch(patch: string): FilePatch[] {
  const sections = sectionsOf(unwrap(patch));
  if (sections.length === 0) throw new Error(`The patch names no file. Use ${FILE_HEADERS}.`);
  return sections.map((section): FilePatch => {
    const { action, path, header, body } = section;
    if (path === '' || path.endsWith('/')) throw mistake(header, "It needs a file's path.");
    if (action === 'add') return { action, path, content: contentOf(body) };
    if (action === 'update') return updateOf(section);
    const extra = body.find(({ text }) => text.trim() !== '');
    if (extra) throw mistake(extra, 'No lines may follow "*** Delete File".');
    return { action: 'delete', path };
  });
}

/** The lines before the last `*** End Patch`, without any wrapper. */
function unwrap(patch: string): Line[] {
  const ending = /^[^\n]*\r\n/.test(patch) ? /\r?\n/ : '\n';
  const lines = patch.split(ending).map((text, index) => ({ text, number: index + 1 }));
  const first = lines.findIndex(({ text }) => !OPENING.test(text.trim()));
  const last = lines.findLastIndex(({ text }) => !CLOSING.test(text.trim()));
  // At the end of a new file, models sometimes give this line a "+" too.
  if (END.test(lines[last]?.text.trim().replace(/^\+/, '') ?? '')) return lines.slice(first, last);
  throw new Error(
    'A patch starts with the line "*** Begin Patch", and its last line must be "*** End Patch". ' +
      `Each file in it starts with ${FILE_HEADERS}.`,
  );
}

function sectionsOf(lines: readonly Line[]): Section[] {
  const sections: Section[] = [];
  let open: Section | undefined;
  for (const line of lines) {
    // In an update, a marker after a space is a context line.
    const marker = open?.action === 'update' ? line.text.trimEnd() : line.text.trim();
    const [, action, path = ''] = FILE.exec(marker) ?? [];
    if (action) {
      open = { action: action.toLowerCase(), path: path.trim(), header: line, body: [] };
      sections.push(open);
    } else if (BEGIN.test(marker) || END.test(marker)) open = undefined;
    else if (open) open.body.push(line);
    else if (marker !== '') throw mistake(line, `Expected ${FILE_HEADERS}.`);
  }
  return sections;
}

function contentOf(body: readonly Line[]): string {
  const lines = withoutLastBlanks(body.filter(({ text }) => !END_OF_FILE.test(text.trimEnd())));
  const endsInNewline = lines.at(-1)?.text !== NO_NEWLINE;
  const content = (endsInNewline ? lines : lines.slice(0, -1)).map((line) => {
    if (line.text === '' || line.text.startsWith('+')) return `${line.text.slice(1)}\n`;
    throw mistake(line, 'Every line of a new file must start with "+".');
  });
  return content.join('').slice(0, endsInNewline ? undefined : -1);
}

function updateOf({ path, header, body }: Section): FilePatch {
  const [, target] = MOVE.exec(body[0]?.text.trim() ?? '') ?? [];
  const moveTo = target?.trim();
  if (body[0] && (moveTo === '' || moveTo?.endsWith('/'))) {
    throw mistake(body[0], "It needs a file's path.");
  }
  const hunks = hunksOf(body.slice(moveTo ? 1 : 0));
  if (moveTo && moveTo !== path) return { action: 'update', path, moveTo, hunks };
  if (hunks.some(changesLines)) return { action: 'update', path, hunks };
  throw mistake(header, 'No line after it starts with "+" or "-", so it would change nothing.');
}

export function changesLines({ lines }: Hunk): boolean {
  return lines.some(({ sign }) => sign !== ' ');
}

function hunksOf(body: readonly Line[]): Hunk[] {
  const groups: { headers: string[]; lines: Line[] }[] = [];
  for (const line of body) {
    const isHeader = line.text.startsWith('@@');
    let group = groups.at(-1);
    if (!group || (isHeader && group.lines.some(({ text }) => text !== ''))) {
      group = { headers: [], lines: [] };
      groups.push(group);
    }
    if (isHeader) {
      group.headers.push(line.text.slice(2).trim());
      group.lines = [];
    } else group.lines.push(line);
  }
  return groups
    .map(({ headers, lines }) => hunkOf(headers, withoutLastBlanks(lines)))
    .filter(({ lines }) => lines.length > 0);
}

function hunkOf(headers: readonly string[], lines: readonly Line[]): Hunk {
  const hunk: Hunk = { headers: [], lines: [] };
  for (const header of headers) {
    const [numbers = '', first] = LINE_NUMBERS.exec(header) ?? [];
    if (first) hunk.lineNumber = Number(first);
    const text = header.slice(numbers.length).replace(/@@$/, '').trim();
    if (text !== '' && text !== '...') hunk.headers.push(text);
  }
  for (const line of lines) {
    const text = line.text.replace(/\r$/, '');
    const [sign] = text;
    if (END_OF_FILE.test(text.trimEnd())) hunk.isAtEnd = true;
    else if (hunk.isAtEnd) throw mistake(line, 'No lines may follow "*** End of File".');
    else if (text === NO_NEWLINE) hunk.endsInNewline = hunk.lines.at(-1)?.sign === '-';
    else if (sign === ' ' || sign === '-' || sign === '+') {
      hunk.lines.push({ sign, text: text.slice(1) });
    } else if (text.startsWith('*** ')) {
      throw mistake(line, `Expected a line of a hunk, or ${FILE_HEADERS}.`);
    }
    // A context line without its space. Like any other, it has to match the file.
    else hunk.lines.push({ sign: ' ', text });
  }
  return hunk;
}

/** Models leave empty lines between hunks and between files. */
function withoutLastBlanks(lines: readonly Line[]): Line[] {
  return lines.slice(0, lines.findLastIndex(({ text }) => text !== '') + 1);
}

function mistake({ text, number }: Line, advice: string): Error {
  return new Error(`Line ${number} of the patch is "${preview(text, 80)}". ${advice}`);
}
