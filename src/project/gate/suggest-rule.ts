import { basename } from 'node:path';
import { SHELLS, WRAPPERS } from './deny-rules.js';
import { spelling } from './rules.js';
import type { Part } from './shell-parts.js';

/** Any later argument can make these run code, so no first words pin them down. */
const SCRIPTED = /^(eval|trap|[gmn]?awk|sed|find)$/;
/** What these do is open until a script, a module or a subcommand follows. */
const OPEN_ENDED =
  /^(python[\d.]*|pypy3?|node|tsx|ts-node|deno|bun|ruby|perl|php|lua|Rscript|git)$/;
/** A word that makes a command destroy something. More arguments would destroy more. */
const DESTRUCTIVE =
  /^(rm|rmi|rmdir|unlink|shred|mv|dd|truncate|chmod|chown|chgrp|(p?kill|killall)|reset|clean|checkout|restore|rebase|drop\w*|delete|destroy|remove|prune|purge|down|unpublish|-[fdD]|--(force|delete|hard|mirror)\S*|[+:]\S+)$/;
const PINS_DOWN = /^(?!eval\b)([^-]|-m \w|--test$|--version$)/;

/**
 * A short rule that allows a part: `npm run build`, `python -m pytest`, `rm a.tmp $`. There is none
 * where it would allow anything, as `python -c` does.
 */
export function suggestRule(part: Part): string[] | undefined {
  const words = spelling(part);
  const end = words.findIndex(
    ({ kind, value }) => kind !== 'literal' || !/^[\w@%+=:./-]+$/.test(value),
  );
  const simple = words.slice(0, end < 0 ? undefined : end).map((word) => word.value);
  const program = part.assignments.length;
  if (simple.length <= program) return undefined;
  // After an option, any word may be its value, so none can be taken for the subcommand.
  const [name = '', first = ''] = simple.slice(program);
  const opensWithOption = first.startsWith('-') && !OPEN_ENDED.test(basename(name));
  if (opensWithOption || words.some(({ value }) => DESTRUCTIVE.test(basename(value)))) {
    return end < 0 && !allowsAnything(simple.slice(program)) ? [...simple, '$'] : undefined;
  }
  const option = simple.findIndex((word, index) => index > program && word.startsWith('-'));
  const rule = simple.slice(0, Math.min(option > program + 1 ? option : Infinity, program + 3));
  return allowsAnything(rule.slice(program)) ? undefined : rule;
}

/** Any word may be the program, as in `uv run python`. */
function allowsAnything([word, ...rest]: string[]): boolean {
  if (word === undefined) return false;
  const name = basename(word);
  const isOpenEnded = OPEN_ENDED.test(name) || SHELLS.has(name) || WRAPPERS.has(name);
  if (SCRIPTED.test(name) || (isOpenEnded && !PINS_DOWN.test(rest.join(' ')))) return true;
  return allowsAnything(rest);
}
