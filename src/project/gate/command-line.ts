// Parses a bash command line into the simple commands that the gate decides on.

import {
  type AndOr,
  type Command,
  forEachChild,
  parse,
  type Redirection,
  type SyntaxNode,
} from 'unbash';
import { type ShellWord, toShellWord, UNKNOWN_WORD } from './shell-words.js';

const MAX_LENGTH = 120_000;
const MAX_WORDS = 2_000;
const MAX_CD_PATHS = 32;

/** The arguments of the successive `cd` commands that lead to a working directory. */
export type CdPath = readonly ShellWord[];

/** One simple command of a command line, wherever it is nested. */
export interface SimpleCommand {
  /** Its variable assignments, as `NAME=value`. */
  assignments: ShellWord[];
  /** The program and its arguments. Empty for a bare assignment or redirection. */
  words: ShellWord[];
  /** The files that it redirects from and to. */
  files: { kind: 'read' | 'write'; path: ShellWord }[];
  /** Its here-documents and here-strings. */
  documents: ShellWord[];
  /** Its possible working directories. There are several if an earlier `cd` may have failed. */
  cdPaths: CdPath[];
  /** Its stdin is a pipe from another command. */
  isPiped: boolean;
}

interface CommandLine {
  commands: SimpleCommand[];
  /** The line has syntax, such as a loop or arithmetic, that can hide assignments or commands. */
  hasComplexSyntax: boolean;
}

/** The command line is not valid bash, or is too large to analyse. */
export class ShellParseError extends Error {}

/** Syntax that has no effect beyond that of the commands in it. */
const PLAIN_SYNTAX = new Set<SyntaxNode['type']>([
  ...(['Script', 'Statement', 'CompoundList', 'AndOr', 'Pipeline', 'Time', 'Negation'] as const),
  ...(['Subshell', 'BraceGroup', 'If', 'Elif', 'Command', 'Assignment', 'Redirected'] as const),
  ...(['Redirect', 'FileDescriptor', 'HereString', 'HereDoc', 'HereDocDelimiter'] as const),
  ...(['HereDocBody', 'Word', 'Literal', 'SingleQuoted', 'DoubleQuoted', 'AnsiCQuoted'] as const),
  ...(['Glob', 'BraceExpansion', 'SimpleExpansion', 'CommandExpansion'] as const),
  'ProcessSubstitution',
]);

/** Finds every command that a command line would run. Throws `ShellParseError`. */
export function parseCommandLine(source: string): CommandLine {
  if (source.length > MAX_LENGTH) throw new ShellParseError(`over ${MAX_LENGTH} characters`);
  // Bash joins continued lines first, which can form an expansion that the parser does not see.
  if (/\S(\\\n)+\S/.test(source)) throw new ShellParseError('a word is split across lines');
  const collector = new CommandCollector();
  collector.visit(parse(source), [[]]);
  return { commands: collector.commands, hasComplexSyntax: collector.hasComplexSyntax };
}

class CommandCollector {
  commands: SimpleCommand[] = [];
  hasComplexSyntax = false;
  #words = 0;
  #piped = new Set<SyntaxNode>();

  /** Takes the possible working directories before `node`, and returns those after it. */
  visit(node: SyntaxNode, cdPaths: CdPath[]): CdPath[] {
    checkReadable(node);
    if (!PLAIN_SYNTAX.has(node.type) && !isBareVariable(node)) this.hasComplexSyntax = true;
    if (node.type === 'AndOr' && !node.operators.includes('||')) return this.#chain(node, cdPaths);
    if (node.type === 'Pipeline')
      for (const stage of node.commands.slice(1)) this.#piped.add(stage);
    if (node.type === 'Command' || node.type === 'Redirected') this.#add(node, cdPaths);

    let after = cdPaths;
    forEachChild(node, (child) => {
      after = this.visit(child, after);
    });
    if (node.type === 'Subshell') return cdPaths;
    // A `cd` may fail, and leave the shell where it was.
    return node.type === 'Command' ? union(after, afterCd(node, cdPaths) ?? []) : after;
  }

  /** In `cd web && ls`, `ls` runs only if the `cd` succeeded. */
  #chain(node: AndOr, cdPaths: CdPath[]): CdPath[] {
    let current = cdPaths;
    let all = cdPaths;
    for (const link of node.commands) {
      const after = this.visit(link, current);
      all = union(all, after);
      current = (link.type === 'Command' && afterCd(link, current)) || after;
    }
    return all;
  }

  #add(node: Extract<SyntaxNode, { type: 'Command' | 'Redirected' }>, cdPaths: CdPath[]): void {
    const prefix = node.type === 'Command' ? node.prefix : [];
    const words = node.type === 'Command' ? wordsOf(node) : [];
    this.#words += 1 + words.length + node.redirects.length;
    if (this.#words > MAX_WORDS) throw new ShellParseError(`over ${MAX_WORDS} words`);
    this.commands.push({
      assignments: prefix.flatMap((item) => (item.type === 'Assignment' ? toShellWord(item) : [])),
      words,
      files: node.redirects.flatMap(filesOf),
      documents: node.redirects.flatMap(documentsOf),
      cdPaths,
      isPiped: this.#piped.has(node) && node.redirects.length === 0,
    });
  }
}

function checkReadable(node: SyntaxNode): void {
  const [error] = (node.type === 'Script' && node.errors) || [];
  if (error) throw new ShellParseError(error.message);
  if ('script' in node && !node.script) throw new ShellParseError('nested too deeply');
}

function isBareVariable(node: SyntaxNode): boolean {
  return node.type === 'ParameterExpansion' && /^\$\{\w+\}$/.test(node.text);
}

function wordsOf({ name, args }: Command): ShellWord[] {
  // `echo $?` is common, and reveals nothing.
  const harmless = name?.value === 'echo' ? '$?' : undefined;
  return name ? [toShellWord(name), ...args.map((arg) => toShellWord(arg, harmless))] : [];
}

function filesOf(redirect: Redirection): SimpleCommand['files'] {
  if (redirect.type !== 'Redirect') return [];
  const path = redirect.target ? toShellWord(redirect.target) : UNKNOWN_WORD;
  const isDescriptor = redirect.operator.endsWith('&') && /^(\d|-)$/.test(path.value);
  const isDevice = /^\/dev\/(null|stdout|stderr)$/.test(path.value);
  if (path.kind === 'literal' && (isDescriptor || isDevice)) return [];
  if (redirect.operator === '<') return [{ kind: 'read', path }];
  const kinds = redirect.operator === '<>' ? (['read', 'write'] as const) : (['write'] as const);
  return kinds.map((kind) => ({ kind, path }));
}

function documentsOf(redirect: Redirection): ShellWord[] {
  if (redirect.type === 'HereString') return redirect.target ? [toShellWord(redirect.target)] : [];
  if (redirect.type !== 'HereDoc') return [];
  const value = redirect.body.text;
  const expands = !redirect.delimiter?.quoted && /[$`]/.test(value.replace(/\\./gs, ''));
  return [{ value, kind: expands ? 'dynamic' : 'literal' }];
}

/** The working directories after a successful `cd`. Undefined for any other command. */
function afterCd(command: Command, cdPaths: CdPath[]): CdPath[] | undefined {
  if (!/^(cd|pushd|popd)$/.test(command.name?.value ?? '')) return undefined;
  const [name, target, ...rest] = wordsOf(command);
  const isPlain = name?.value === 'cd' && target && rest.length === 0 && target.value[0] !== '-';
  return cdPaths.map((cdPath) => [...cdPath, isPlain ? target : UNKNOWN_WORD]);
}

function union(some: CdPath[], others: CdPath[]): CdPath[] {
  const cdPaths = [...new Map([...some, ...others].map((r) => [JSON.stringify(r), r])).values()];
  return cdPaths.length > MAX_CD_PATHS ? [[UNKNOWN_WORD]] : cdPaths;
}
