import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { runProgram } from '../system/process-run.js';
import { MEGABYTE } from './files/read.js';
import { readHead } from './git/head.js';
import { asCommandsSee, isInside, realPath, repositoryOf, userHome } from './paths.js';

const TIMEOUT_MS = 60_000;
const MAX_OUTPUT_BYTES = 8 * MEGABYTE;
const MAX_COLUMNS = 300;

const ALWAYS = ['--no-config', '--hidden', '--glob=!.git', '--no-messages', '--null'];
const LOOK_AROUND_OR_BACKREFERENCE = /\(\?<?[=!]|\\[1-9]/;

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

export interface MatchingLine {
  path: string;
  line: number;
  text: string;
}

/** The files that are not ignored. Symbolic links are not followed. */
export async function findFiles(scope: SearchScope): Promise<Found<string>> {
  const { output, ...limits } = await ripgrep(['--files'], scope);
  const paths = output.split('\0').slice(0, -1);
  return { items: paths.map((path) => join(scope.folder, path)).sort(), ...limits };
}

export async function findLines(pattern: string, scope: SearchScope): Promise<Found<MatchingLine>> {
  const format = ['--line-number', '--with-filename', '--no-heading', '--color=never'];
  const columns = [`--max-columns=${MAX_COLUMNS}`, '--max-columns-preview'];
  // Only where needed: PCRE2 is slower, and silently finds nothing for a pattern that spans lines.
  const engine = LOOK_AROUND_OR_BACKREFERENCE.test(pattern) ? 'auto' : 'default';
  const matching = [`--engine=${engine}`, '--crlf', `--regexp=${pattern}`];
  const { output, ...limits } = await ripgrep([...format, ...columns, ...matching], scope);
  const rows = output.matchAll(/(?<=^|\n)(\.\/[^\0\n]*)\0(\d+):([^\n]*?)\r?\n/g);
  const items = Array.from(rows, ([, path = '', line, text = '']) => ({
    path: join(scope.folder, path),
    line: Number(line),
    text,
  }));
  items.sort((a, b) => (a.path === b.path ? a.line - b.line : a.path < b.path ? -1 : 1));
  return { items, ...limits };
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
  if (code === 2 && stdout.length === 0 && stderr !== '') throw new Error(explainRefusal(stderr));
  if (code === null && !truncated) throw new Error('The search was killed. Try a narrower one.');
  return { output: stdout.toString(), truncated, hasGaps: code === 2 };
}

function explainRefusal(stderr: string): string {
  if (stderr.includes('"\\n" is not allowed')) {
    return 'A pattern cannot span lines. Search for one of the lines.';
  }
  const cause = /^error: (.*)/m.exec(stderr)?.[1];
  if (cause === undefined) return `The search failed: ${stderr.replace(/^rg: /, '').trim()}`;
  return (
    `The pattern is not a valid regular expression: ${cause}. ` +
    'To match ( ) [ { . * + ? or | literally, put a backslash before each.'
  );
}
