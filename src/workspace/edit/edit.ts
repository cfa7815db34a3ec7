import { lineAt, toByteString } from '../byte-string.js';
import { explainNoMatch } from './explain-no-match.js';
import { findMatches, type Match } from './match.js';
import { replacementFor } from './splice.js';
import {
  refuseLineNumbers,
  refuseMixedEncodings,
  refuseOmission,
  refuseOversize,
} from './validate.js';

const BOM = toByteString('\ufeff');
const MAX_LISTED_MATCHES = 10;

export interface Edit {
  oldText: string;
  newText: string;
  replaceAll: boolean;
}

export interface Edited {
  bytes: Buffer;
  count: number;
  /** Where the first replacement starts. */
  line: number;
  overlooked: Match['overlooked'];
}

/** Returns the file's bytes after the edit. Errors tell the model how to correct the edit. */
export async function applyEdit(before: Buffer, edit: Edit): Promise<Edited> {
  const { bom, file } = splitBom(before);
  const [old, next] = [normalise(edit.oldText), normalise(edit.newText)];
  if (old === '') {
    throw new Error(
      'old_text is empty. Quote the text to replace, or a line next to the addition.',
    );
  }
  if (old === next) throw new Error('old_text and new_text are the same, line endings aside.');
  const matches = chooseMatches(file, old, edit.replaceAll);
  const [first] = matches;
  if (!first) throw new Error(await explainNoMatch(file, old, next));
  refuseLineNumbers(before, edit.newText);
  refuseOmission(edit.oldText, edit.newText);
  refuseMixedEncodings(before, edit.newText);
  refuseOversize(before.length + matches.length * (next.length - old.length));

  const pieces = matches.map(
    (match, index) =>
      file.slice(matches[index - 1]?.end ?? 0, match.start) +
      replacementFor(file, match, old, next),
  );
  return {
    bytes: Buffer.from(bom + pieces.join('') + file.slice(matches.at(-1)?.end), 'latin1'),
    count: matches.length,
    line: lineAt(file, first.start),
    overlooked: first.overlooked,
  };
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

function chooseMatches(file: string, old: string, replaceAll: boolean): Match[] {
  const matches: Match[] = [];
  for (const match of findMatches(file, old)) {
    if (!replaceAll || match.start >= (matches.at(-1)?.end ?? 0)) matches.push(match);
    if (!replaceAll && matches.length > MAX_LISTED_MATCHES) break;
  }
  if (replaceAll || matches.length < 2) return matches;
  const lines = matches.slice(0, MAX_LISTED_MATCHES).map(({ start }) => lineAt(file, start));
  const others = matches.length > lines.length ? ' and more' : '';
  throw new Error(
    `old_text occurs more than once: at lines ${lines.join(', ')}${others}. ` +
      'Add neighbouring lines to single out one, or set replace_all.',
  );
}

function splitBom(bytes: Buffer): { bom: string; file: string } {
  const text = bytes.toString('latin1');
  const bom = text.startsWith(BOM) ? BOM : '';
  return { bom, file: text.slice(bom.length) };
}

function normalise(text: string): string {
  return toByteString(text.replace(/^\ufeff/, '').replaceAll('\r\n', '\n'));
}
