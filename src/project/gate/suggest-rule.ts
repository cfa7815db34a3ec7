import { basename } from 'node:path';
import type { SimpleCommand } from './command-line.js';
import { SHELLS, WRAPPERS } from './deny-rules.js';
import { ruleWordsOf } from './rules.js';

/** Any later argument can make these run code, so no prefix rule is safe for them. */
const SCRIPTED = /^(eval|trap|[gmn]?awk|sed|find)$/;
/** These can do anything until a script, a module or a subcommand follows. */
const OPEN_ENDED =
  /^(python[\d.]*|pypy3?|node|tsx|ts-node|deno|bun|ruby|perl|php|lua|Rscript|git)$/;
/**
 * Words that make a command destructive. Its rule must be exact, or it would allow more targets.
 */
const DESTRUCTIVE =
  /^(rm|rmi|rmdir|unlink|shred|mv|dd|truncate|chmod|chown|chgrp|(p?kill|killall)|reset|clean|checkout|restore|rebase|drop\w*|delete|destroy|remove|prune|purge|down|unpublish|-[fdD]|--(force|delete|hard|mirror)\S*|[+:]\S+)$/;
const SPECIFIC_ARGUMENT = /^(?!eval\b)([^-]|-m \w|--test$|--version$)/;

/**
 * Suggests a short allow rule for a command: `npm run build`, `python -m pytest`, `rm a.tmp $`.
 * Returns `undefined` if the rule would allow arbitrary code, as `python -c` does.
 */
export function suggestRule(command: SimpleCommand): string[] | undefined {
  const words = ruleWordsOf(command);
  const end = words.findIndex(
    ({ kind, value }) => kind !== 'literal' || !/^[\w@%+=:./-]+$/.test(value),
  );
  const simple = words.slice(0, end < 0 ? undefined : end).map((word) => word.value);
  const program = command.assignments.length;
  if (simple.length <= program) return undefined;
  // Any word after an option may be its value, so the subcommand cannot be identified.
  const [name = '', first = ''] = simple.slice(program);
  const opensWithOption = first.startsWith('-') && !OPEN_ENDED.test(basename(name));
  if (opensWithOption || words.some(({ value }) => DESTRUCTIVE.test(basename(value)))) {
    return end < 0 && !allowsAnything(simple.slice(program)) ? [...simple, '$'] : undefined;
  }
  const option = simple.findIndex((word, index) => index > program && word.startsWith('-'));
  const rule = simple.slice(0, Math.min(option > program + 1 ? option : Infinity, program + 3));
  return allowsAnything(rule.slice(program)) ? undefined : rule;
}

/**
 * Whether a rule with these words allows arbitrary code. Any word may be a program: `uv run
 * python`.
 */
function allowsAnything([word, ...rest]: string[]): boolean {
  if (word === undefined) return false;
  const name = basename(word);
  const isOpenEnded = OPEN_ENDED.test(name) || SHELLS.has(name) || WRAPPERS.has(name);
  if (SCRIPTED.test(name) || (isOpenEnded && !SPECIFIC_ARGUMENT.test(rest.join(' ')))) return true;
  return allowsAnything(rest);
}
