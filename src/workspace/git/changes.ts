import { lstatSync, readlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { unifiedDiff } from '../diff.js';
import { asFileError } from '../files/file-error.js';
import { plainText, readTextFile } from '../files/read.js';
import { type Repository, readOnlyGit } from './read-only.js';

// The submodule flags keep git from running inside a submodule, under that repository's config.
const DIFF_FLAGS = [
  '--no-ext-diff',
  '--no-textconv',
  '--ignore-submodules=dirty',
  '--submodule=short',
  '--no-color',
  '--src-prefix=a/',
  '--dst-prefix=b/',
];

interface Query {
  /** Absolute paths to look at or below. */
  paths: string[];
  staged: boolean;
  /** Whether the content of the file at this absolute path must stay out of the patch. */
  isWithheld(path: string): boolean;
  /** Stop reading untracked files once the patch is this long. */
  enough: number;
}

export interface Changes {
  patch: string;
  /** Relative to the root, like `withheld`. */
  files: string[];
  withheld: string[];
}

/** The staged changes, or else the unstaged ones and the untracked files. */
export async function gitChanges(repository: Repository, query: Query): Promise<Changes> {
  const { root } = repository;
  const { run: git } = await readOnlyGit(repository);
  // Plain `git diff` would rewrite the index to refresh it, even with optional locks off.
  const diff = [...(query.staged ? ['diff', '--cached'] : ['diff-files']), ...DIFF_FLAGS];
  const pathspecs = query.paths.map((path) => `:(literal)${relative(root, path)}`);
  const list = async (...args: string[]): Promise<string[]> => {
    const { output, truncated } = await git(...args, '-z', '--', ...pathspecs);
    if (truncated) throw new Error('Too many files have changed. Name some of them in paths.');
    return output.split('\0').slice(0, -1);
  };
  const [counts, untracked] = await Promise.all([
    list(...diff, '--numstat', '--no-renames'),
    query.staged ? [] : list('ls-files', '--others', '--exclude-standard'),
  ]);
  const tracked = counts.map((row) => row.replace(/^\S+\t\S+\t/, ''));
  const isWithheld = (file: string): boolean => query.isWithheld(join(root, file));
  const excluded = tracked.filter(isWithheld).map((file) => `:(exclude,literal)${file}`);

  let { output: patch } = await git(...diff, '--patch', '--', ...pathspecs, ...excluded);
  for (const file of untracked) {
    if (patch.length > query.enough) break;
    if (!isWithheld(file)) patch += await untrackedPatch(root, file);
  }
  const files = [...new Set([...tracked, ...untracked])];
  return { patch, files, withheld: files.filter(isWithheld) };
}

async function untrackedPatch(root: string, file: string): Promise<string> {
  const header = `diff --git a/${file} b/${file}\nuntracked file`;
  const path = join(root, file);
  if (file.endsWith('/')) return `${header}: it is another git repository\n`;
  try {
    if (lstatSync(path).isSymbolicLink()) return `${header}: it links to ${readlinkSync(path)}\n`;
    const added = { name: `b/${file}`, text: plainText(readTextFile(path)) };
    return `${header}\n${(await unifiedDiff({ name: '/dev/null', text: '' }, added)).text}`;
  } catch (error) {
    const failure = asFileError(error, path);
    if (!failure) throw error;
    return `${header}: it ${failure.problem}\n`;
  }
}
