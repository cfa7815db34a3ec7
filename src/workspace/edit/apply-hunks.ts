import { fromByteString, lineAt, toByteString } from '../byte-string.js';
import type { Edited, EditOptions } from './edit.js';
import type { Hunk } from './parse-patch.js';
import { HunkPlacer, type Placement } from './place-hunks.js';
import { endingNear, endingOf, type Splice, spliced, splitBom } from './splice.js';
import { refuseLineNumbers, refuseMixedEncodings, refuseOmission } from './validate.js';

/** Returns the file's bytes after a patch's hunks. Context lines keep the file's own bytes. */
export async function applyHunks(
  before: Buffer,
  hunks: readonly Hunk[],
  options: EditOptions = {},
): Promise<Edited> {
  const { bom, file: original } = splitBom(before);
  // A patch knows only whole lines, so a last line without a newline is lent one.
  const lent = /[^\n]/.test(original.slice(-1)) ? endingNear(original, original.length) : '';
  const file = original + lent;
  const placer = new HunkPlacer(file, options);
  const places = await placer.place(hunks);
  const splices = places
    .flatMap((place) => splicesOf(place, placer.lines))
    .sort((a, b) => a.start - b.start || a.end - b.end);
  for (const [index, { start, end, text }] of splices.entries()) {
    if (start < (splices[index - 1]?.end ?? 0)) {
      throw new Error(`Two hunks change line ${lineAt(file, start)}. Merge them into one.`);
    }
    refuseOmission(fromByteString(file.slice(start, end)), fromByteString(text));
  }
  const added = hunks.flatMap(({ lines }) => lines.filter(({ sign }) => sign === '+'));
  const addedText = added.map(({ text }) => text).join('\n');
  refuseLineNumbers(before, addedText);
  refuseMixedEncodings(before, addedText);

  const bytes = spliced(Buffer.from(bom + file, 'latin1'), splices);
  const last = places.findLast(({ end }) => end === file.length);
  const endsInNewline = last?.hunk.endsInNewline ?? lent === '';
  const hasNewEnd = splices.at(-1)?.end === file.length;
  const ending = (!hasNewEnd && lent) || endingOf(bytes.subarray(-2).toString('latin1'));
  return {
    bytes: endsInNewline || !ending ? bytes : bytes.subarray(0, -ending.length),
    count: places.length,
    steps: [splices],
    line: lineAt(file, splices[0]?.start ?? 0),
    notes: places.flatMap(({ notes }) => notes),
  };
}

/** One splice for each run of removed and added lines. */
function splicesOf(place: Placement, lines: readonly string[]): Splice[] {
  const splices: Splice[] = [];
  let index = place.index;
  let offset = place.end - lines.slice(index, place.endIndex).join('').length;
  let open: (Splice & { removed: string[]; added: number }) | undefined;
  for (const { sign, text } of place.hunk.lines) {
    const old = sign === '+' ? '' : (lines[index++] ?? '');
    offset += old.length;
    if (sign === ' ') {
      open = undefined;
      continue;
    }
    if (!open) {
      open = { start: offset - old.length, end: offset, text: '', removed: [], added: 0 };
      splices.push(open);
    }
    open.end = offset;
    if (sign === '-') {
      open.removed.push(old);
      continue;
    }
    // A new line takes the ending of the line that it replaces, or else of the line above it.
    const model = open.removed[open.added++] ?? lines[Math.max(0, index - 1)] ?? '';
    const line = toByteString(open.start === 0 ? text.replace(/^\ufeff/, '') : text);
    open.text += (place.reindent?.(line, 1) ?? line) + (endingOf(model) ?? '\n');
  }
  return splices;
}
