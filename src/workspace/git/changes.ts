import { lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { join, relative } from 'node:path';
import { unifiedDiff } from '../diff.js';
import type { Content } from '../edit/content.js';
import { contentOf, isNotebook, readContent } from '../edit/read-content.js';
import { asFileError } from '../files/file-error.js';
import { plainText, readTextFile } from '../files/read.js';
import { type ReadOnlyGit, type Repository, readOnlyGit } from './read-only.js';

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

const MAX_NOTEBOOKS = 50;
const ONLY_CELLS = 'notebook cells, without metadata and the content of plots';

interface Query {
  /** Absolute paths to look at or below. */
  paths: string[];
  staged: boolean;
  /** Whether the content of the file at this absolute path must stay out of the patch. */
  isWithheld(path: string): boolean;
  /** Stop reading untracked files once the patch is this long. */
  enough: number;
  /** Keep a notebook's JSON, so that the patch can be applied. By default its cells are compared. */
  isExact?: boolean;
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
  const notebooks = tracked.filter((file) => isNotebook(file) && !isWithheld(file));
  const cellPatches = new Map<string, string>();
  for (const file of query.isExact ? [] : notebooks.slice(0, MAX_NOTEBOOKS)) {
    // Git's own diff describes a notebook that is new, deleted, in conflict or too large.
    const cells = await cellPatch(git, root, file, query.staged).catch(() => '');
    if (cells) cellPatches.set(file, cells);
  }
  const excluded = [...tracked.filter(isWithheld), ...cellPatches.keys()].map(
    (file) => `:(exclude,literal)${file}`,
  );

  const { output } = await git(...diff, '--patch', '--', ...pathspecs, ...excluded);
  let patch = output + [...cellPatches.values()].join('');
  for (const file of untracked) {
    if (patch.length > query.enough) break;
    if (!isWithheld(file)) patch += await untrackedPatch(root, file, query);
  }
  const files = [...new Set([...tracked, ...untracked])];
  return { patch, files, withheld: files.filter(isWithheld) };
}

/** Empty if no cell has changed. */
async function cellPatch(
  git: ReadOnlyGit['run'],
  root: string,
  file: string,
  isStaged: boolean,
): Promise<string> {
  const path = join(root, file);
  const stored = async (revision: string): Promise<Content> => {
    const { output, truncated } = await git('cat-file', 'blob', `${revision}:${file}`);
    if (truncated) throw new Error(`${file} is too large to compare by its cells.`);
    return contentOf(path, Buffer.from(output));
  };
  // A link may lead out of the project.
  if (!isStaged && realpathSync(path) !== path) return '';
  const before = await stored(isStaged ? 'HEAD' : ':0');
  const after = await (isStaged ? stored(':0') : readContent(path));
  const { text } = await unifiedDiff(
    { name: `a/${file}`, text: plainText(before.text) },
    { name: `b/${file}`, text: plainText(after.text) },
  );
  return text && `diff --git a/${file} b/${file}\n${ONLY_CELLS}\n${text}`;
}

async function untrackedPatch(root: string, file: string, { isExact }: Query): Promise<string> {
  const header = `diff --git a/${file} b/${file}\nuntracked file`;
  const path = join(root, file);
  if (file.endsWith('/')) return `${header}: it is another git repository\n`;
  try {
    if (lstatSync(path).isSymbolicLink()) return `${header}: it links to ${readlinkSync(path)}\n`;
    const bytes = isExact ? readTextFile(path) : (await readContent(path)).text;
    const added = { name: `b/${file}`, text: plainText(bytes) };
    return `${header}\n${(await unifiedDiff({ name: '/dev/null', text: '' }, added)).text}`;
  } catch (error) {
    const failure = asFileError(error, path);
    if (!failure) throw error;
    return `${header}: it ${failure.problem}\n`;
  }
}
