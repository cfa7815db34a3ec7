import { readdirSync, type Stats } from 'node:fs';
import { counted } from '../../core/wording.js';
import { hasCode } from '../files/file-error.js';
import { hasStableCtime, lstatIfPresent } from '../files/folders.js';
import type { TimeSlicer } from '../files/time-slicer.js';
import type { Watcher } from '../files/watcher.js';
import { type BytePath, childOf, parentOf, toFsPath } from './byte-path.js';
import { type FileIndex, type IndexEntry, isCurrent, isOmitted, timeOf } from './file-index.js';
import { objectName } from './git-layout.js';
import { LIMITS, ProjectTooLarge } from './limits.js';
import {
  confirmOmissions,
  guessFileOmission,
  guessFolderOmission,
  isNeverRecorded,
  type OmissionGuess,
} from './omissions.js';
import { type FileStats, modeOf, type Omission, pickStats } from './version.js';
import type { WorkTrees } from './work-trees.js';

export interface ScanContext {
  index: FileIndex;
  watcher: Watcher;
  workTrees: WorkTrees;
  slicer: TimeSlicer;
  /** Tenon's own folder. */
  home: BytePath;
  roots: readonly BytePath[];
  /** Paths that are omitted regardless of their contents. */
  alwaysOmitted: ReadonlyMap<BytePath, Omission>;
  /**
   * Decide again for every folder whether to omit it. Otherwise that is decided only for new ones.
   */
  reclassifies: boolean;
  /** No command or job is open. */
  isIdle: boolean;
}

/**
 * Compares some paths, and everything below them, with the file index. It uses only stats: it reads
 * no file and follows no link.
 */
export class Scan {
  /** The entries that differ from the index, except the files in `unread`. */
  readonly entries = new Map<BytePath, IndexEntry | undefined>();
  /** The files that are new or may have changed, whose contents have yet to be stored. */
  readonly unread = new Map<BytePath, FileStats>();
  /** Folders that switched between recorded and omitted. That is not a change to their contents. */
  readonly reclassified = new Set<BytePath>();
  /** Files with several hard links. A write through another link causes no event for this path. */
  readonly hardLinks = new Set<BytePath>();
  readonly #context: ScanContext;
  readonly #listed = new Set<BytePath>();
  readonly #pending: [BytePath, Stats][] = [];
  #guesses = new Map<BytePath, OmissionGuess>();
  #growth = 0;

  constructor(context: ScanContext) {
    this.#context = context;
  }

  async add(paths: Iterable<BytePath>): Promise<void> {
    const { index, roots, slicer } = this.#context;
    for (const path of [...paths].sort()) {
      const parent = parentOf(path);
      const folder = this.entries.has(parent) ? this.entries.get(parent) : index.get(parent);
      const isCovered = this.#listed.has(parent) || this.#listed.has(path);
      if (isCovered || (folder?.kind !== 'folder' && !roots.includes(path))) continue;
      this.#visit(path, index.get(path));
      await this.#descend();
      if (slicer.isDue) await slicer.pause();
    }
    while (this.#guesses.size > 0) await this.#confirmGuesses();
  }

  /** Adds the unchanged files that an earlier snapshot had no disk space for. */
  addUnstored(): void {
    for (const [path, why] of this.#context.index.omitted) {
      if (why !== 'large' || this.entries.has(path)) continue;
      const stats = lstatIfPresent(toFsPath(path));
      if (stats?.isFile()) this.unread.set(path, pickStats(stats));
    }
  }

  #visit(path: BytePath, known: IndexEntry | undefined): void {
    if (isNeverRecorded(path)) return;
    const stats = lstatIfPresent(toFsPath(path));
    if (!stats || !(stats.isFile() || stats.isDirectory() || stats.isSymbolicLink())) {
      if (known) this.#set(path, undefined);
      return;
    }
    if (!known && this.#context.index.size + ++this.#growth > LIMITS.entries) {
      throw new ProjectTooLarge(`The project has more than ${counted(LIMITS.entries, 'file')}.`);
    }
    const alwaysOmitted = this.#context.alwaysOmitted.get(path);
    if (alwaysOmitted) this.#omit(path, stats, alwaysOmitted);
    else if (stats.isDirectory()) this.#pending.push([path, stats]);
    else this.#visitFile(path, stats, known);
  }

  #visitFile(path: BytePath, stats: Stats, known: IndexEntry | undefined): void {
    if (stats.nlink > 1 && !objectName(path)) this.hardLinks.add(path);
    if (isCurrent(known, stats) && known?.kind !== 'excluded') return;
    if (known?.kind === 'folder') this.#forgetBelow(path);
    const guess = guessFileOmission(path);
    if (guess) this.#guesses.set(path, guess);
    else this.unread.set(path, pickStats(stats));
  }

  async #descend(): Promise<void> {
    const { slicer } = this.#context;
    for (let next = this.#pending.pop(); next; next = this.#pending.pop()) {
      this.#visitFolder(...next, true);
      if (slicer.isDue) await slicer.pause();
    }
  }

  #visitFolder(folder: BytePath, stats: Stats, mayGuess: boolean): void {
    const { index, watcher, roots, reclassifies, isIdle } = this.#context;
    const [known, isRoot] = [index.get(folder), roots.includes(folder)];
    if (known?.kind === 'generated' && !reclassifies && !isRoot) return;
    watcher.add(folder, isRoot);
    const names = namesIn(folder);
    // A recorded folder that became unreadable keeps its entries, which are the best known state.
    if (!names && known?.kind !== 'folder') return void this.#omit(folder, stats, 'unreadable');
    const mayBeOmitted = mayGuess && !isRoot && (reclassifies || known?.kind !== 'folder');
    const guess =
      mayBeOmitted && names && guessFolderOmission(folder, names, known?.kind === 'folder');
    if (guess) return void this.#guesses.set(folder, guess);

    if (known ? isOmitted(known.kind) : isRoot) this.reclassified.add(folder);
    if (known?.kind !== 'folder' || known.mode !== modeOf(stats)) {
      this.entries.set(folder, entryFor('folder', stats));
    }
    this.#listed.add(folder);
    if (!names) return;
    const entries = index.entriesIn(folder);
    let found = 0;
    for (const name of names) {
      const entry = entries?.get(name);
      if (entry) found += 1;
      // Skip git's many object files when idle, because only an operation could have damaged them.
      if (entry?.kind !== 'object' || !isIdle) this.#visit(childOf(folder, name), entry);
    }
    if (!entries || found === entries.size) return;
    const present = new Set(names);
    for (const name of entries.keys()) {
      if (!present.has(name)) this.#set(childOf(folder, name), undefined);
    }
  }

  async #confirmGuesses(): Promise<void> {
    const guesses = this.#guesses;
    this.#guesses = new Map();
    const omitted = await confirmOmissions(guesses, this.#context.workTrees);
    for (const path of guesses.keys()) {
      const [stats, why] = [lstatIfPresent(toFsPath(path)), omitted.get(path)];
      if (!stats) this.#set(path, undefined);
      else if (why) this.#omit(path, stats, why);
      else if (stats.isDirectory()) this.#visitFolder(path, stats, false);
      else this.unread.set(path, pickStats(stats));
    }
    await this.#descend();
  }

  #omit(path: BytePath, stats: Stats, why: Omission): void {
    const known = this.#context.index.get(path);
    const entry = entryFor(why, stats);
    // Changes inside generated folders and inside Tenon's home are not worth reporting.
    const isWatched = !stats.isDirectory() || (why === 'excluded' && path !== this.#context.home);
    const isUnchanged = known?.kind === why && (!isWatched || known.time === timeOf(stats));
    if (known?.kind === 'folder' && stats.isDirectory()) this.reclassified.add(path);
    if (!isUnchanged) this.#set(path, { ...entry, time: timeOf(stats) });
    this.#context.watcher.remove(path);
  }

  #set(path: BytePath, entry: IndexEntry | undefined): void {
    this.entries.set(path, entry);
    this.#forgetBelow(path);
  }

  #forgetBelow(folder: BytePath): void {
    this.#context.watcher.remove(folder);
    for (const name of this.#context.index.entriesIn(folder)?.keys() ?? []) {
      this.#set(childOf(folder, name), undefined);
    }
  }
}

export function entryFor(kind: IndexEntry['kind'], stats: FileStats): IndexEntry {
  const time = hasStableCtime(stats) ? timeOf(stats) : 0;
  return { kind, id: undefined, mode: modeOf(stats), size: stats.size, ino: stats.ino, time };
}

/** Returns undefined if permissions deny access. */
function namesIn(folder: BytePath): string[] | undefined {
  try {
    // Reading `folder/.` also requires the search permission, which is needed to stat the entries.
    return readdirSync(toFsPath(`${folder}/.`), 'latin1');
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR')) return [];
    if (hasCode(error, 'EACCES', 'EPERM', 'ENAMETOOLONG')) return undefined;
    throw error;
  }
}
