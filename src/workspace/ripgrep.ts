import { join } from 'node:path';
import { runProgram } from '../system/process-run.js';
import { MEGABYTE } from './files/read.js';

const TIMEOUT_MS = 60_000;
const MAX_OUTPUT_BYTES = 8 * MEGABYTE;
const MAX_COLUMNS = 300;

// Ignore files count outside git too. Messages are about files that cannot be opened.
const WALK = ['--no-config', '--hidden', '--glob=!.git', '--no-require-git', '--no-messages'];

export interface Scope {
  folder: string;
  /** Only this file of the folder, even if it is ignored. */
  file?: string;
  /** Only files whose name matches one of these globs. */
  names?: readonly string[];
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
}

export interface Found<T> {
  /** In the order of their paths. */
  items: T[];
  /** There were too many to collect. */
  truncated: boolean;
}

export interface MatchingLine {
  path: string;
  line: number;
  text: string;
}

/** The files that are not ignored. Symbolic links are not followed. */
export async function findFiles(scope: Scope): Promise<Found<string>> {
  const { output, truncated } = await ripgrep(['--files'], scope);
  const paths = output.split('\0').slice(0, -1);
  return { items: paths.map((path) => join(scope.folder, path)).sort(), truncated };
}

export async function findLines(pattern: string, scope: Scope): Promise<Found<MatchingLine>> {
  const format = ['--line-number', '--with-filename', '--no-heading', '--color=never'];
  const columns = [`--max-columns=${MAX_COLUMNS}`, '--max-columns-preview'];
  const matching = ['--engine=auto', '--crlf', `--regexp=${pattern}`];
  const { output, truncated } = await ripgrep([...format, ...columns, ...matching], scope);
  const rows = output.matchAll(/(?<=^|\n)(\.\/[^\0\n]*)\0(\d+):([^\n]*?)\r?\n/g);
  const items = Array.from(rows, ([, path = '', line, text = '']) => ({
    path: join(scope.folder, path),
    line: Number(line),
    text,
  }));
  items.sort((a, b) => (a.path === b.path ? a.line - b.line : a.path < b.path ? -1 : 1));
  return { items, truncated };
}

async function ripgrep(flags: string[], { folder, file = '', names = [], env, signal }: Scope) {
  const { rgPath } = await import('@vscode/ripgrep');
  // A file type, because `--glob` would bring ignored files back.
  const types = names.flatMap((name) => [`--type-add=wanted:${name}`, '--type=wanted']);
  const options = { cwd: folder, env, signal, timeoutMs: TIMEOUT_MS, maxBytes: MAX_OUTPUT_BYTES };
  const run = (...order: string[]) =>
    runProgram(
      rgPath,
      [...WALK, '--null', ...types, ...flags, ...order, '--', `./${file}`],
      options,
    );

  // Sorting costs ripgrep its threads, so it sorts only when the order decides what is kept.
  const unsorted = await run();
  const { code, stdout, stderr, truncated } = unsorted.truncated
    ? await run('--sort=path')
    : unsorted;
  if (code === 2 && stdout.length === 0 && /regex|pattern|literal|glob/i.test(stderr)) {
    throw new Error(explainRefusal(stderr));
  }
  if (code === null && !truncated) throw new Error('The search was killed. Try a narrower one.');
  return { output: stdout.toString(), truncated };
}

function explainRefusal(stderr: string): string {
  if (stderr.includes('"\\n" is not allowed')) {
    return 'A pattern cannot span lines. Search for one of the lines.';
  }
  if (stderr.startsWith('rg: error parsing glob')) return `The ${stderr.slice(18).trim()}`;
  const cause = /^error: (.*)/m.exec(stderr)?.[1] ?? stderr.trim();
  return `The pattern is not a valid regular expression: ${cause}. To match ( [ { . * + ? | literally, put a backslash before each.`;
}
