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
const MAX_ROUTES = 32;

/** The arguments of the `cd` commands that led to a folder. */
export type Route = readonly ShellWord[];

/** One simple command of a command line, wherever it is nested. */
export interface Part {
  /** The variables set for it, as `NAME=value`. */
  assignments: ShellWord[];
  /** The program and its arguments. Empty for a bare assignment or redirection. */
  words: ShellWord[];
  /** The files that it redirects from and to. */
  files: { kind: 'read' | 'write'; path: ShellWord }[];
  /** Its here-documents and here-strings. */
  documents: ShellWord[];
  /** Each way by which the shell may have reached the folder it runs in. */
  routes: Route[];
  /** Its stdin is the output of another part. */
  isPiped: boolean;
}

interface CommandLine {
  parts: Part[];
  /** It has syntax that can set variables or run code out of sight, such as a loop or arithmetic. */
  isIntricate: boolean;
}

/** The command line is not valid bash, or is too large to judge. */
export class UnreadableError extends Error {}

/** Syntax that has no effect beyond that of the commands in it. */
const PLAIN_SYNTAX = new Set<SyntaxNode['type']>([
  ...(['Script', 'Statement', 'CompoundList', 'AndOr', 'Pipeline', 'Time', 'Negation'] as const),
  ...(['Subshell', 'BraceGroup', 'If', 'Elif', 'Command', 'Assignment', 'Redirected'] as const),
  ...(['Redirect', 'FileDescriptor', 'HereString', 'HereDoc', 'HereDocDelimiter'] as const),
  ...(['HereDocBody', 'Word', 'Literal', 'SingleQuoted', 'DoubleQuoted', 'AnsiCQuoted'] as const),
  ...(['Glob', 'BraceExpansion', 'SimpleExpansion', 'CommandExpansion'] as const),
  'ProcessSubstitution',
]);

/** Finds every command that a command line would run. Throws `UnreadableError`. */
export function readCommandLine(source: string): CommandLine {
  if (source.length > MAX_LENGTH) throw new UnreadableError(`over ${MAX_LENGTH} characters`);
  // Bash joins such lines before it reads them, and can find an expansion that the parser misses.
  if (/\S(\\\n)+\S/.test(source)) throw new UnreadableError('a word is split across lines');
  const reader = new Reader();
  reader.visit(parse(source), [[]]);
  return { parts: reader.parts, isIntricate: reader.isIntricate };
}

class Reader {
  parts: Part[] = [];
  isIntricate = false;
  #words = 0;
  #piped = new Set<SyntaxNode>();

  /** Takes the routes that may lead to `node`, and returns those that may lead on from it. */
  visit(node: SyntaxNode, routes: Route[]): Route[] {
    checkReadable(node);
    if (!PLAIN_SYNTAX.has(node.type) && !isBareVariable(node)) this.isIntricate = true;
    if (node.type === 'AndOr' && !node.operators.includes('||')) return this.#chain(node, routes);
    if (node.type === 'Pipeline')
      for (const stage of node.commands.slice(1)) this.#piped.add(stage);
    if (node.type === 'Command' || node.type === 'Redirected') this.#add(node, routes);

    let after = routes;
    forEachChild(node, (child) => {
      after = this.visit(child, after);
    });
    if (node.type === 'Subshell') return routes;
    // A `cd` may fail, and leave the shell where it was.
    return node.type === 'Command' ? union(after, moved(node, routes) ?? []) : after;
  }

  /** In `cd web && ls`, the second part runs only if the first did move. */
  #chain(node: AndOr, routes: Route[]): Route[] {
    let current = routes;
    let all = routes;
    for (const link of node.commands) {
      const after = this.visit(link, current);
      all = union(all, after);
      current = (link.type === 'Command' && moved(link, current)) || after;
    }
    return all;
  }

  #add(node: Extract<SyntaxNode, { type: 'Command' | 'Redirected' }>, routes: Route[]): void {
    const prefix = node.type === 'Command' ? node.prefix : [];
    const words = node.type === 'Command' ? wordsOf(node) : [];
    this.#words += 1 + words.length + node.redirects.length;
    if (this.#words > MAX_WORDS) throw new UnreadableError(`over ${MAX_WORDS} words`);
    this.parts.push({
      assignments: prefix.flatMap((item) => (item.type === 'Assignment' ? toShellWord(item) : [])),
      words,
      files: node.redirects.flatMap(filesOf),
      documents: node.redirects.flatMap(documentsOf),
      routes,
      isPiped: this.#piped.has(node) && node.redirects.length === 0,
    });
  }
}

function checkReadable(node: SyntaxNode): void {
  const [error] = (node.type === 'Script' && node.errors) || [];
  if (error) throw new UnreadableError(error.message);
  if ('script' in node && !node.script) throw new UnreadableError('nested too deeply');
}

function isBareVariable(node: SyntaxNode): boolean {
  return node.type === 'ParameterExpansion' && /^\$\{\w+\}$/.test(node.text);
}

function wordsOf({ name, args }: Command): ShellWord[] {
  // Printing the last exit code is common, and gives nothing away.
  const harmless = name?.value === 'echo' ? '$?' : undefined;
  return name ? [toShellWord(name), ...args.map((arg) => toShellWord(arg, harmless))] : [];
}

function filesOf(redirect: Redirection): Part['files'] {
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

/** The routes after a command that changes folder has succeeded. */
function moved(command: Command, routes: Route[]): Route[] | undefined {
  if (!/^(cd|pushd|popd)$/.test(command.name?.value ?? '')) return undefined;
  const [name, target, ...rest] = wordsOf(command);
  const isPlain = name?.value === 'cd' && target && rest.length === 0 && target.value[0] !== '-';
  return routes.map((route) => [...route, isPlain ? target : UNKNOWN_WORD]);
}

function union(some: Route[], others: Route[]): Route[] {
  const routes = [...new Map([...some, ...others].map((r) => [JSON.stringify(r), r])).values()];
  return routes.length > MAX_ROUTES ? [[UNKNOWN_WORD]] : routes;
}
