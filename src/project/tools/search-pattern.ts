// Understands the patterns that models write for `search`, where ripgrep alone would not.
import type { Query } from '../../workspace/ripgrep.js';

/** An escape, a character class, a group's flags, or any one character. */
const TOKEN = /\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?[a-zA-Z]+[:)]|./gs;
const LINE_BREAK = /^(\\n|\n)$/;
/** What people write only to cross lines: `[\s\S]`, `[.\n]` or the flag `s`. */
const CROSSES_LINES =
  /^(\[(\\s\\S|\\S\\s|\\w\\W|\\d\\D|[^^]*\\n.*)\]|\(\?[a-zA-Z]*s[a-zA-Z]*[:)])$/;
/** Syntax that shows a pattern to be meant as a regular expression, and not as a piece of code. */
const REGEX_SYNTAX = /\\|(?<!\|)\|(?!\|)|\.[*+]|^\^|\$$|\(\?|\[[^\]]*\w-\w/;

/** A pattern that names a line break searches across lines, whichever ending the file has. */
export function queryFor(pattern: string): Query {
  const tokens = pattern.match(TOKEN) ?? [];
  return {
    pattern: tokens.map((it) => (LINE_BREAK.test(it) ? '(?:\\r?\\n)' : it)).join(''),
    spansLines: tokens.some((it) => LINE_BREAK.test(it) || CROSSES_LINES.test(it)),
  };
}

/**
 * The one meaning of an invalid pattern, if it has one. `items[0].push(` is plain text, and in
 * `get(|set(` each parenthesis follows a name and is never closed. `(get|set` could mean two things.
 */
export function repairPattern(pattern: string): string | undefined {
  if (!REGEX_SYNTAX.test(pattern)) return pattern.replace(/[.*+?^$|()[\]{}]/g, '\\$&');
  const tokens: string[] = pattern.match(TOKEN) ?? [];
  const opensCall = (index: number) => /[\w+*]$/.test(tokens[index - 1] ?? '');
  const isCalls = !tokens.includes(')') && tokens.every((it, at) => it !== '(' || opensCall(at));
  return isCalls ? tokens.map((it) => (it === '(' ? '\\(' : it)).join('') : undefined;
}

/** For a pattern that found nothing, and may not mean what its writer thought. */
export function hintFor(pattern: string): string {
  if (/\w\\\|\w/.test(pattern)) return 'For "or", write | and not \\|.';
  const hasLineBreak = pattern.match(TOKEN)?.some((it) => it === '\\n');
  return hasLineBreak ? '\\n matches a line break. For a backslash and an n, write \\\\n.' : '';
}
