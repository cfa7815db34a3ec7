import { toByteString } from '../byte-string.js';
import { TimeSlicer } from '../files/time-slicer.js';
import { Watcher } from '../files/watcher.js';
import { type BytePath, isWithin, selfAndAncestors } from './byte-path.js';
import { isLarge } from './contents.js';
import { FileIndex, type IndexUpdate, isCurrent, versionOf } from './file-index.js';
import { isGitFolder, possibleGitFolders } from './git-layout.js';
import { LIMITS } from './limits.js';
import { annotateRefChanges, compareRefs, type RefChange, readRefs } from './refs.js';
import type { CachedVersionLookup } from './restore.js';
import { userGit } from './run-git.js';
import { Scan, type ScanContext } from './scan.js';
import { describeUpdate, type SnapshotDiff, timesOf } from './snapshot-diff.js';
import type { SnapshotStore } from './store.js';
import { storeScannedFiles } from './store-scanned-files.js';
import { type FileStats, isSameVersion, type Omission } from './version.js';
import { WorkTrees } from './work-trees.js';

/** During a command, a file that keeps changing is stored at most at this rate, in bytes per ms. */
const CHURN_RATE = 50;
/** A large file that changed this recently is probably still being written. */
const GROWING_MS = 1_000;

const IGNORE_FILE_OR_INDEX = /\/\.git(ignore|\/(.*\/)?index)$/s;

/** The folders to record, and the paths in them that are omitted regardless of their contents. */
export interface Coverage {
  roots: readonly BytePath[];
  alwaysOmitted: ReadonlyMap<BytePath, Omission>;
}

export interface SnapshotOptions {
  /**
   * `interim` postpones files that keep changing. `full` scans everything instead of using events.
   */
  kind?: 'interim' | 'full';
  /** Try again to store the files that there was no disk space for. */
  retriesUnstored?: boolean;
  /** The most to copy. Applies only with `isIdle`. */
  maxBytes?: number;
  /** Receives the changes, before the index is updated. */
  report?: (diff: SnapshotDiff) => Promise<void>;
  /** No command or job is open, so omitting a folder cannot hide its changes. */
  isIdle?: boolean;
  signal?: AbortSignal;
}

/**
 * Takes snapshots. A snapshot brings the file index and the stored contents up to date with the
 * disk, and reports the difference.
 */
export class Snapshotter {
  readonly index: FileIndex;
  readonly #store: SnapshotStore;
  readonly #watcher = new Watcher();
  /** The roots that have been fully scanned, with no file event lost since. */
  readonly #watched = new Set<BytePath>();
  #hardLinks: ReadonlySet<BytePath> = new Set();
  #lastSnapshotAt = 0;
  readonly #storedAt = new Map<BytePath, number>();

  constructor(store: SnapshotStore) {
    this.#store = store;
    this.index = new FileIndex(store);
  }

  /** Without file events, every snapshot has to scan every folder. */
  get hasEvents(): boolean {
    return this.#watcher.isWorking;
  }

  get mayHaveChanges(): boolean {
    return !this.hasEvents || this.#watcher.hasChanges;
  }

  /**
   * Finds what changed since the last snapshot of any process. The caller holds the store's lock.
   */
  async snapshot(coverage: Coverage, options: SnapshotOptions = {}): Promise<void> {
    try {
      await this.#snapshot(coverage, options);
    } catch (error) {
      this.#watched.clear();
      throw error;
    }
  }

  /** Reads what other processes have added to the index. The caller holds the store's lock. */
  catchUp(): void {
    if (!this.index.catchUp()) this.#watched.clear();
  }

  /** The stored version of a large file that has not changed since. The caller holds the lock. */
  readonly largeVersion: CachedVersionLookup = (path, stats) => {
    if (stats.size < LIMITS.largeBytes) return undefined;
    this.catchUp();
    const entry = this.index.get(path);
    return isCurrent(entry, stats) && isLarge(this.#store, entry?.id)
      ? versionOf(entry)
      : undefined;
  };

  close(): void {
    this.#watcher.close();
  }

  async #snapshot(coverage: Coverage, options: SnapshotOptions): Promise<void> {
    const { kind, retriesUnstored, report, isIdle = false } = options;
    const lastSnapshotAt = this.#lastSnapshotAt;
    this.#lastSnapshotAt = Date.now();
    const events = await this.#watcher.take();
    this.catchUp();
    if (!events) this.#watched.clear();
    const watched = [...this.#watched];
    const context = this.#contextFor(coverage, options, events);
    const scan = await this.#scan(context, kind === 'full' ? undefined : events);
    if (retriesUnstored) scan.addUnstored();
    if (kind === 'interim') this.#deferChurning(scan.unread);
    else if (isIdle) this.#storedAt.clear();
    await this.#storeContents(scan, context, isIdle ? options.maxBytes : undefined);

    const update: IndexUpdate = { entries: scan.entries, refs: new Map() };
    const refs = await this.#compareRefs(update, report !== undefined);
    const hadNoEvent = (path: BytePath) =>
      kind === 'full' &&
      watched.some((root) => isWithin(root, path)) &&
      ![...selfAndAncestors(path)].some((it) => events?.has(it));
    await report?.({
      ...describeUpdate(this.index, update, scan),
      refs,
      ...timesOf(scan, lastSnapshotAt, hadNoEvent),
    });
    this.index.save(update);
    if (isIdle) this.index.compact();
  }

  #contextFor(
    { roots: asked, alwaysOmitted }: Coverage,
    { kind, isIdle = false, signal }: SnapshotOptions,
    events: ReadonlySet<BytePath> = new Set(),
  ): ScanContext {
    const roots = [...new Set([...asked, ...this.#watched])];
    const hasNewRules = [...events].some((path) => IGNORE_FILE_OR_INDEX.test(path));
    return {
      index: this.index,
      watcher: this.#watcher,
      workTrees: new WorkTrees(this.#store, roots),
      slicer: new TimeSlicer(signal),
      home: toByteString(this.#store.home),
      roots,
      alwaysOmitted,
      isIdle,
      reclassifies: isIdle && (kind === 'full' || this.#watched.size === 0 || hasNewRules),
    };
  }

  /** Without `events`, it scans everything. */
  async #scan(context: ScanContext, events: ReadonlySet<BytePath> | undefined): Promise<Scan> {
    const { index, roots, reclassifies } = context;
    const scan = new Scan(context);
    const generated = reclassifies
      ? [...index.omitted].filter(([, why]) => why === 'generated')
      : [];
    await scan.add([
      ...roots.filter((root) => !events || !this.#watched.has(root)),
      ...(events ?? []),
      ...this.#hardLinks,
      ...generated.map(([path]) => path),
      // An excluded folder's mtime shows whether something was added to it or removed.
      ...[...context.alwaysOmitted].flatMap(([path, why]) => (why === 'excluded' ? path : [])),
    ]);
    // A file got a new hard link, and its other links may be anywhere.
    if ([...scan.hardLinks].some((path) => !this.#hardLinks.has(path))) await scan.add(roots);
    this.#hardLinks = scan.hardLinks;
    for (const root of roots) this.#watched.add(root);
    return scan;
  }

  async #storeContents(scan: Scan, context: ScanContext, maxBytes = Infinity): Promise<void> {
    const [isFirst, growth] = [this.index.size === 0, this.#store.growth];
    await storeScannedFiles(this.#store, scan.unread, scan.entries, {
      ...context,
      maxBytes: Math.min(maxBytes, LIMITS.copyBytes),
    });
    // The first snapshot creates no garbage, so it does not count towards the next collection.
    if (isFirst) this.#store.growth = growth;
  }

  /** Moves files that are changing rapidly from `unread` to a later snapshot. */
  #deferChurning(unread: Map<BytePath, FileStats>): void {
    const now = Date.now();
    for (const [path, { size, mtimeMs }] of unread) {
      const isGrowing = size >= LIMITS.largeBytes && now - mtimeMs < GROWING_MS;
      const isDue = now - (this.#storedAt.get(path) ?? 0) >= size / CHURN_RATE;
      if (isDue && !isGrowing) this.#storedAt.set(path, now);
      else if (unread.delete(path)) this.#watcher.markChanged(path);
    }
  }

  async #compareRefs(update: IndexUpdate, isWanted: boolean): Promise<RefChange[]> {
    const folders = new Set<BytePath>();
    for (const [path, entry] of update.entries) {
      const owners = possibleGitFolders(path);
      if (owners.length === 0 || isSameVersion(versionOf(this.index.get(path)), versionOf(entry)))
        continue;
      for (const owner of owners) folders.add(owner);
    }
    const all: RefChange[] = [];
    for (const folder of folders) {
      const before = this.index.repositories.get(folder) ?? new Map<string, string>();
      if (before.size === 0 && !isGitFolder(folder)) continue;
      const git = userGit(folder, this.#store.env);
      const after = await readRefs(folder, git);
      const changes = compareRefs(folder, before, after);
      if (changes.length === 0) continue;
      update.refs.set(folder, new Map(changes.map((it) => [it.name, it.after])));
      if (!isWanted || !this.#isInKnownRoot(folder)) continue;
      await annotateRefChanges(changes, { before, after }, git);
      for (const change of changes) all.push(change);
    }
    return all;
  }

  #isInKnownRoot(path: BytePath): boolean {
    return [...this.#watched].some((root) => isWithin(root, path) && this.index.get(root));
  }
}
