import { unwrapRule } from '../policy.js';
import { type Part, readCommandLine, UnreadableError } from './shell-parts.js';
import type { ShellWord } from './shell-words.js';

/** The first words of the commands that an allow or deny rule is about. */
export interface Rule {
  text: string;
  words: string[];
  /** It ended in ` $`, so no word may follow. */
  isExact: boolean;
}

/** Reads rules as people type them. */
export function parseRules(texts: readonly string[]): Rule[] {
  return texts.flatMap((text) => {
    return split(unwrapRule(text)).flatMap((words) => {
      const last = words.length > 1 ? (words.at(-1) ?? '') : '';
      const leading = /^(:?\*|\$)$/.test(last) ? words.slice(0, -1) : words;
      return leading.length > 0 ? { text, words: leading, isExact: last === '$' } : [];
    });
  });
}

function split(rule: string): string[][] {
  try {
    return readCommandLine(rule).parts.map((part) => spelling(part).map((word) => word.value));
  } catch (error) {
    if (!(error instanceof UnreadableError)) throw error;
    return [rule.match(/[^\s"']+/g) ?? []];
  }
}

/** `test` fits only itself, `test:*` also fits `test:unit`, and `test*` fits whatever starts so. */
export function fitsWord(ruleWord: string, word: string): boolean {
  if (!ruleWord.endsWith('*')) return word === ruleWord;
  const start = ruleWord.slice(0, -1);
  return `${word}:` === start || (word.startsWith(start) && !word.includes('..', start.length));
}

/** Whether a rule's words are exactly the first words of a part, the variables it sets included. */
export function allows(rule: Rule, part: Part): boolean {
  const words = spelling(part);
  if (rule.isExact && words.length > rule.words.length) return false;
  return rule.words.every((ruleWord, index) => {
    const word = words[index];
    if (word?.kind === 'literal') return fitsWord(ruleWord, word.value);
    return word?.kind === 'glob' && word.value === ruleWord;
  });
}

/** A part's words as a rule spells them: the variables that it sets come first. */
export function spelling(part: Part): ShellWord[] {
  return [...part.assignments, ...part.words];
}
