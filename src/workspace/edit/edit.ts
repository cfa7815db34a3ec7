import { lineAt, toByteString } from '../byte-string.js';
import { explainNoMatch } from './explain-no-match.js';
import { type Match, Matcher } from './match.js';
import { replacementFor, type Splice, spliced, splitBom } from './splice.js';
import {
  refuseLineNumbers,
  refuseMixedEncodings,
  refuseOmission,
  refuseOversize,
} from './validate.js';

const MAX_LISTED_MATCHES = 10;

/** Several edits to the same bytes share one. */
const matchers = new WeakMap<Buffer, Matcher>();

export interface Edit {
  oldText: string;
  newText: string;
  replaceAll: boolean;
}

export interface EditOptions {
  /** An error may then quote only whole lines, since the masker cannot recognise part of a secret. */
  isSecret?: boolean;
  /** Lines that start like this cannot be changed, so a match in one counts only if it is alone. */
  outputPrefix?: string;
  /** An edit whose old text lacks this is refused. */
  requiredText?: string;
  signal?: AbortSignal;
}

export interface Edited {
  bytes: Buffer;
  /** How many places changed. */
  count: number;
  /** Where the first change starts. */
  line: number;
  /** What the model should know about how its text was matched. */
  notes: string[];
  /** What was replaced, step by step. A step's offsets are those after the step before. */
  steps: Splice[][];
}

/** Where one edit applies. */
export interface Located extends Omit<Edited, 'bytes' | 'count' | 'steps'> {
  splices: Splice[];
}

const OVERLOOKED = {
  'look-alikes':
    'The file had look-alike quotes, dashes or spaces there; the new text is as you gave it.',
  whitespace: 'Indentation or trailing spaces differed there; the new text is indented to fit.',
};

/** Returns the file's bytes after the edit. Errors tell the model how to correct the edit. */
export async function applyEdit(
  before: Buffer,
  edit: Edit,
  options?: EditOptions,
): Promise<Edited> {
  const { splices, ...about } = await locateEdit(before, edit, options);
  return { ...about, bytes: spliced(before, splices), count: splices.length, steps: [splices] };
}

export async function locateEdit(
  before: Buffer,
  edit: Edit,
  { isSecret, outputPrefix, requiredText = '' }: EditOptions = {},
): Promise<Located> {
  const matcher = matchers.get(before) ?? new Matcher(splitBom(before).file);
  matchers.set(before, matcher);
  const { file } = matcher;
  const [old, next] = [normalise(edit.oldText), normalise(edit.newText)];
  if (old === '') {
    throw new Error(
      'old_text is empty. Quote the text to replace, or a line next to the addition.',
    );
  }
  if (old === next) throw new Error('old_text and new_text are the same, line endings aside.');
  if (!old.includes(requiredText)) throw new Error(`old_text must hold ${requiredText}.`);
  const isEditable = ({ start }: Match): boolean =>
    !outputPrefix || !file.startsWith(outputPrefix, file.lastIndexOf('\n', start) + 1);
  let matches = chooseMatches(file, matcher.find(old, isEditable), edit.replaceAll);
  if (matches.length === 0 && outputPrefix && !edit.replaceAll) {
    matches = chooseMatches(file, matcher.find(old), false);
  }
  const [first] = matches;
  if (!first) {
    const names = { old: 'old_text', next: 'new_text' };
    throw new Error(await explainNoMatch(matcher, { old, next, names, isSecret }));
  }
  refuseLineNumbers(before, edit.newText);
  refuseOmission(edit.oldText, edit.newText);
  refuseMixedEncodings(before, edit.newText);
  refuseOversize(before.length + matches.length * (next.length - old.length));
  return {
    splices: matches.map((it) => ({ ...it, text: replacementFor(file, it, old, next) })),
    line: lineAt(file, first.start),
    notes: notesOn(first),
  };
}

export function notesOn({ overlooked }: Match): string[] {
  return overlooked ? [OVERLOOKED[overlooked]] : [];
}

/**
 * Returns the bytes for a whole new content, keeping the file's byte order mark and line endings.
 */
export function applyRewrite(before: Buffer, content: string): Buffer {
  refuseOversize(Buffer.byteLength(content));
  refuseLineNumbers(before, content);
  if (before.length === 0) return Buffer.from(content);
  refuseOmission(before.toString(), content);
  refuseMixedEncodings(before, content);
  const { bom, file } = splitBom(before);
  const next = toByteString(content.replace(/^\ufeff+/, ''));
  // The model is never shown carriage returns, so any that it writes are deliberate.
  if (next.includes('\r\n') || !file.includes('\r\n')) return Buffer.from(bom + next, 'latin1');
  const whole = { start: 0, end: file.length };
  const rewritten = replacementFor(file, whole, file.replaceAll('\r\n', '\n'), next);
  return Buffer.from(bom + rewritten, 'latin1');
}

function chooseMatches(file: string, found: Iterable<Match>, replaceAll: boolean): Match[] {
  const matches: Match[] = [];
  for (const match of found) {
    if (!replaceAll || match.start >= (matches.at(-1)?.end ?? 0)) matches.push(match);
    if (!replaceAll && matches.length > MAX_LISTED_MATCHES) break;
  }
  if (replaceAll || matches.length < 2) return matches;
  throw new Error(
    `old_text occurs more than once: at lines ${listLines(file, matches)}. ` +
      'Add neighbouring lines to single out one, or set replace_all.',
  );
}

/** The line numbers of the first few matches. */
export function listLines(file: string, matches: readonly Match[]): string {
  const lines = matches.slice(0, MAX_LISTED_MATCHES).map(({ start }) => lineAt(file, start));
  return lines.join(', ') + (matches.length > lines.length ? ' and more' : '');
}

function normalise(text: string): string {
  return toByteString(text.replace(/^\ufeff/, '').replaceAll('\r\n', '\n'));
}
