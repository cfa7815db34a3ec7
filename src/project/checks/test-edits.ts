// Looks for signs of removed tests in the text of a change, for when the results cannot show them.
import type { Originals } from '../undo/originals.js';
import { isTest } from './file-kinds.js';
import { textOfFile } from './text-of-file.js';

const SKIP_MARK =
  /\b(skip|skipif|xfail|xit|xdescribe|xtest|todo|only|ignore|disabled|exit\W0)\b|test_(skip|ignore)|\bdisabled_/gi;
const CALL = /\b[A-Za-z_]\w*(?=\()/g;
const DECLARATION = /\b(?:def|fn|func|function|void)\s+\w+/g;

export interface TestEdits {
  /** The changed test files that were removed, got shorter, or skip more than before. */
  reduced: string[];
  /** Removed test lines called a function of the changed code that no added line calls. */
  losesCalls: boolean;
}

export function testEditsOf(
  root: string,
  originals: Originals,
  configFiles: readonly string[],
): TestEdits {
  const files = [...originals].map(([name, original]) => ({
    name,
    before: original?.bytes.toString() ?? '',
    now: textOfFile(root, name),
  }));
  const tests = files.filter(({ name }) => isTest(name));
  const countIn = (text: string, pattern: RegExp) => text.match(pattern)?.length ?? 0;
  const isReduced = ({ before, now }: (typeof files)[number]) =>
    before !== '' &&
    (countIn(now, SKIP_MARK) > countIn(before, SKIP_MARK) ||
      countIn(now, /^[ \t]*(?!#|\/\/)\S/gm) < countIn(before, /^[ \t]*(?!#|\/\/)\S/gm));

  const added = new Set(tests.flatMap(({ before, now }) => callsOnlyIn(now, before)));
  const lost = tests.flatMap(({ before, now }) => callsOnlyIn(before, now));
  const code = files.filter(({ name }) => !isTest(name) && !configFiles.includes(name));
  const words = new Set(code.flatMap(({ now }) => now.match(/\w+/g) ?? []));
  return {
    reduced: tests.filter(isReduced).map(({ name }) => name),
    losesCalls: lost.some((name) => words.has(name) && !added.has(name)),
  };
}

/** The functions called in those lines of `text` that are not in `other`. */
function callsOnlyIn(text: string, other: string): string[] {
  const kept = new Set(other.split('\n').map((line) => line.trim()));
  const lines = text.split('\n').filter((line) => !kept.has(line.trim()));
  return lines.flatMap((line) => line.replace(DECLARATION, '').match(CALL) ?? []);
}
