// Compares a repository's files, as the last snapshot has them, with what git has staged.

import { isDeepStrictEqual } from 'node:util';
import { fromByteString } from '../../byte-string.js';
import { lstatIfPresent } from '../../files/folders.js';
import {
  childOf,
  isWithin,
  parentOf,
  relativeTo,
  selfAndAncestors,
  toFsPath,
} from '../byte-path.js';
import { databaseOf } from '../databases.js';
import { type IndexEntry, isOmitted } from '../file-index.js';
import { isNeverRecorded } from '../omissions.js';
import { checkIgnore, fromList, type Git, quoted, toList } from '../run-git.js';
import { SetupChanges } from './setup-changes.js';
import { StagedFiles } from './staged-files.js';
import type { CheckpointSource, FileDifferences, UnstagedChanges, UnstagedFile } from './types.js';
import { UnrecordedFiles } from './unrecorded-files.js';

const RULES = /(^|\/)\.git(ignore|attributes|\/info\/\w+)$/;

/** How a path differs from what is staged. `name` may be a folder above the path. */
type PathStatus =
  | { kind: 'same' }
  | { kind: 'changed'; name: string; entry: IndexEntry }
  | { kind: 'removed' | 'omitted' | 'unrecorded'; name: string };

/** Compares incrementally: only paths that differed last time or have changed since are dirty. */
export class UnstagedFiles {
  readonly #source: CheckpointSource;
  readonly #staged: StagedFiles;
  readonly #setup = new SetupChanges();
  readonly #unrecorded: UnrecordedFiles;
  readonly #dirty = new Set<string>();
  /** Whether git ignores each path that the snapshot omits. */
  readonly #isIgnoredOmittedPath = new Map<string, boolean>();
  /** Every file has to be compared again. */
  #isStale = true;
  #hasAttributes = false;
  /** The cached result of `#classifyDirty`. Cleared when a path changes. */
  #classified: { recorded: FileDifferences; omittedPaths: string[] } | undefined;
  #last: { unrecorded: FileDifferences; comparison: UnstagedChanges } | undefined;

  constructor(source: CheckpointSource) {
    this.#source = source;
    this.#staged = new StagedFiles(source);
    this.#unrecorded = new UnrecordedFiles(source, this.#staged, this.#setup);
  }

  noteChange(name: string): void {
    this.#classified = undefined;
    if (RULES.test(name)) this.#isStale = true;
    if (/(^|\/|\.git)attributes$/.test(name)) this.#hasAttributes = true;
    if (isWithin('.git', name)) return;
    this.#dirty.add(name);
    this.#unrecorded.noteChange(name);
  }

  /**
   * Returns the same object as last time if no path has changed. If the repository has no index,
   * the commit `tip` counts as staged.
   */
  async compare(tip: string): Promise<UnstagedChanges> {
    const { folder, index, git } = this.#source;
    const updates = [this.#staged.update(tip), this.#setup.update(folder, index, git)];
    if ((await Promise.all(updates)).includes(true) || this.#isStale) this.#markAllDirty();
    for (const name of this.#unrecorded.findCaches()) this.noteChange(name);

    const last = this.#classified && this.#last;
    const { recorded, omittedPaths } = this.#classified ?? (await this.#classifyDirty());
    this.#classified = { recorded, omittedPaths };
    const unrecorded = await this.#unrecorded.compare(omittedPaths);
    if (last && isDeepStrictEqual(unrecorded, last.unrecorded)) return last.comparison;
    const comparison = await this.#select({
      files: [...recorded.files, ...unrecorded.files],
      removed: [...recorded.removed, ...unrecorded.removed],
      omitted: [...recorded.omitted, ...unrecorded.omitted],
    });
    this.#last = { unrecorded, comparison };
    return comparison;
  }

  #markAllDirty(): void {
    const { folder, index } = this.#source;
    for (const name of this.#staged.entries.keys()) this.noteChange(name);
    for (const [path] of index.entries()) {
      if (path !== folder && isWithin(folder, path)) this.noteChange(relativeTo(folder, path));
    }
    this.#isIgnoredOmittedPath.clear();
    this.#classified = undefined;
    this.#isStale = false;
  }

  /**
   * Compares the dirty paths, and clears those that equal what is staged. `omittedPaths` are the
   * paths that the snapshot omits and in which git may find something to commit.
   */
  async #classifyDirty(): Promise<{ recorded: FileDifferences; omittedPaths: string[] }> {
    const files: FileDifferences['files'] = [];
    const names = {
      removed: new Set<string>(),
      omitted: new Set<string>(),
      unrecorded: new Set<string>(),
    };
    const withStaged = new Set<string>();
    for (const dirtyName of this.#dirty) {
      const found = this.#examine(dirtyName);
      if (found.kind === 'same') this.#dirty.delete(dirtyName);
      else if (found.kind === 'changed') files.push(found);
      else names[found.kind].add(found.name);
      if (found.kind === 'unrecorded' && this.#staged.entries.has(dirtyName)) {
        withStaged.add(found.name);
      }
    }
    const unknown = [...names.unrecorded].filter((it) => !this.#isIgnoredOmittedPath.has(it));
    const ignored = await this.#ignoredAmong(unknown);
    for (const omittedPath of unknown)
      this.#isIgnoredOmittedPath.set(omittedPath, ignored.has(omittedPath));
    return {
      recorded: { files, removed: [...names.removed], omitted: [...names.omitted] },
      omittedPaths: [...names.unrecorded].filter(
        (omittedPath) =>
          withStaged.has(omittedPath) || !this.#isIgnoredOmittedPath.get(omittedPath),
      ),
    };
  }

  #examine(dirtyName: string): PathStatus {
    const staged = this.#staged.entries.get(dirtyName);
    const [name, entry] = this.#follow(dirtyName, staged === undefined);
    if (entry?.kind === 'generated' || entry?.kind === 'excluded') {
      return { kind: 'unrecorded', name };
    }
    if (!entry && isNeverRecorded(`/${name}`)) {
      return staged || this.#statsOf(name) ? { kind: 'unrecorded', name } : { kind: 'same' };
    }
    if (entry && (isOmitted(entry.kind) || this.#isRepository(name, entry))) {
      return { kind: 'omitted', name };
    }
    if (name === dirtyName) {
      if (entry?.id) {
        return treeEntryOf(entry) === staged ? { kind: 'same' } : { kind: 'changed', name, entry };
      }
      // The snapshot has no id for a submodule, nor for a file that is named like a git object.
      if (staged?.startsWith('160000')) return { kind: 'same' };
      if (entry?.kind === 'object') return staged ? { kind: 'same' } : { kind: 'omitted', name };
    }
    const isRemovedBySetup = this.#setup.entries.get(dirtyName) === '';
    return staged && !isRemovedBySetup ? { kind: 'removed', name } : { kind: 'same' };
  }

  /** Follows the path's segments while they are recorded folders. Returns where it stopped. */
  #follow(name: string, stopsAtRepository: boolean): [string, IndexEntry | undefined] {
    const { folder, index } = this.#source;
    for (let end = name.indexOf('/'); ; end = name.indexOf('/', end + 1)) {
      const reached = end < 0 ? name : name.slice(0, end);
      const entry = index.get(childOf(folder, reached));
      const stops = stopsAtRepository && entry && this.#isRepository(reached, entry);
      if (end < 0 || entry?.kind !== 'folder' || stops) return [reached, entry];
    }
  }

  /** Selects the differences that the thread made, and that are safe to restore. */
  async #select({ files: all, removed, omitted }: FileDifferences): Promise<UnstagedChanges> {
    const untracked = [...all.map(({ name }) => name), ...omitted].filter(
      (name) => !this.#staged.entries.has(name),
    );
    const [ignored, converted] = await Promise.all([
      this.#ignoredAmong(untracked),
      this.#convert(all),
    ]);
    const own = this.#ownAmong(
      all.map(({ name, entry }) => {
        const treeEntry = converted.get(name) ?? treeEntryOf(entry);
        return { name, entry, treeEntry: ignored.has(name) ? undefined : treeEntry };
      }),
    );
    const mayLoseIgnoreRule = own.filter(
      ({ name, treeEntry }) => !treeEntry && this.#mayLoseRule(name),
    );
    // A database and its journal files are included together or not at all.
    const unitOf = (name: string) => databaseOf(name) ?? name;
    const lost = new Set([...omitted, ...mayLoseIgnoreRule.map(({ name }) => name)].map(unitOf));
    const isLost = ({ name }: UnstagedFile) => lost.has(unitOf(name));
    return {
      staged: this.#staged.tree,
      files: own.filter((file) => !isLost(file)),
      removed,
      missing: [
        ...omitted.filter((name) => !ignored.has(name) && !this.#setup.hasAdded(name)),
        ...own.filter((file) => file.treeEntry && isLost(file)).map(({ name }) => name),
      ],
    };
  }

  /** Drops the files that equal what git has staged, or what setup made. */
  #ownAmong(files: UnstagedFile[]): UnstagedFile[] {
    const isOwn = ({ name, treeEntry }: UnstagedFile): boolean =>
      treeEntry
        ? ![this.#staged, this.#setup].some(({ entries }) => entries.get(name) === treeEntry)
        : !this.#setup.hasAdded(name) && !this.#setup.hasAdded(databaseOf(name) ?? name);
    const own = new Set(files.filter(isOwn).map(({ name }) => name));
    for (const { name } of files) {
      if (!own.has(name) && !databaseOf(name)) this.#dirty.delete(name);
    }
    // A journal file is kept with its database, whoever created it.
    return files.filter(({ name }) => own.has(name) || own.has(databaseOf(name) ?? name));
  }

  /**
   * Whether a rebuild would lack a .gitignore above this file, or have another version of one. An
   * ignored file restored without its rule would get committed.
   */
  #mayLoseRule(name: string): boolean {
    const { folder, index } = this.#source;
    return [...selfAndAncestors(parentOf(`/${name}`))].some((above) => {
      const rules = childOf(above, '.gitignore').slice(1);
      if (this.#setup.entries.has(rules)) return true;
      const entry = index.get(childOf(folder, rules));
      if (!entry) return false;
      const isAdded = this.#setup.hasAdded(rules) && !this.#staged.entries.has(rules);
      return isAdded || isOmitted(entry.kind);
    });
  }

  #isRepository(name: string, { kind }: IndexEntry): boolean {
    const { folder, index } = this.#source;
    return kind === 'folder' && index.get(`${folder}/${name}/.git`) !== undefined;
  }

  #statsOf(name: string): ReturnType<typeof lstatIfPresent> {
    return lstatIfPresent(toFsPath(childOf(this.#source.folder, name)));
  }

  async #ignoredAmong(names: string[]): Promise<Set<string>> {
    if (names.length === 0) return new Set();
    const workTree = fromByteString(this.#source.folder);
    const exclude = ['-c', `core.excludesFile=${workTree}/.git/info/exclude`];
    const git: Git = (args, options) => this.#source.git([...exclude, ...args], options);
    return new Set(await checkIgnore(git, names, { workTree, usesIndex: false }));
  }

  /**
   * With attributes such as `eol=crlf`, git commits different bytes than the file has. Returns the
   * `MODE ID` that git would commit for each name.
   */
  async #convert(files: FileDifferences['files']): Promise<Map<string, string>> {
    const plain = files.filter(({ entry }) => this.#hasAttributes && entry.kind === 'file');
    if (plain.length === 0) return new Map();
    const input = toList(plain.map(({ name }) => quoted(name)));
    const ids = await this.#source
      .repository(['hash-object', '-w', '--stdin-paths'], { input })
      .then(fromList, () => []);
    return new Map(plain.map(({ name, entry }, n) => [name, treeEntryOf(entry, ids[n])]));
  }
}

function treeEntryOf(entry: IndexEntry, id = entry.id): string {
  if (entry.kind === 'link') return `120000 ${id}`;
  return `${entry.mode & 0o100 ? '100755' : '100644'} ${id}`;
}
