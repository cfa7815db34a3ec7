import { basename } from 'node:path';
import type { Reach } from './reach.js';
import type { Part } from './shell-parts.js';
import type { ShellWord } from './shell-words.js';

const READS = /^(cat|tac|nl|head|tail|less|more|cut|sort|uniq|diff|cmp|base64|xxd|od|strings)$/;
/** Their operands are patterns and scripts as well as files. */
const SEARCHES = /^([ef]?grep|rg|sed|[gmn]?awk|jq)$/;
const WRITES = /^(touch|mkdir|rmdir|tee|truncate)$/;
/** They can change everything below a folder. */
const SWEEPS = /^(rm|unlink|shred|chmod|chown|chgrp)$/;
const TRANSFERS = /^(cp|mv|ln|install)$/;

/**
 * Throws, saying why, if a common file program would reach further than the file tools may.
 * Its first `named` words are exempt, since the user's rule spells them out.
 */
export function checkOperands({ words, isPiped }: Part, named: number, reach: Reach): void {
  const program = basename(words[0]?.value ?? '');
  if (![READS, SEARCHES, WRITES, SWEEPS, TRANSFERS].some((kind) => kind.test(program))) return;
  const values = words.slice(1).map((word) => word.value);
  const has = (option: RegExp) => values.some((value) => option.test(value));
  const paths = words.slice(Math.max(named, 1)).flatMap((word) => {
    const { value, matches } = reach.expand(word);
    return matches.length > 0 ? matches : [value, ...attachedTo(value)];
  });

  if (TRANSFERS.test(program)) {
    checkTransfer(program, paths, words.slice(1), reach);
  } else if (SEARCHES.test(program)) {
    const files = paths.filter((path) => reach.exists(path));
    const descends = program === 'rg' ? !isPiped : /grep/.test(program) && has(/^-\w*r|^--rec/i);
    if (descends && !values.some((value) => reach.exists(value))) files.push('.');
    for (const file of files) reach.checkTree(file);
    if (program === 'sed' && has(/^-\w*i|^--in/)) for (const file of files) reach.checkChange(file);
  } else {
    for (const path of paths) {
      if (READS.test(program)) reach.checkTree(path);
      else if (WRITES.test(program)) reach.checkChange(path);
      else reach.checkChangeBelow(path);
    }
  }
}

/** The last operand, unless a glob or an option makes it unclear which one is the destination. */
function destinationOf(args: ShellWord[]): string | undefined {
  const firstOperand = args.findIndex(({ value }) => !value.startsWith('-'));
  const isUnclear = args.some(
    ({ value }, index) => /^-\w*t|^--t/.test(value) || (value[0] === '-' && index > firstOperand),
  );
  const last = args.at(-1);
  return !isUnclear && last?.kind === 'literal' ? last.value : undefined;
}

/** A source may also land inside the destination, under its own name. */
function checkTransfer(program: string, paths: string[], args: ShellWord[], reach: Reach): void {
  const destination = destinationOf(args);
  const sources = paths.filter((path) => path !== destination);
  for (const source of sources) {
    if (program === 'cp' && destination) reach.checkTree(source);
    else reach.checkChangeBelow(source);
  }
  if (!destination || !paths.includes(destination)) return;
  reach.checkChange(destination);
  if (!reach.isFolder(destination)) return;
  for (const source of sources) reach.checkChange(`${destination}/${basename(source)}`);
}

/** What may be a path inside an option: `--target-directory=/etc`, `-vt/etc`. */
function attachedTo(word: string): string[] {
  if (word.startsWith('--')) return /=(.+)/s.exec(word)?.slice(1) ?? [];
  const letters = /^-([a-z]{0,8})/i.exec(word)?.[1] ?? '';
  return [...letters].map((_, index) => word.slice(index + 2)).filter(Boolean);
}
