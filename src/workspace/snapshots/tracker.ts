import { toByteString } from '../byte-string.js';
import { Pacer } from '../files/pacer.js';
import { Watcher } from '../files/watcher.js';
import { type BytePath, isWithin, upFrom } from './byte-path.js';
import { isLarge } from './contents.js';
import { type Difference, describeUpdate, timesOf } from './difference.js';
import { FileIndex, isCurrent, type Update, versionOf } from './file-index.js';
import { isGitFolder, possibleOwners } from './git-layout.js';
import { takeIn } from './intake.js';
import { LIMITS } from './limits.js';
import { annotate, compareRefs, type RefChange, readRefs } from './refs.js';
import type { KnownVersion } from './restore.js';
import { userGit } from './run-git.js';
import { Scan, type ScanSetting } from './scan.js';
import type { SnapshotStore } from './store.js';
import { isSame, type Omission, type Status } from './version.js';
import { WorkTrees } from './work-trees.js';

/**
 * While a command runs, a file that keeps changing is stored no faster than this, in bytes per ms.
 */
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
  /** `interim` passes over files that keep changing, and `full` does not rely on events. */
  kind?: 'interim' | 'full';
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
  #lookedAt = 0;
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

  /** Reads what other processes have added to the index. The caller holds the store's lock. */
  catchUp(): void {
    if (!this.index.catchUp()) this.#watched.clear();
  }

  /** The stored version of a large file that has not changed since. The caller holds the lock. */
  readonly largeVersion: KnownVersion = (path, stats) => {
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

  async #look(coverage: Coverage, options: LookOptions): Promise<void> {
    const { kind, retries, report, isQuiet = false } = options;
    const lastLook = this.#lookedAt;
    this.#lookedAt = Date.now();
    const events = await this.#watcher.take();
    this.catchUp();
    if (!events) this.#watched.clear();
    const watched = [...this.#watched];
    const setting = this.#settingFor(coverage, options, events);
    const scan = await this.#scan(setting, kind === 'full' ? undefined : events);
    if (retries) scan.addUnstored();
    if (kind === 'interim') this.#deferChurning(scan.unread);
    else if (isQuiet) this.#storedAt.clear();
    await this.#storeContents(scan, setting, isQuiet ? options.maxBytes : undefined);

    const update: Update = { entries: scan.entries, refs: new Map() };
    const refs = await this.#compareRefs(update, report !== undefined);
    const wasSilent = (path: BytePath) =>
      kind === 'full' &&
      watched.some((root) => isWithin(root, path)) &&
      ![...upFrom(path)].some((it) => events?.has(it));
    await report?.({
      ...describeUpdate(this.index, update, scan),
      refs,
      ...timesOf(scan, lastLook, wasSilent),
    });
    this.index.save(update);
    if (isQuiet) this.index.compact();
  }

  #settingFor(
    { roots: asked, barred }: Coverage,
    { kind, isQuiet = false, signal }: LookOptions,
    events: ReadonlySet<BytePath> = new Set(),
  ): ScanSetting {
    const roots = [...new Set([...asked, ...this.#watched])];
    const hasNewRules = [...events].some((path) => DECIDES_WHAT_GIT_TRACKS.test(path));
    return {
      index: this.index,
      watcher: this.#watcher,
      workTrees: new WorkTrees(this.#store, roots),
      pacer: new Pacer(signal),
      home: toByteString(this.#store.home),
      roots,
      barred,
      isQuiet,
      isJudging: isQuiet && (kind === 'full' || this.#watched.size === 0 || hasNewRules),
    };
  }

  /** Without `events`, it scans everything. */
  async #scan(setting: ScanSetting, events: ReadonlySet<BytePath> | undefined): Promise<Scan> {
    const { index, roots, isJudging } = setting;
    const scan = new Scan(setting);
    const generated = isJudging ? [...index.omitted].filter(([, why]) => why === 'generated') : [];
    await scan.add([
      ...roots.filter((root) => !events || !this.#watched.has(root)),
      ...(events ?? []),
      ...this.#hardLinks,
      ...generated.map(([path]) => path),
      // A folder's time shows that something was added to it or removed.
      ...[...setting.barred].flatMap(([path, why]) => (why === 'excluded' ? path : [])),
    ]);
    // Where one name of a file is new, another may be anywhere.
    if ([...scan.hardLinks].some((path) => !this.#hardLinks.has(path))) await scan.add(roots);
    this.#hardLinks = scan.hardLinks;
    for (const root of roots) this.#watched.add(root);
    return scan;
  }

  async #storeContents(scan: Scan, setting: ScanSetting, maxBytes = Infinity): Promise<void> {
    const [isFirst, growth] = [this.index.size === 0, this.#store.growth];
    await takeIn(this.#store, scan.unread, scan.entries, {
      ...setting,
      maxBytes: Math.min(maxBytes, LIMITS.copyBytes),
    });
    // The first snapshot leaves no garbage.
    if (isFirst) this.#store.growth = growth;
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
      const before = this.index.repositories.get(folder) ?? new Map<string, string>();
      if (before.size === 0 && !isGitFolder(folder)) continue;
      const git = userGit(folder, this.#store.env);
      const after = await readRefs(folder, git);
      const changes = compareRefs(folder, before, after);
      if (changes.length === 0) continue;
      update.refs.set(folder, new Map(changes.map((it) => [it.name, it.after])));
      if (!isWanted || !this.#isInKnownRoot(folder)) continue;
      await annotate(changes, { before, after }, git);
      for (const change of changes) all.push(change);
    }
    return all;
  }

  #isInKnownRoot(path: BytePath): boolean {
    return [...this.#watched].some((root) => isWithin(root, path) && this.index.get(root));
  }
}
