// Parses allow and deny rules, and matches allow rules. `deny-rules.ts` matches deny rules.

import { unwrapRule } from '../policy.js';
import { parseCommandLine, ShellParseError, type SimpleCommand } from './command-line.js';
import type { ShellWord } from './shell-words.js';

/** An allow or deny rule: the first words of the commands that it matches. */
export interface Rule {
  text: string;
  words: string[];
  /** The rule ends in ` $`, so no further word may follow. */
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
    return parseCommandLine(rule).commands.map((command) =>
      ruleWordsOf(command).map((word) => word.value),
    );
  } catch (error) {
    if (!(error instanceof ShellParseError)) throw error;
    return [rule.match(/[^\s"']+/g) ?? []];
  }
}

/** `test` matches only itself, `test:*` also matches `test:unit`, and `test*` matches by prefix. */
export function fitsWord(ruleWord: string, word: string): boolean {
  if (!ruleWord.endsWith('*')) return word === ruleWord;
  const start = ruleWord.slice(0, -1);
  return `${word}:` === start || (word.startsWith(start) && !word.includes('..', start.length));
}

/** Whether the command starts with the rule's words. Variable assignments count as words. */
export function allows(rule: Rule, command: SimpleCommand): boolean {
  const words = ruleWordsOf(command);
  if (rule.isExact && words.length > rule.words.length) return false;
  return rule.words.every((ruleWord, index) => {
    const word = words[index];
    if (word?.kind === 'literal') return fitsWord(ruleWord, word.value);
    return word?.kind === 'glob' && word.value === ruleWord;
  });
}

/** A command's words as a rule lists them: variable assignments, then the program and arguments. */
export function ruleWordsOf(command: SimpleCommand): ShellWord[] {
  return [...command.assignments, ...command.words];
}
