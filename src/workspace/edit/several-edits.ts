// Applies several edits to one file, all or none. Some models write each edit against the original
// file, and others against the result of the edit before. Both readings are tried.
import { messageOf } from '../../core/errors.js';
import { lineAt } from '../byte-string.js';
import { TimeSlicer } from '../files/time-slicer.js';
import { applyEdit, type Edit, type Edited, type EditOptions, locateEdit } from './edit.js';
import { Failures } from './failures.js';
import { type Splice, spliced, splitBom } from './splice.js';

export async function applyEdits(
  before: Buffer,
  edits: readonly Edit[],
  options: EditOptions = {},
): Promise<Edited> {
  if (edits.length === 1 && edits[0]) return applyEdit(before, edits[0], options);
  const together = await applyTogether(before, edits, options);
  const inTurn = await applyInTurn(before, edits, options);
  if (together instanceof Failures) {
    if (!(inTurn instanceof Failures)) return inTurn;
    if (together.count <= inTurn.count) throw together.toError();
    throw inTurn.toError('Line numbers are those after the edits before.');
  }
  if (inTurn instanceof Failures || inTurn.bytes.equals(together.bytes)) return together;
  throw new Error(
    "One edit's old_text also matches text that an earlier edit writes, so the edits have two " +
      'possible results. Give each edit the final text for its place, or use separate calls.',
  );
}

async function applyTogether(
  before: Buffer,
  edits: readonly Edit[],
  options: EditOptions,
): Promise<Edited | Failures> {
  const notes: string[] = [];
  const found: (Splice & { name: string })[][] = [];
  const failures = await forEachEdit(edits, options, async (edit, name) => {
    const located = await locateEdit(before, edit, options);
    found.push(located.splices.map((it) => ({ ...it, name })));
    notes.push(...located.notes.map((note) => `${name}: ${note}`));
  });
  const splices = found.flat().sort((a, b) => a.start - b.start);
  const { file } = splitBom(before);
  for (const [index, { start, name }] of splices.entries()) {
    const previous = splices[index - 1];
    if (!previous || previous.end <= start || failures.isFull) continue;
    failures.add(`${name} overlaps ${previous.name} at line ${lineAt(file, start)}. Merge them.`);
  }
  if (failures.count > 0) return failures;
  const line = lineAt(file, splices[0]?.start ?? 0);
  return { bytes: spliced(before, splices), count: splices.length, line, notes, steps: [splices] };
}

async function applyInTurn(
  before: Buffer,
  edits: readonly Edit[],
  options: EditOptions,
): Promise<Edited | Failures> {
  const all: Edited = { bytes: before, count: 0, line: Infinity, notes: [], steps: [] };
  const failures = await forEachEdit(edits, options, async (edit, name) => {
    const { bytes, count, line, notes, steps } = await applyEdit(all.bytes, edit, options);
    all.bytes = bytes;
    all.steps.push(...steps);
    all.count += count;
    all.line = Math.min(all.line, line);
    all.notes.push(...notes.map((note) => `${name}: ${note}`));
  });
  return failures.count > 0 ? failures : all;
}

/** Goes on past an edit that fails, so that the model can correct all of them at once. */
async function forEachEdit(
  edits: readonly Edit[],
  { signal }: EditOptions,
  apply: (edit: Edit, name: string) => Promise<void>,
): Promise<Failures> {
  const [failures, slicer] = [new Failures(), new TimeSlicer(signal)];
  for (const [index, edit] of edits.entries()) {
    const name = `Edit ${index + 1}`;
    await apply(edit, name).catch((error) => failures.add(`${name}: ${messageOf(error)}`));
    if (failures.isFull) break;
    if (slicer.isDue) await slicer.pause();
  }
  return failures;
}
