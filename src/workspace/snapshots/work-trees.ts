// What git says of files in a work tree: whether it ignores them, tracks them, or has their
// content.

import { fromByteString } from '../byte-string.js';
import { lstatIfPresent } from '../files/folders.js';
import { groupBy } from '../group-by.js';
import { type BytePath, below, childOf, onDisk, parentOf, upFrom } from './byte-path.js';
import { checkIgnore, fromList, type Git, sizesOf, toList, userGit } from './run-git.js';
import type { SnapshotStore } from './store.js';
import type { Status } from './version.js';

/** Asking git costs as much as copying this many files. */
const WORTH_ASKING = 50;
/** With more paths than this, listing all that git tracks is quicker than naming them. */
const MAX_ARGUMENTS = 100;

/** The work trees in some folders. A repository above those folders does not count. */
export class WorkTrees {
  readonly #store: SnapshotStore;
  readonly #roots: readonly BytePath[];
  readonly #tops = new Map<BytePath, BytePath>();

  constructor(store: SnapshotStore, roots: readonly BytePath[]) {
    this.#store = store;
    this.#roots = roots;
  }

  /** Those that git ignores, and neither tracks nor tracks anything in. */
  ignoredAmong(paths: Iterable<BytePath>): Promise<Set<BytePath>> {
    return this.#select(paths, async (top, names) => {
      // Outside a repository, .gitignore files still say what is ignored.
      const git = hasGit(top) ? this.#gitIn(top) : this.#store.git;
      return checkIgnore(git, names, {
        workTree: fromByteString(top),
        index: hasGit(top) ? undefined : this.#store.temporary(),
        usesIndex: true,
      });
    });
  }

  /** Those that git tracks, or tracks anything in. */
  trackedAmong(paths: Iterable<BytePath>): Promise<Set<BytePath>> {
    return this.#select(paths, async (top, names) => {
      if (!hasGit(top)) return [];
      const only = names.length > MAX_ARGUMENTS ? [] : names.map(fromByteString);
      const listed = await this.#gitIn(top)([
        '--literal-pathspecs',
        'ls-files',
        '-z',
        '--',
        ...only,
      ]);
      const tracked = new Set(fromList(listed, '\0').flatMap((name) => [...upFrom(`/${name}`)]));
      return names.filter((name) => tracked.has(`/${name}`));
    });
  }

  /** Those that have the given id in the index, or in one of these revisions. */
  inGitAmong(
    ids: ReadonlyMap<BytePath, string>,
    revisions: readonly string[],
  ): Promise<Set<BytePath>> {
    const places = [':0', ...revisions];
    return this.#select(ids.keys(), async (top, all) => {
      const names = all.filter((name) => !name.includes('\n'));
      const input = toList(names.flatMap((name) => places.map((it) => `${it}:${name}`)));
      const args = ['cat-file', '--batch-check=%(objectname)'];
      const found = fromList(await this.#gitIn(top)(args, { input }));
      return names.filter((name, n) => {
        const own = found.slice(n * places.length, (n + 1) * places.length);
        return own.includes(ids.get(childOf(top, name)) ?? '');
      });
    });
  }

  /**
   * The ids of the files that are, byte for byte, what git has staged. The store keeps git's
   * objects anyway, so such a file need be neither read nor copied.
   */
  async storedIds(files: ReadonlyMap<BytePath, Status>): Promise<Map<BytePath, string>> {
    const ids = new Map<BytePath, string>();
    if (files.size < WORTH_ASKING) return ids;
    for (const [top, names] of this.#byWorkTree(files.keys())) {
      if (names.length < WORTH_ASKING || !hasGit(top)) continue;
      const staged = await this.#unchangedIn(top).catch(() => []);
      for (const { name, id, size } of staged) {
        const path = childOf(top, name);
        // Git's conversions of line endings and encodings show in the size.
        if (files.get(path)?.size === size) ids.set(path, id);
      }
    }
    return ids;
  }

  async #unchangedIn(top: BytePath): Promise<{ name: string; id: string; size?: number }[]> {
    const [git, workTree] = [this.#gitIn(top), fromByteString(top)];
    const listStaged = async () => {
      const listed = await git(['ls-files', '-z', '--stage', '-v', '--', ':(attr:!filter)']);
      // H excludes the entries that git was told not to compare with their files.
      const rows = [...listed.matchAll(/(?<=^|\0)H \d+ (\w{40}) 0\t([^\0]*)/g)];
      const sizes = await sizesOf(
        this.#store.git,
        rows.map(([, id = '']) => id),
      );
      return rows.map(([, id = '', name = '']) => ({ name, id, size: sizes.get(id) }));
    };
    // The store's own settings make git compare every byte, and run none of the project's filters.
    const listChanged = async () => {
      const index = fromByteString((await git(['rev-parse', '--git-path', 'index'])).trimEnd());
      const args = ['diff-files', '-z', '--name-only', '--ignore-submodules'];
      return new Set(fromList(await this.#store.git(args, { index, workTree }), '\0'));
    };
    const [staged, changed] = await Promise.all([listStaged(), listChanged()]);
    return staged.filter(({ name }) => !changed.has(name));
  }

  /** A repository that git cannot read selects nothing. */
  async #select(
    paths: Iterable<BytePath>,
    ask: (top: BytePath, names: string[]) => Promise<string[]>,
  ): Promise<Set<BytePath>> {
    const selected = new Set<BytePath>();
    for (const [top, names] of this.#byWorkTree(paths)) {
      for (const name of await ask(top, names).catch(() => [])) selected.add(childOf(top, name));
    }
    return selected;
  }

  #gitIn(top: BytePath): Git {
    const git = userGit(childOf(top, '.git'), this.#store.env);
    return (args, options) => git(args, { ...options, workTree: fromByteString(top) });
  }

  #byWorkTree(paths: Iterable<BytePath>): Map<BytePath, string[]> {
    const groups = groupBy(paths, (path) => this.#topOf(parentOf(path)));
    return new Map([...groups].map(([top, group]) => [top, group.map((it) => below(top, it))]));
  }

  #topOf(folder: BytePath): BytePath {
    let top = this.#tops.get(folder);
    if (top) return top;
    const isTop = folder === '/' || this.#roots.includes(folder) || hasGit(folder);
    top = isTop ? folder : this.#topOf(parentOf(folder));
    this.#tops.set(folder, top);
    return top;
  }
}

function hasGit(folder: BytePath): boolean {
  return lstatIfPresent(onDisk(childOf(folder, '.git'))) !== undefined;
}
