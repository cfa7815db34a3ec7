import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { runProgram } from '../system/process-run.js';
import { MEGABYTE } from './files/read.js';
import { readHead } from './git/head.js';
import { asCommandsSee, isInside, realPath, repositoryOf, userHome } from './paths.js';

const TIMEOUT_MS = 60_000;
const MAX_OUTPUT_BYTES = 8 * MEGABYTE;
/** A longer line is cut to this many characters. */
const MAX_COLUMNS = 332;

const ALWAYS = [
  '--no-config',
  '--hidden',
  '--glob=!.git',
  '--no-messages',
  '--null',
  '--color=never',
];
/** A matching line is `path\0line:column:offset:text`, and a line of context `path\0line-offset-text`. */
const ROW = /(?<=^|\n)(\.\/[^\0\n]*)\0(\d+)(?::(\d+):(\d+):|-\d+-)([^\n]*?)\r?\n/g;
const CUT_MARK = / \[\.\.\. (\d+ more match(es)?|omitted end of long line)\]$/;

export interface SearchScope {
  folder: string;
  /** Search only this file in the folder, even if it is ignored. */
  file?: string;
  /** Only files whose name matches one of these globs. */
  names?: readonly string[];
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
}

export interface Found<T> {
  /** Sorted by path. */
  items: T[];
  /** There were too many to collect. */
  truncated: boolean;
  /** Some files or folders could not be opened. */
  hasGaps: boolean;
}

export interface Query {
  pattern: string;
  ignoresCase?: boolean;
  /** A match may run over several lines. */
  spansLines?: boolean;
}

export interface FoundLine {
  path: string;
  /** The file that was searched in place of `path`. */
  copy?: string;
  line: number;
  text: string;
  /** `text` is only the start of the line. */
  isCut: boolean;
  /** Where the line starts in the file and its first match in the line, in bytes. Absent for context. */
  match?: { lineOffset: number; column: number };
}

/** Neither of ripgrep's engines can parse the pattern. */
export class InvalidPattern extends Error {}

/** The files that are not ignored, or those of them that match. Symbolic links are not followed. */
export async function findFiles(scope: SearchScope, query?: Query): Promise<Found<string>> {
  const task = query ? ['--files-with-matches', ...queryFlags(query)] : ['--files'];
  const { output, ...limits } = await ripgrep(task, scope);
  const paths = output.split('\0').slice(0, -1);
  return { items: paths.map((path) => join(scope.folder, path)).sort(), ...limits };
}

/** The matching lines, and `context` lines before and after each. No line is given twice. */
export async function findLines(
  scope: SearchScope,
  query: Query,
  context: number,
): Promise<Found<FoundLine>> {
  const format = ['--with-filename', '--no-heading', '--line-number', '--column', '--byte-offset'];
  const amount = [`--context=${context}`, `--max-columns=${MAX_COLUMNS}`, '--max-columns-preview'];
  const { output, ...limits } = await ripgrep([...format, ...amount, ...queryFlags(query)], scope);
  const items = Array.from(
    output.matchAll(ROW),
    ([, path = '', line, column, offset, row = '']) => {
      const text = Buffer.byteLength(row) > MAX_COLUMNS ? row.replace(CUT_MARK, '') : row;
      return {
        path: join(scope.folder, path),
        line: Number(line),
        text: text.slice(0, MAX_COLUMNS),
        isCut: text !== row && text.length >= MAX_COLUMNS,
        match: column ? { lineOffset: Number(offset), column: Number(column) - 1 } : undefined,
      };
    },
  );
  // ripgrep repeats the first line's column for the later lines of a match that spans lines.
  for (const [index, { path, line, match }] of query.spansLines ? items.entries() : []) {
    const before = items[index - 1];
    if (match && before?.match && before.path === path && before.line === line - 1)
      match.column = 0;
  }
  items.sort((a, b) => (a.path === b.path ? a.line - b.line : a.path < b.path ? -1 : 1));
  return { items, ...limits };
}

function queryFlags({ pattern, ignoresCase, spansLines }: Query): string[] {
  return [
    // PCRE2 takes over where the default engine refuses a pattern, as for look-around.
    '--engine=auto',
    '--crlf',
    ...(ignoresCase ? ['--ignore-case'] : []),
    ...(spansLines ? ['--multiline'] : []),
    `--regexp=${pattern}`,
  ];
}

/**
 * The folder of `rg`, to add to a PATH. Empty if the package is missing; only searches fail then.
 */
export function ripgrepFolders(): Promise<string[]> {
  return ripgrepPath().then(
    (path) => [dirname(path)],
    () => [],
  );
}

async function ripgrepPath(): Promise<string> {
  return (await import('@vscode/ripgrep')).rgPath;
}

/** Chooses the `.gitignore` files that apply: a repository's own, or else those below the home. */
function ignoreFlags(folder: string, home: string): string[] {
  const repository = repositoryOf(folder, home);
  if (repository && readHead(repository)) return [];
  const isOwn = folder === asCommandsSee(folder);
  if (isOwn && !existsSync(join(home, '.git'))) return ['--no-require-git'];
  // Skip the home's `.gitignore`, because a dotfiles repository often ignores `*`.
  const files: string[] = [];
  for (let it = dirname(folder); isOwn && !isInside(it, home); it = dirname(it)) {
    files.unshift(...[join(it, '.gitignore')].filter(existsSync));
  }
  return ['--no-require-git', '--no-ignore-parent', ...files.map((it) => `--ignore-file=${it}`)];
}

async function ripgrep(
  task: string[],
  { folder, file = '', names = [], env, signal }: SearchScope,
) {
  const rgPath = await ripgrepPath();
  // Filter by file type, because `--glob` would override the ignore rules.
  const types = names.flatMap((name) => [`--type-add=wanted:${name}`, '--type=wanted']);
  const ignoring = ignoreFlags(folder, realPath('/', userHome(env)));
  const flags = [...ALWAYS, ...ignoring, ...types, ...task];
  // Under /proc/PID/root the kernel cannot name the working directory, so ripgrep reads PWD.
  const own = { ...env, PWD: folder };
  const options = {
    cwd: folder,
    env: own,
    signal,
    timeoutMs: TIMEOUT_MS,
    maxBytes: MAX_OUTPUT_BYTES,
  };
  const run = (...more: string[]) => runProgram(rgPath, [...flags, ...more, `./${file}`], options);

  // Sorting makes ripgrep single-threaded, so sort only when the order decides what is kept.
  const first = await run();
  const { code, stdout, stderr, truncated } = first.truncated ? await run('--sort=path') : first;
  if (code === 2 && stdout.length === 0 && stderr !== '') throw explainRefusal(stderr);
  if (code === null && !truncated) throw new Error('The search was killed. Try a narrower one.');
  return { output: stdout.toString(), truncated, hasGaps: code === 2 };
}

function explainRefusal(stderr: string): Error {
  const cause = /^error: (.*)/m.exec(stderr)?.[1];
  if (cause === undefined) {
    return new Error(`The search failed: ${stderr.replace(/^rg: /, '').trim()}`);
  }
  return new InvalidPattern(
    `The pattern is not a valid regular expression: ${cause}. ` +
      'To match ( ) [ { . * + ? or | literally, put a backslash before each.',
  );
}
