import { type Argument, type Call, notKnown, oneWord, parseOptions } from './options.js';
import type { Reach } from './reach.js';
import { checkGit } from './read-only-git.js';
import { FIND_TERMS, PROGRAMS, SED_SCRIPT } from './read-only-table.js';
import type { Part } from './shell-parts.js';

/** Throws, saying why, unless the part's program only reads, and only what `reach` permits. */
export async function checkReadOnly(part: Part, reach: Reach): Promise<void> {
  if (part.assignments.length > 0) throw new Error('it sets a variable');
  if (part.documents.some(({ kind }) => kind === 'dynamic')) {
    throw new Error('its input has a variable or a substitution, whose value is not known');
  }
  const written = part.files.find((file) => file.kind === 'write');
  if (written) throw new Error(`it writes to ${written.path.value}`);
  const [first, ...rest] = part.words;
  if (!first) return;

  const program = first.kind === 'literal' ? first.value : '';
  const args = () => rest.map((word) => reach.expand(word));
  if (program === 'git') return checkGit(args(), reach);
  if (program === 'find') return checkFind(args(), reach);
  if (program === 'cd') return checkCd(args(), reach);
  if (program === 'echo') return checkText(args(), reach);
  const usage = PROGRAMS.get(program);
  if (!usage) throw notKnown('it');

  const call = parseOptions(args(), usage.options);
  switch (usage.operands) {
    case 'none':
      if (call.operands.length > 0) throw notKnown('with arguments, it');
      return;
    case 'text':
      return checkText(call.operands, reach);
    case 'names':
      return checkNames([...pathsOf(call.operands), ...call.strays], reach);
    case 'contents':
      for (const stray of call.strays) reach.checkContents(stray);
      if (program === 'grep' || program === 'rg') return checkSearch(program, call, part, reach);
      return checkPrint(program, call, reach);
  }
}

function checkPrint(program: string, { operands }: Call, reach: Reach): void {
  if (program === 'sed' && !SED_SCRIPT.test(oneWord(operands[0]))) {
    throw new Error('its script may do more than print lines');
  }
  for (const path of pathsOf(operands.slice(program === 'sed' ? 1 : 0))) {
    reach.checkContents(path);
    if (program === 'diff' && reach.isFolder(path)) throw new Error('it compares whole folders');
  }
}

function checkSearch(program: string, { options, operands }: Call, part: Part, reach: Reach): void {
  const hasPattern = !options.has('-e') && !options.has('--files');
  if (hasPattern) oneWord(operands[0]);
  const paths = pathsOf(operands.slice(hasPattern ? 1 : 0));
  if (options.has('--files')) {
    checkNames(paths, reach);
    return;
  }
  for (const path of paths) reach.checkContents(path);

  const readsPipe = part.isPiped && paths.length === 0;
  const descends = program === 'rg' ? !readsPipe : options.has('-r') || options.has('--recursive');
  if (!descends) return;
  // Only the simplest filter is trusted: `--include=*.ts`, with no `--exclude` to reverse it.
  const includes = options.has('--exclude') ? [] : (options.get('--include') ?? []);
  const isFiltered = includes.length > 0 && includes.every((glob) => /^\*\.\w+$/.test(glob));
  const isSearched = (file: string) =>
    !isFiltered || includes.some((glob) => file.endsWith(glob.slice(1)));
  for (const path of paths.length > 0 ? paths : ['.']) reach.checkTree(path, isSearched);
}

function checkFind(args: Argument[], reach: Reach): void {
  const start = args.findIndex(({ value }) => /^(-|[(!]$)/.test(value));
  checkNames(pathsOf(start < 0 ? args : args.slice(0, start)), reach);
  const known = FIND_TERMS.split(/\s+/);
  const terms = start < 0 ? [] : args.slice(start).map(oneWord);
  for (let term = terms.shift(); term !== undefined; term = terms.shift()) {
    if (known.includes(`${term}=`)) terms.shift();
    else if (!known.includes(term)) throw notKnown(term);
  }
}

function checkCd([target, ...rest]: Argument[], reach: Reach): void {
  if (!target || target.value.startsWith('-') || rest.length > 0) {
    throw new Error('it is unclear where it leads');
  }
  reach.checkName(oneWord(target));
}

/** Text is harmless, but a glob among it shows the names that it matches. */
function checkText(args: Argument[], reach: Reach): void {
  for (const { matches } of args) checkNames(matches, reach);
}

function checkNames(paths: string[], reach: Reach): void {
  for (const path of paths) reach.checkName(path);
}

function pathsOf(operands: Argument[]): string[] {
  return operands.flatMap(({ value, matches }) => (matches.length > 0 ? matches : [value]));
}
