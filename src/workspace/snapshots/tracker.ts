import { type BytePath, isWithin, upFrom } from './byte-path.js';
import { type Difference, describeUpdate } from './difference.js';
import { FileIndex, type Update, versionOf } from './file-index.js';
import { isGitFolder, possibleOwners } from './git-layout.js';
import { takeIn } from './intake.js';
import { LIMITS } from './limits.js';
import { Pacer } from './pacer.js';
import { annotate, compareRefs, type RefChange, readRefs } from './refs.js';
import { userGit } from './run-git.js';
import { Scan, type ScanSetting } from './scan.js';
import type { SnapshotStore } from './store.js';
import { isSame, type Omission, type Status } from './version.js';
import { Watcher } from './watcher.js';
import { WorkTrees } from './work-trees.js';

/** While a command runs, a file that keeps changing is stored no faster than this, in bytes per ms. */
const CHURN_RATE = 50;
/** A large file that has changed this lately is probably still being written. */
const GROWING_MS = 1_000;

const DECIDES_WHAT_GIT_TRACKS = /\/\.git(ignore|\/(.*\/)?index)$/s;

/** The folders to record, and the paths in them that are left out whatever they hold. */
export interface Coverage {
  roots: readonly BytePath[];
  barred: ReadonlyMap<BytePath, Omission>;
}

export interface LookOptions {
  /** `interim` passes over files that keep changing, and `thorough` does not rely on events. */
  kind?: 'interim' | 'thorough';
  /** Tries again to store the files for which there was no room. */
  retries?: boolean;
  /** The most that it may copy, if no step is under way. */
  maxBytes?: number;
  /** Hears what has changed, before the index forgets the earlier state. */
  report?: (difference: Difference) => Promise<void>;
  /** No step is under way, so folders may be left out or taken in without hiding its changes. */
  isQuiet?: boolean;
  signal?: AbortSignal;
}

/** Keeps the index, and the contents in the store, up to date with the disk. */
export class Tracker {
  readonly index: FileIndex;
  readonly #store: SnapshotStore;
  readonly #watcher = new Watcher();
  /** The roots that have been scanned since the watcher was last known to have missed nothing. */
  readonly #watched = new Set<BytePath>();
  #hardLinks: ReadonlySet<BytePath> = new Set();
  readonly #storedAt = new Map<BytePath, number>();

  constructor(store: SnapshotStore) {
    this.#store = store;
    this.index = new FileIndex(store);
  }

  /** Without events, each look has to scan every folder. */
  get hasEvents(): boolean {
    return this.#watcher.isWorking;
  }

  get mayHaveChanges(): boolean {
    return !this.hasEvents || this.#watcher.hasNews;
  }

  /** Finds what has changed since any process last looked. The caller holds the store's lock. */
  async look(coverage: Coverage, options: LookOptions = {}): Promise<void> {
    try {
      await this.#look(coverage, options);
    } catch (error) {
      this.#watched.clear();
      throw error;
    }
  }

  close(): void {
    this.#watcher.close();
  }

  async #look(coverage: Coverage, options: LookOptions): Promise<void> {
    const { index } = this;
    const { kind, retries, report, isQuiet = false, signal } = options;
    const announced = await this.#watcher.take();
    if (!index.catchUp() || !announced) this.#watched.clear();
    const roots = [...new Set([...coverage.roots, ...this.#watched])];
    const trusted = [...this.#watched];
    const hasNewRules = [...(announced ?? [])].some((path) => DECIDES_WHAT_GIT_TRACKS.test(path));
    const setting = {
      index,
      roots,
      barred: coverage.barred,
      watcher: this.#watcher,
      workTrees: new WorkTrees(this.#store, roots),
      isQuiet,
      pacer: new Pacer(signal),
      isJudging: isQuiet && (kind === 'thorough' || trusted.length === 0 || hasNewRules),
    };
    const unwatched = roots.filter((root) => kind === 'thorough' || !this.#watched.has(root));
    const scan = await this.#scan(setting, [...unwatched, ...(announced ?? [])]);
    if (retries) scan.addUnstored();
    for (const root of roots) this.#watched.add(root);
    if (kind === 'interim') this.#deferChurning(scan.unread);
    else if (isQuiet) this.#storedAt.clear();

    const { entries, unread } = scan;
    const [isFirst, growth] = [index.size === 0, this.#store.growth];
    const maxBytes = Math.min((isQuiet && options.maxBytes) || Infinity, LIMITS.copyBytes);
    await takeIn(this.#store, unread, entries, { ...setting, maxBytes });
    // The first snapshot leaves no garbage.
    if (isFirst) this.#store.growth = growth;
    const update: Update = { entries, refs: new Map() };
    const refs = await this.#compareRefs(update, report !== undefined);
    if (report) {
      const wasAnnounced = (path: BytePath) => [...upFrom(path)].some((it) => announced?.has(it));
      const silent = (kind === 'thorough' ? [...unread] : []).filter(
        ([path]) => trusted.some((root) => isWithin(root, path)) && !wasAnnounced(path),
      );
      const unannounced = new Map(silent.map(([path, { ctimeMs }]) => [path, ctimeMs]));
      await report({ ...describeUpdate(index, update, scan), refs, unannounced });
    }
    index.save(update);
  }

  async #scan(setting: ScanSetting, paths: readonly BytePath[]): Promise<Scan> {
    const { index, roots, isJudging } = setting;
    const scan = new Scan(setting);
    const generated = isJudging ? [...index.omitted].filter(([, why]) => why === 'generated') : [];
    await scan.add([...paths, ...this.#hardLinks, ...generated.map(([path]) => path)]);
    // Where one name of a file is new, another may be anywhere.
    if ([...scan.hardLinks].some((path) => !this.#hardLinks.has(path))) await scan.add(roots);
    this.#hardLinks = scan.hardLinks;
    return scan;
  }

  #deferChurning(unread: Map<BytePath, Status>): void {
    const now = Date.now();
    for (const [path, { size, mtimeMs }] of unread) {
      const isGrowing = size >= LIMITS.largeBytes && now - mtimeMs < GROWING_MS;
      const isDue = now - (this.#storedAt.get(path) ?? 0) >= size / CHURN_RATE;
      if (isDue && !isGrowing) this.#storedAt.set(path, now);
      else if (unread.delete(path)) this.#watcher.remind(path);
    }
  }

  async #compareRefs(update: Update, isWanted: boolean): Promise<RefChange[]> {
    const folders = new Set<BytePath>();
    for (const [path, entry] of update.entries) {
      const owners = possibleOwners(path);
      if (owners.length === 0 || isSame(versionOf(this.index.get(path)), versionOf(entry)))
        continue;
      for (const owner of owners) folders.add(owner);
    }
    const all: RefChange[] = [];
    for (const folder of folders) {
      const before = this.index.repositories.get(folder);
      if (!before && !isGitFolder(folder)) continue;
      const git = userGit(folder, this.#store.env);
      const after = await readRefs(folder, git);
      const changes = compareRefs(folder, before ?? new Map(), after);
      if (changes.length === 0) continue;
      update.refs.set(folder, new Map(changes.map((it) => [it.name, it.after])));
      // Refs that git could not read before, or that were not looked at, are not new.
      const isNew = !this.index.get(`${folder}/HEAD`) && this.#isInKnownRoot(folder);
      if (!isWanted || (!before && !isNew)) continue;
      if (before) await annotate(changes, { before, after }, git);
      for (const change of changes) all.push(change);
    }
    return all;
  }

  #isInKnownRoot(path: BytePath): boolean {
    return [...this.#watched].some((root) => isWithin(root, path) && this.index.get(root));
  }
}
