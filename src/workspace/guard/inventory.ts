import { basename, dirname, join, relative } from 'node:path';
import { escapePath } from '../files/escaped-path.js';
import type { FolderIndex } from '../files/folder-index.js';
import { isInside, userHome, withHome } from '../paths.js';
import type { GitConfig } from './git-config.js';
import type { FileState, UntrustedDisk } from './untrusted-disk.js';

const MAX_INCLUDES = 50;
const MAX_HOOK_DEPTH = 4;
const MAX_MODULE_DEPTH = 12;
const HOOK_NAME =
  /^((pre|post)-[a-z-]+|(prepare-commit|commit|applypatch)-msg|update|proc-receive|push-to-checkout|reference-transaction|sendemail-validate|fsmonitor-watchman|p4-[a-z-]+)$/i;

/** The role of a guarded file. A link on the way to a file has that file's kind. */
type GuardedFileKind =
  | 'config'
  | 'hook'
  /** A file that a hook runs, whether or not it is executable. */
  | 'script'
  /** A remote in git's old format: a file in `remotes` or `branches`. */
  | 'remote'
  | 'commondir'
  /** A `.git` file or link. */
  | 'pointer'
  | 'todo'
  /** The merge strategy of a stopped rebase or cherry-pick, which is part of a program's name. */
  | 'strategy'
  /** A link in `modules` or `worktrees`. */
  | 'link'
  | 'reserved';

/** A file that could make git or Tenon run a program, as an inventory found it. */
export interface GuardedFile {
  kind: GuardedFileKind;
  path: string;
  state: FileState;
  /** The keys under which the baseline stores its accepted state. One key survives a move. */
  keys: string[];
  /**
   * The paths and settings through which git reaches this file. If one is removed, git ignores it.
   */
  via: string[];
  /** Where a pointer or a `commondir` leads, when that is outside the roots. */
  outside?: string;
  /** For a repository's own config, the ids of that repository. */
  repository?: string[];
}

/** The form in which `via` refers to one setting of a config file. */
export function settingCause(file: string, key: string): string {
  return `${file}\0${key}`;
}

/** The folder that paths are resolved from, and the paths and settings that lead git there. */
interface Origin {
  base: string;
  /** Identifiers of `base` that stay valid when it is moved. */
  ids: string[];
  via: string[];
}

type HooksPath = { value: string; via: string[] };

/** Lists every file in the roots that could make git or Tenon run a program. Use each once. */
export class Inventory {
  readonly entries: GuardedFile[] = [];
  /** Each git folder in the roots, with its ids. */
  readonly repositories = new Map<string, string[]>();
  /** What to watch for changes: single paths, and folders in which every name matters. */
  readonly watched = { paths: new Set<string>(), folders: new Set<string>() };
  /** Hook folders, linked hooks and config files, whether or not they exist. */
  readonly hookAndConfigPaths = new Set<string>();
  readonly #gitFolders = new Map<string, { trees: string[]; via: string[] }>();

  constructor(
    private readonly disk: UntrustedDisk,
    private readonly config: GitConfig,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  /**
   * `index` may be out of date, so its paths are verified, and each root's `.git` is always added.
   */
  async run(index: FolderIndex, reserved: readonly string[]): Promise<this> {
    const top = { base: '/', ids: [], via: [] };
    for (const path of reserved) this.#add('reserved', { ...top, via: [`reserved ${path}`] }, path);
    const own = this.disk.roots.map((root) => join(root, '.git'));
    for (const path of new Set([...own, ...index.gitFolders, ...index.gitPointers]))
      if (this.disk.isInRoots(path) && this.disk.isReal(dirname(path))) this.#discover(path);

    const global: HooksPath[] = [];
    for (const file of globalConfigs(this.env)) global.push(...(await this.#addConfig(top, file)));
    for (const { value, via } of global)
      if (value.startsWith('/')) this.#addHooks({ ...top, via }, value);
    const perRepository = global.filter(({ value }) => !value.startsWith('/'));
    for (const [folder, { trees, via }] of this.#gitFolders)
      await this.#addGitFolder(this.#originAt(folder, via), trees, perRepository);
    return this;
  }

  #discover(path: string): void {
    const state = this.disk.read(path);
    const tree = dirname(path);
    const isDotGit = basename(path).toLowerCase() === '.git';
    this.watched.paths.add(path);
    if (state?.type === 'folder') {
      // Require `HEAD`, because a source folder can contain `objects`, `refs` and `hooks` too.
      if (isDotGit || this.disk.read(join(path, 'HEAD')))
        this.#addToGitFolders(path, isDotGit ? [tree] : []);
    } else if (state && isDotGit) {
      const file = this.#follow(tree, basename(path));
      const named = /^gitdir: (.*)/s.exec(pathIn(file.state))?.[1];
      const target = named ? this.#follow(tree, named) : file;
      const outside = file.escapes || target.escapes ? target.end : undefined;
      this.#record('pointer', this.#originAt(tree, []), path, state, { outside });
      if (target.state?.type === 'folder' && this.disk.read(join(target.end, 'HEAD')))
        this.#addToGitFolders(target.end, [tree], this.disk.isInRoots(target.end) ? [] : [path]);
    }
  }

  #addToGitFolders(folder: string, trees: string[], via: string[] = []): void {
    const known = this.#gitFolders.get(folder);
    if (known) known.trees.push(...trees);
    else this.#gitFolders.set(folder, { trees, via });
  }

  async #addGitFolder(own: Origin, trees: string[], global: HooksPath[]): Promise<void> {
    if (this.disk.isInRoots(own.base)) this.repositories.set(own.base, own.ids);
    // Once a nested repository is staged, `git status` in this repository reads its config.
    this.watched.paths.add(join(own.base, 'index'));
    const named = pathIn(this.#follow(own.base, 'commondir').state);
    const target = named ? this.#follow(own.base, named) : undefined;
    const file = this.#add('commondir', own, 'commondir', {
      outside: target?.escapes ? target.end : undefined,
    });
    const common = target ? this.#originAt(target.end, [...file.via, file.end]) : own;
    if (target) this.#addToGitFolders(common.base, [], common.via);

    const hooksPaths = [...global];
    for (const name of ['config', 'config.worktree'])
      hooksPaths.push(...(await this.#addConfig(own, name, common.ids)));
    if (target) hooksPaths.push(...(await this.#addConfig(common, 'config', common.ids)));
    this.#addHooks(own, 'hooks');
    // A hook runs in the work tree, or in the git folder when the repository receives a push.
    for (const { value, via } of hooksPaths) {
      const ids = common.ids.map((id) => `${id} tree`);
      for (const base of trees) this.#addHooks({ base, ids, via }, value);
      if (!value.startsWith('/')) this.#addHooks({ ...own, via }, value);
    }
    for (const name of ['remotes', 'branches']) this.#addFolder('remote', own, name);
    this.#add('todo', own, 'rebase-merge/git-rebase-todo');
    for (const name of ['rebase-merge/strategy', 'sequencer/opts'])
      this.#add('strategy', own, name);
    for (const name of ['modules', 'worktrees']) this.#addLinks(own, name);
  }

  /** Adds a config file and those that it may include, and returns each `core.hooksPath`. */
  async #addConfig(origin: Origin, name: string, repository?: string[]) {
    const hooksPaths: HooksPath[] = [];
    const files = new Map([[name, origin.via]]);
    for (const [path, causes] of files) {
      const extra = path === name ? { repository } : {};
      const { end, state, via } = this.#add('config', { ...origin, via: causes }, path, extra);
      this.hookAndConfigPaths.add(end);
      for (const [key, values] of (state && (await this.config.parse(state))) ?? []) {
        if (!/^(core\.hookspath|include(if\..*)?\.path)$/s.test(key)) continue;
        const next = [...via, end, settingCause(end, key)];
        for (const written of values.filter(Boolean)) {
          const value = withHome(written, userHome(this.env));
          const included = value.startsWith('/') ? value : `${dirname(path)}/${value}`;
          if (key === 'core.hookspath') hooksPaths.push({ value, via: next });
          else if (files.size < MAX_INCLUDES && !files.has(included)) files.set(included, next);
        }
      }
    }
    return hooksPaths;
  }

  #addHooks(origin: Origin, folder: string): void {
    this.hookAndConfigPaths.add(this.#addFolder('hook', origin, folder));
    // Husky's hooks, in `.husky/_`, only run the scripts of the same name in `.husky`.
    if (basename(folder) === '_' && dirname(folder) !== '.')
      this.hookAndConfigPaths.add(this.#addFolder('script', origin, dirname(folder)));
  }

  #addFolder(kind: GuardedFileKind, origin: Origin, folder: string, depth = 0): string {
    const { end, state, via } = this.#add(kind, origin, folder);
    if (state?.type !== 'folder' || !this.disk.isInRoots(end)) return end;
    this.watched.folders.add(end);
    // With `core.hooksPath = .`, only files with a hook's name are hooks.
    const isProjectFolder = end === origin.base || this.disk.roots.includes(end);
    for (const name of this.disk.list(end)) {
      if (isProjectFolder ? !HOOK_NAME.test(name) : kind !== 'remote' && name.endsWith('.sample'))
        continue;
      const [inner, path] = [{ ...origin, via }, `${folder}/${name}`];
      // A hook may read a script in a folder beside it.
      const isFolder =
        !isProjectFolder && kind !== 'script' && this.disk.read(join(end, name))?.type === 'folder';
      if (isFolder && depth < MAX_HOOK_DEPTH) this.#addFolder(kind, inner, path, depth + 1);
      else {
        const file = this.#add(kind, inner, path);
        if (!isInside(end, file.end)) this.hookAndConfigPaths.add(file.end);
      }
    }
    return end;
  }

  /**
   * Adds links that replace a submodule's or a worktree's git folder, since git would follow them.
   */
  #addLinks(origin: Origin, folder: string, depth = 0): void {
    const { end, state, links } = this.#add('link', origin, folder);
    if (state?.type !== 'folder' || links.length > 0 || depth > MAX_MODULE_DEPTH) return;
    // A folder with either of these is a git folder, or is about to be one.
    if (depth > 0 && ['HEAD', 'objects'].some((it) => this.disk.read(join(end, it)))) return;
    this.watched.folders.add(end);
    for (const name of this.disk.list(end)) this.#addLinks(origin, `${folder}/${name}`, depth + 1);
  }

  /** Records each link on the way to `path`, and the file at the end. */
  #add(kind: GuardedFileKind, origin: Origin, path: string, extra: Partial<GuardedFile> = {}) {
    const { end, state, links } = this.#follow(origin.base, path);
    const via = [...origin.via];
    const record = (at: string, found: FileState) => {
      if (this.disk.isInRoots(at) || (kind === 'reserved' && at === path))
        this.#record(kind, { ...origin, via: [...via] }, at, found, extra);
    };
    for (const [at, link] of links) {
      record(at, link);
      if (!via.includes(at)) via.push(at);
    }
    if (state && (kind === 'reserved' || (kind !== 'link' && state.type !== 'folder')))
      record(end, state);
    if (kind === 'reserved') this.watched.paths.add(path);
    return { end, state, links, via };
  }

  #record(
    kind: GuardedFileKind,
    from: Origin,
    path: string,
    state: FileState,
    extra: Partial<GuardedFile>,
  ) {
    const names = from.ids.map((id) => `${id} ${relative(from.base, path)}`);
    // A new repository at an old one's path must not inherit what was accepted for the old one.
    const isInGitFolder = this.#gitFolders.has(from.base) && isInside(from.base, path);
    const keys = (isInGitFolder ? names : [path, ...names]).map((it) => `${kind} ${it}`);
    this.entries.push({ kind, path, state, keys, via: from.via, ...extra });
  }

  /**
   * Resolves a path and watches each segment. `escapes` is true if the result, or a link on the
   * way, is outside the roots, where it could be changed unnoticed.
   */
  #follow(base: string, path: string) {
    const traced = this.disk.trace(base, path);
    for (const visitedPath of traced.visited)
      if (this.disk.isInRoots(visitedPath)) this.watched.paths.add(visitedPath);
    const passed = [traced.end, ...traced.links.map(([at]) => at)];
    return { ...traced, escapes: !passed.every((it) => this.disk.isInRoots(it)) };
  }

  /** A root's own repository is also identified by its path, so a copy in its place is not new. */
  #originAt(base: string, via: string[]): Origin {
    const isOwn = this.disk.roots.some((root) => base === root || base === `${root}/.git`);
    return { base, ids: [this.disk.read(base)?.digest ?? base, ...(isOwn ? [base] : [])], via };
  }
}

/** The text of a `.git` or `commondir` file, trimmed as git trims it. */
function pathIn(state: FileState | undefined): string {
  if (state?.type !== 'file' || !state.content) return '';
  const text = escapePath(state.content).replace(/(?<![\r\n])[\r\n]+$/, '');
  return text.split('\0', 1)[0] ?? '';
}

function globalConfigs(env: NodeJS.ProcessEnv): string[] {
  const home = userHome(env);
  const xdg = join(env.XDG_CONFIG_HOME || join(home, '.config'), 'git/config');
  const user = env.GIT_CONFIG_GLOBAL ? [env.GIT_CONFIG_GLOBAL] : [xdg, join(home, '.gitconfig')];
  return [env.GIT_CONFIG_SYSTEM || '/etc/gitconfig', ...user];
}
