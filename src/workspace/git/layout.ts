import { existsSync, lstatSync, readdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { isFolder, isInside, realPath, userHome } from '../paths.js';
import { pointer } from './head.js';
import { inspectingGit, type Repository } from './inspect.js';

/** Files of a git folder that name programs, or lead git to another folder that could. */
const STEERING = ['config', 'hooks', 'commondir'];
const MAX_SUBMODULE_DEPTH = 6;

export interface GitLayout {
  /** The folders that a commit writes to. */
  folders: string[];
  /** Whoever can change one of these paths can make git run a program. Some do not exist. */
  steering: string[];
}

export async function gitLayout(repository: Repository): Promise<GitLayout> {
  const { root, env } = repository;
  const dotGit = join(root, '.git');
  if (!existsSync(dotGit)) return { folders: [], steering: [] };
  const common = lstatSync(dotGit).isDirectory() ? dotGit : commonFolderOf(root);
  const pointers = common === dotGit ? [] : [dotGit];
  if (!common) return { folders: [], steering: pointers };

  // Git may be missing, or refuse the repository. Then it runs none of its hooks either.
  const git = await inspectingGit(repository).catch(() => undefined);
  const hooks = await git?.run('rev-parse', '--git-path', 'hooks').catch(() => undefined);
  const settings = git?.ownSettings ?? [];
  const included = settings.filter(([key]) => /^include(if\..*)?\.path$/s.test(key));
  const perWorktree = settings.some(([key]) => key === 'extensions.worktreeconfig');
  const own = perWorktree ? ['config.worktree'] : [];
  const submodules = submodulesOf(common);
  const steering = [
    ...pointers,
    ...submodules.flatMap(pointerTo),
    ...[common, ...submodules].flatMap((it) => pathsIn(it, [...STEERING, ...own])),
    ...foldersIn(join(common, 'worktrees')).flatMap((it) => pathsIn(it, ['commondir', ...own])),
    ...included.map(([, path]) => resolve(common, path.replace(/^~(?=\/)/, userHome(env)))),
    ...(hooks ? [resolve(root, hooks.output.trimEnd())] : []),
  ];
  return { folders: [common], steering };
}

/**
 * In a linked worktree or a submodule, `.git` is a file that points to the real folder, and it may be
 * a link. An archive can bring either, so a folder outside counts only if it points back.
 */
function commonFolderOf(root: string): string | undefined {
  const named = isFolder(join(root, '.git')) ? '.git' : pointer(join(root, '.git'), 'gitdir: ');
  if (!named) return undefined;
  const folder = realPath(root, named);
  if (isInside(root, folder)) return folder;
  const leadsTo = (path: string | undefined, target: string) =>
    path !== undefined && realPath(folder, path) === target;
  const common = dirname(dirname(folder));
  const isLinked =
    leadsTo(pointer(join(folder, 'gitdir'), ''), join(root, '.git')) &&
    existsSync(join(common, 'objects')) &&
    existsSync(join(common, 'HEAD'));
  if (isLinked) return common;
  return leadsTo(pointer(join(folder, 'config'), '\tworktree = '), root) ? folder : undefined;
}

/** The `.git` file in a submodule's checkout, which `git status` in the project follows. */
function pointerTo(submodule: string): string[] {
  const checkout = pointer(join(submodule, 'config'), '\tworktree = ');
  return checkout ? [resolve(submodule, checkout, '.git')] : [];
}

/** A submodule's name may have slashes, and it may have submodules itself. */
export function submodulesOf(
  gitFolder: string,
  depth = 0,
  below = join(gitFolder, 'modules'),
): string[] {
  if (depth > MAX_SUBMODULE_DEPTH) return [];
  return foldersIn(below).flatMap((folder) =>
    existsSync(join(folder, 'HEAD'))
      ? [folder, ...submodulesOf(folder, depth + 1)]
      : submodulesOf(gitFolder, depth + 1, folder),
  );
}

function foldersIn(folder: string): string[] {
  const entries = isFolder(folder) ? readdirSync(folder, { withFileTypes: true }) : [];
  return entries.filter((entry) => entry.isDirectory()).map(({ name }) => join(folder, name));
}

function pathsIn(folder: string, names: string[]): string[] {
  return names.map((name) => join(folder, name));
}
