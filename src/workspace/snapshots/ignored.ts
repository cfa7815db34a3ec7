import { join } from 'node:path';
import { type BytePath, childOf, fromList, parentOf, toBytePath, toText } from './byte-path.js';
import { runGit } from './run-git.js';
import type { SnapshotStore } from './store.js';

/** Nobody wants these back, and they change whenever tests run. */
export const CACHES = new Set([
  ...['__pycache__', '.pytest_cache', '.mypy_cache', '.ruff_cache', '.hypothesis'],
  ...['.coverage', '.nyc_output', '.eslintcache', '.DS_Store'],
]);

const INSTALLED = ['node_modules', '.venv', '.tox'];

/** Folders that count as ignored outside git, where there is seldom a rule for them. */
export const GENERATED = new Set([...INSTALLED, 'venv', 'target', '.cache', '.gradle', '.next']);

const LIST = ['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory'];
const READ_ONLY = ['-c', 'core.fsmonitor=false', '-c', 'core.precomposeUnicode=false'];

export interface Rules {
  /** The ignored files and folders that git does not track. */
  ignored: Set<BytePath>;
  /** The commit that is checked out. */
  head?: string;
}

/** Asks the user's own repository in `folder`. These commands only read, and start no program. */
export async function repositoryRules(store: SnapshotStore, folder: BytePath): Promise<Rules> {
  const cwd = join(store.root, toText(folder));
  const variables = { GIT_DIR: join(cwd, '.git'), GIT_WORK_TREE: cwd, GIT_ALLOW_PROTOCOL: 'none' };
  const git = (...args: string[]): Promise<string | undefined> =>
    runGit([...READ_ONLY, ...args], { cwd, env: store.env, variables }).catch(() => undefined);
  const [listed, head] = await Promise.all([
    git(...LIST, ...excluding(INSTALLED)),
    git('rev-parse', '--verify', 'HEAD'),
  ]);
  // A damaged repository still has its .gitignore files.
  if (listed === undefined) return plainRules(store, folder);
  return { ignored: parse(folder, listed), head };
}

/** Applies the .gitignore files in and below a folder that is in no repository. */
export async function plainRules(store: SnapshotStore, folder: BytePath): Promise<Rules> {
  // Node cannot start a program in a folder whose name is not UTF-8.
  if (toBytePath(toText(folder)) !== folder) return { ignored: new Set() };
  const cwd = join(store.root, toText(folder));
  return { ignored: parse(folder, await store.git([...LIST, ...excluding(GENERATED)], { cwd })) };
}

function excluding(folders: Iterable<string>): string[] {
  return [...folders].map((name) => `--exclude=${name}/`);
}

function parse(folder: BytePath, listed: string): Set<BytePath> {
  const paths = new Set(fromList(listed).map((path) => childOf(folder, path.replace(/\/$/, ''))));
  // Git also lists a folder that no rule names, along with its contents, if they are all ignored.
  for (const parent of [...paths].map(parentOf)) paths.delete(parent);
  return paths;
}
