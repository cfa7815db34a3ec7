import { join } from 'node:path';
import { fromByteString, toByteString } from '../byte-string.js';
import { type BytePath, childOf, fromList, parentOf } from './byte-path.js';
import { runGit } from './run-git.js';
import type { SnapshotStore } from './store.js';

/** Nobody wants these back, and they change whenever tests run. */
export const CACHES = new Set([
  ...['__pycache__', '.pytest_cache', '.mypy_cache', '.ruff_cache', '.hypothesis'],
  ...['.coverage', '.nyc_output', '.eslintcache', '.DS_Store'],
]);

export const INSTALLED = ['node_modules', '.venv', '.tox'];

/** Folders that count as ignored outside git, where there is seldom a rule for them. */
export const GENERATED = new Set([...INSTALLED, 'venv', 'target', '.cache', '.gradle', '.next']);

const LIST = ['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory'];
const READ_ONLY = ['-c', 'core.fsmonitor=false', '-c', 'core.precomposeUnicode=false'];

/** The commit that is checked out in `folder`, and git's own files that decide what is ignored. */
export async function repositoryState(
  store: SnapshotStore,
  folder: BytePath,
): Promise<{ head: string; ruleFiles: Buffer[] }> {
  const files = ['index', 'info/exclude'].flatMap((name) => ['--git-path', name]);
  const output = await ask(store, folder, ['rev-parse', ...files, '--revs-only', 'HEAD']);
  const lines = output?.split('\n') ?? [];
  const ruleFiles = lines.slice(0, 2).map((file) => Buffer.from(file, 'latin1'));
  return { head: lines[2] || 'no commit', ruleFiles };
}

/** The ignored files and folders that the repository in `folder` does not track. */
export async function repositoryRules(
  store: SnapshotStore,
  folder: BytePath,
): Promise<Set<BytePath>> {
  const listed = await ask(store, folder, [...LIST, ...excluding(INSTALLED)]);
  // A damaged repository still has its .gitignore files.
  return listed === undefined ? plainRules(store, folder) : parse(folder, listed);
}

/** Applies the .gitignore files in and below a folder that is in no repository. */
export async function plainRules(store: SnapshotStore, folder: BytePath): Promise<Set<BytePath>> {
  // Node cannot start a program in a folder whose name is not UTF-8.
  if (toByteString(fromByteString(folder)) !== folder) return new Set();
  const cwd = join(store.root, fromByteString(folder));
  return parse(folder, await store.git([...LIST, ...excluding(GENERATED)], { cwd }));
}

/** Asks the user's own repository. These commands only read, and start no program. */
function ask(store: SnapshotStore, folder: BytePath, args: string[]): Promise<string | undefined> {
  const cwd = join(store.root, fromByteString(folder));
  const variables = { GIT_DIR: join(cwd, '.git'), GIT_WORK_TREE: cwd, GIT_ALLOW_PROTOCOL: 'none' };
  return runGit([...READ_ONLY, ...args], { cwd, env: store.env, variables }).catch(() => undefined);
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
