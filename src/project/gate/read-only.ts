// Recognises commands that only read, and so may run without a sandbox or an approval.

import type { SimpleCommand } from './command-line.js';
import { type Argument, notKnown, oneWord, type ParsedArguments, parseOptions } from './options.js';
import type { PathChecker } from './path-checker.js';
import { checkGit } from './read-only-git.js';
import { FIND_TERMS, PROGRAMS, SED_SCRIPT } from './read-only-table.js';

/** Throws the reason unless the command only reads, and only paths that `checker` accepts. */
export async function checkReadOnly(command: SimpleCommand, checker: PathChecker): Promise<void> {
  if (command.assignments.length > 0) throw new Error('it sets a variable');
  if (command.documents.some(({ kind }) => kind === 'dynamic')) {
    throw new Error('its input has a variable or a substitution, whose value is not known');
  }
  const written = command.files.find((file) => file.kind === 'write');
  if (written) throw new Error(`it writes to ${written.path.value}`);
  const [first, ...rest] = command.words;
  if (!first) return;

  const program = first.kind === 'literal' ? first.value : '';
  const args = () => rest.map((word) => checker.expand(word));
  if (program === 'git') return checkGit(args(), checker);
  if (program === 'find') return checkFind(args(), checker);
  if (program === 'cd') return checkCd(args(), checker);
  if (program === 'echo') return checkText(args(), checker);
  const usage = PROGRAMS.get(program);
  if (!usage) throw notKnown('it');

  const parsed = parseOptions(args(), usage.options);
  switch (usage.operands) {
    case 'none':
      if (parsed.operands.length > 0) throw notKnown('with arguments, it');
      return;
    case 'text':
      return checkText(parsed.operands, checker);
    case 'names':
      return checkNames([...pathsOf(parsed.operands), ...parsed.trailingValues], checker);
    case 'contents':
      for (const value of parsed.trailingValues) checker.checkContents(value);
      if (program === 'grep' || program === 'rg')
        return checkSearch(program, parsed, command, checker);
      return checkPrint(program, parsed, checker);
  }
}

function checkPrint(program: string, { operands }: ParsedArguments, checker: PathChecker): void {
  if (program === 'sed' && !SED_SCRIPT.test(oneWord(operands[0]))) {
    throw new Error('its script may do more than print lines');
  }
  for (const path of pathsOf(operands.slice(program === 'sed' ? 1 : 0))) {
    checker.checkContents(path);
    if (program === 'diff' && checker.isFolder(path)) throw new Error('it compares whole folders');
  }
}

function checkSearch(
  program: string,
  { options, operands }: ParsedArguments,
  command: SimpleCommand,
  checker: PathChecker,
): void {
  const hasPattern = !options.has('-e') && !options.has('--files');
  if (hasPattern) oneWord(operands[0]);
  const paths = pathsOf(operands.slice(hasPattern ? 1 : 0));
  if (options.has('--files')) {
    checkNames(paths, checker);
    return;
  }
  for (const path of paths) checker.checkContents(path);

  const readsPipe = command.isPiped && paths.length === 0;
  const descends = program === 'rg' ? !readsPipe : options.has('-r') || options.has('--recursive');
  if (!descends) return;
  // Trust only the simplest filter: `--include=*.ts`, with no `--exclude` to reverse it.
  const includes = options.has('--exclude') ? [] : (options.get('--include') ?? []);
  const isFiltered = includes.length > 0 && includes.every((glob) => /^\*\.\w+$/.test(glob));
  const isSearched = (file: string) =>
    !isFiltered || includes.some((glob) => file.endsWith(glob.slice(1)));
  for (const path of paths.length > 0 ? paths : ['.']) checker.checkTree(path, isSearched);
}

function checkFind(args: Argument[], checker: PathChecker): void {
  const start = args.findIndex(({ value }) => /^(-|[(!]$)/.test(value));
  checkNames(pathsOf(start < 0 ? args : args.slice(0, start)), checker);
  const known = FIND_TERMS.split(/\s+/);
  const terms = start < 0 ? [] : args.slice(start).map(oneWord);
  for (let term = terms.shift(); term !== undefined; term = terms.shift()) {
    if (known.includes(`${term}=`)) terms.shift();
    else if (!known.includes(term)) throw notKnown(term);
  }
}

function checkCd([target, ...rest]: Argument[], checker: PathChecker): void {
  if (!target || target.value.startsWith('-') || rest.length > 0) {
    throw new Error('it is unclear where it leads');
  }
  checker.checkName(oneWord(target));
}

/** Text is harmless, but a glob reveals the names that it matches. */
function checkText(args: Argument[], checker: PathChecker): void {
  for (const { matches } of args) checkNames(matches, checker);
}

function checkNames(paths: string[], checker: PathChecker): void {
  for (const path of paths) checker.checkName(path);
}

function pathsOf(operands: Argument[]): string[] {
  return operands.flatMap(({ value, matches }) => (matches.length > 0 ? matches : [value]));
}
