// Lets an edit match when the model indents differently from the file, such as spaces for tabs.
import { indentOf, trimLine } from '../byte-string.js';

/** Converts the indentation of one line of the model's new text to the file's. */
export type Reindent = (line: string, index: number) => string;

interface Fit {
  reindent: Reindent;
  /** The old text left out the indentation of its first line, and of that line only. */
  startsAfterIndent: boolean;
}

/** Converts the model's indentation to the file's: the width of a tab, and a scale factor. */
interface IndentMapping {
  tab: number;
  scale: number;
}

type Pair = [old: string, found: string];

/**
 * Finds one mapping that turns the indentation of every old line into that of its matched line. If
 * there is none, the lines are nested differently. That is no match, since nesting has meaning in
 * Python and YAML.
 */
export function fitIndentation(old: string[], found: string[], hasTabs: boolean): Fit | undefined {
  const pairs = old.flatMap((line, index): Pair[] =>
    trimLine(line) === '' ? [] : [[indentOf(line), indentOf(found[index] ?? '')]],
  );
  if (pairs.every(([a, b]) => a === b))
    return { reindent: (line) => line, startsAfterIndent: false };
  const foundIndents = pairs.map(([, indent]) => indent).join('');
  const useTabs = foundIndents === '' ? hasTabs : foundIndents.includes('\t');
  const mayStartAfterIndent = /^[^ \t\r\n]/.test(old[0] ?? '');

  for (const mapping of candidateMappings(pairs)) {
    const shifts = pairs.map(([a, b]) => columns(b, mapping) - columns(a, mapping) * mapping.scale);
    const shift = shifts.at(-1) ?? 0;
    const startsAfterIndent = mayStartAfterIndent && shift === 0 && shifts[0] !== 0;
    if (shifts.slice(startsAfterIndent ? 1 : 0).some((other) => other !== shift)) continue;
    const reindent: Reindent = (line, index) =>
      startsAfterIndent && index === 0 ? line : shifted(line, mapping, shift, useTabs);
    return { reindent, startsAfterIndent };
  }
  return undefined;
}

/** The mappings to try, most likely first. */
function candidateMappings(pairs: Pair[]): IndentMapping[] {
  const indentsByTwo = pairs
    .flat()
    .some((indent) => /^ +$/.test(indent) && indent.length % 4 === 2);
  const tabs = indentsByTwo ? [2, 4, 8] : [4, 2, 8];
  return [...tabs.map((tab) => ({ tab, scale: 1 })), { tab: 4, scale: 2 }, { tab: 4, scale: 0.5 }];
}

function columns(indent: string, { tab }: IndentMapping): number {
  return indent.replaceAll('\t', ' '.repeat(tab)).length;
}

function shifted(line: string, mapping: IndentMapping, shift: number, useTabs: boolean): string {
  if (trimLine(line) === '') return line;
  const indent = indentOf(line);
  const width = Math.max(0, Math.round(columns(indent, mapping) * mapping.scale + shift));
  const tabs = useTabs ? Math.floor(width / mapping.tab) : 0;
  return '\t'.repeat(tabs) + ' '.repeat(width - tabs * mapping.tab) + line.slice(indent.length);
}
