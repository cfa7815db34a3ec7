import { splitLines } from './byte-string.js';

/** Past this many changed lines, the shortest diff takes too long to find. */
const MAX_EDIT_LENGTH = 1500;

export interface Diff {
  /** In unified format. Empty when the texts are the same. */
  text: string;
  added: number;
  removed: number;
}

export interface DiffSide {
  name: string;
  text: string;
}

export async function unifiedDiff(before: DiffSide, after: DiffSide): Promise<Diff> {
  if (before.text === after.text) return { text: '', added: 0, removed: 0 };
  const hunks = await hunksBetween(before.text, after.text);
  return {
    text: `--- ${before.name}\n+++ ${after.name}\n${hunks}`,
    added: hunks.match(/\n\+/g)?.length ?? 0,
    removed: hunks.match(/\n-/g)?.length ?? 0,
  };
}

async function hunksBetween(before: string, after: string): Promise<string> {
  if (before === '' || after === '') return replacingAll(before, after);
  const { createPatch, OMIT_HEADERS } = await import('diff');
  const options = { context: 3, maxEditLength: MAX_EDIT_LENGTH, headerOptions: OMIT_HEADERS };
  return (
    createPatch('', before, after, undefined, undefined, options) ?? replacingAll(before, after)
  );
}

/** One hunk that removes every old line and adds every new one. */
function replacingAll(before: string, after: string): string {
  const [removed, added] = [marked('-', before), marked('+', after)];
  const range = ({ length }: string[]): string => `${Math.min(length, 1)},${length}`;
  return `@@ -${range(removed)} +${range(added)} @@\n${removed.join('')}${added.join('')}`;
}

function marked(sign: string, text: string): string[] {
  return splitLines(text).map((line) =>
    line.endsWith('\n') ? sign + line : `${sign}${line}\n\\ No newline at end of file\n`,
  );
}
