// Finds the files that git would commit in paths that snapshots omit, such as dependency folders
// and caches.

import { readdirSync } from 'node:fs';
import { fromByteString, toByteString } from '../../byte-string.js';
import { lstatIfPresent } from '../../files/folders.js';
import { type BytePath, childOf, relativeTo, selfAndAncestors, toFsPath } from '../byte-path.js';
import { storeFile } from '../contents.js';
import { databaseOf, filesOf } from '../databases.js';
import { type IndexEntry, isCurrent } from '../file-index.js';
import { LIMITS } from '../limits.js';
import { guessFileOmission, isNeverRecorded } from '../omissions.js';
import { fromList } from '../run-git.js';
import { entryFor } from '../scan.js';
import type { FileStats } from '../version.js';
import type { SetupChanges } from './setup-changes.js';
import { SIZE_LIMITS } from './size-limits.js';
import type { StagedFiles } from './staged-files.js';
import type { CheckpointSource, FileDifferences } from './types.js';

/** These files are not watched, so every checkpoint has to stat each of them. */
const MAX_FILES_PER_PATH = 1_000;
/** With more omitted paths than this, git lists the whole repository instead. */
const MAX_ARGUMENTS = 200;

export class UnrecordedFiles {
  readonly #source: CheckpointSource;
  readonly #staged: StagedFiles;
  readonly #setup: SetupChanges;
  /** The recorded folders, each with its stats at the last search for caches. */
  readonly #folders = new Map<BytePath, IndexEntry | undefined>();
  #stored = { since: 0, entries: new Map<string, IndexEntry>() };

  constructor(source: CheckpointSource, staged: StagedFiles, setup: SetupChanges) {
    [this.#source, this.#staged, this.#setup] = [source, staged, setup];
    this.#folders.set(source.folder, undefined);
  }

  noteChange(name: string): void {
    const path = childOf(this.#source.folder, name);
    if (this.#source.index.get(path)?.kind === 'folder') this.#folders.set(path, undefined);
    else this.#folders.delete(path);
  }

  /**
   * Yields the caches in the folders that have changed. The file index has no entries for caches.
   */
  *findCaches(): Generator<string> {
    for (const [folder, known] of this.#folders) {
      const stats = lstatIfPresent(toFsPath(folder));
      if (!stats?.isDirectory() || isCurrent(known, stats)) continue;
      this.#folders.set(folder, entryFor('folder', stats));
      const paths = namesIn(folder).map((name) => childOf(folder, name));
      yield* paths.filter(isNeverRecorded).map((path) => relativeTo(this.#source.folder, path));
    }
  }

  /** Asks git which files in these paths differ from what is staged, and stores their contents. */
  async compare(omittedPaths: readonly string[]): Promise<FileDifferences> {
    const found: FileDifferences = { files: [], removed: [], omitted: [] };
    const present: { name: string; stats: FileStats }[] = [];
    for (const [omittedPath, all] of await this.#listByOmittedPath(omittedPaths)) {
      const hasTooManyFiles = all.length > MAX_FILES_PER_PATH;
      const names = hasTooManyFiles ? all.filter((name) => !this.#setup.entries.has(name)) : all;
      if (names.length > MAX_FILES_PER_PATH) {
        found.omitted.push(omittedPath);
        continue;
      }
      for (const name of new Set(names.flatMap(withRestOfDatabase))) {
        const stats = lstatIfPresent(toFsPath(childOf(this.#source.folder, name)));
        const staged = this.#staged.entries.get(name);
        if (stats?.isFile() || stats?.isSymbolicLink()) present.push({ name, stats });
        // Git lists a folder only if it is another repository.
        else if (stats && (!staged || staged.startsWith('160000'))) found.omitted.push(name);
        else if (staged && this.#setup.entries.get(name) !== '') found.removed.push(name);
      }
    }
    let remaining = SIZE_LIMITS.own;
    for (const { name, stats } of present.sort((a, b) => a.stats.size - b.stats.size)) {
      remaining -= stats.size;
      const entry = remaining >= 0 ? await this.#store(name, stats) : undefined;
      if (entry?.id) found.files.push({ name, entry });
      else found.omitted.push(name);
    }
    return found;
  }

  /** The files that are changed, removed, or new and not ignored. */
  async #listByOmittedPath(omittedPaths: readonly string[]): Promise<Map<string, string[]>> {
    const byOmittedPath = new Map(
      omittedPaths.map((omittedPath): [string, string[]] => [omittedPath, []]),
    );
    if (omittedPaths.length === 0) return byOmittedPath;
    // A command-line argument cannot hold a name that is not UTF-8.
    const canBeNamed =
      omittedPaths.length <= MAX_ARGUMENTS &&
      omittedPaths.every(
        (omittedPath) => toByteString(fromByteString(omittedPath)) === omittedPath,
      );
    const exclude = fromByteString(`${this.#source.folder}/.git/info/exclude`);
    const listed = await this.#staged.git([
      ...['-c', `core.excludesFile=${exclude}`, '--literal-pathspecs'],
      ...['ls-files', '-z', '--modified', '--others', '--exclude-standard', '--'],
      ...(canBeNamed ? omittedPaths.map(fromByteString) : []),
    ]);
    for (const name of fromList(listed, '\0').map((it) => it.replace(/\/$/, ''))) {
      for (const path of selfAndAncestors(`/${name}`)) byOmittedPath.get(path.slice(1))?.push(name);
    }
    return byOmittedPath;
  }

  /** Returns undefined for a credential or an unreadable file. */
  async #store(name: string, stats: FileStats): Promise<IndexEntry | undefined> {
    // Nothing in the store refers to these contents, so they survive garbage collection only during
    // the grace period. Store them again before it ends.
    if (Date.now() - this.#stored.since > LIMITS.graceMs / 2) {
      this.#stored = { since: Date.now(), entries: new Map() };
    }
    const [path, known] = [childOf(this.#source.folder, name), this.#stored.entries.get(name)];
    if (isCurrent(known, stats)) return known;
    if (guessFileOmission(path)) return undefined;
    const statEntry = entryFor('file', stats);
    const version = await storeFile(this.#source.store, path, stats).catch(() => undefined);
    if (!version) return undefined;
    const entry = { ...statEntry, ...version };
    this.#stored.entries.set(name, entry);
    return entry;
  }
}

/** Adds a database's journal files, which it needs even if git ignores them. */
function withRestOfDatabase(name: string): string[] {
  const database = databaseOf(name);
  return database ? filesOf(database) : [name];
}

function namesIn(folder: BytePath): string[] {
  try {
    return readdirSync(toFsPath(folder), 'latin1');
  } catch {
    return [];
  }
}
