import { relative } from 'node:path';
import { toByteString } from '../byte-string.js';
import { hasCode } from '../files/file-error.js';
import { type BytePath, childOf, onDisk, parentOf, stampOf, wayTo } from './byte-path.js';
import { CACHES, GENERATED, plainRules, repositoryRules, repositoryState } from './ignored.js';
import { LIMITS, ProjectTooLarge } from './limits.js';
import { type Entry, type Listing, listingOf } from './listings.js';
import type { SnapshotStore } from './store.js';

/** Something that exists and is not recorded. Nor is anything below it. */
export interface Gap {
  why: 'ignored' | 'large' | 'unreadable' | 'git' | 'outside' | 'private';
  /** Tells whether it has changed. */
  stamp?: string;
}

/** Finds out what there is to record. It never follows a link. */
export class Survey {
  readonly files: Set<BytePath>;
  readonly folders: Set<BytePath>;
  readonly gaps = new Map<BytePath, Gap>();
  readonly #store: SnapshotStore;
  readonly #home: BytePath;
  readonly #listings: Map<BytePath, Listing>;
  readonly #byName = new Map<BytePath, Map<string, Entry>>();
  /** One for each source of ignore rules. */
  readonly #checks: (() => boolean | Promise<boolean>)[] = [];
  #isStale = false;

  /** Empty, or else a copy of `original` that has its gaps as they are now. */
  constructor(store: SnapshotStore, original?: Survey) {
    this.#store = store;
    this.#home = toByteString(relative(store.root, store.home));
    this.files = new Set(original?.files);
    this.folders = new Set(original?.folders);
    this.#listings = new Map(original ? original.#listings : []);
    for (const [path, gap] of original?.gaps ?? []) {
      if (gap.why === 'git' || gap.why === 'private') this.gaps.set(path, gap);
      else this.skip(path, gap.why);
    }
  }

  /** All that is not ignored. That is `earlier` itself, if no name and no rule has changed. */
  static async ofProject(store: SnapshotStore, earlier?: Survey): Promise<Survey> {
    if (earlier && (await earlier.#isCurrent())) return earlier;
    const survey = new Survey(store);
    if (survey.#home === '') throw new Error("The project is Tenon's own folder.");
    await survey.#addFolder('', undefined, earlier ? earlier.#listings : new Map());
    return survey;
  }

  /** Adds one path, ignored or not, and the folders that lead to it. */
  addPath(path: BytePath): void {
    const names = path.split('/');
    const way = wayTo(path);
    if (names[0] === '..' || ['', ...way].includes(this.#home)) this.skip(path, 'outside');
    else if (names.some(isGitName)) this.skip(path, 'git');
    else {
      for (const [depth, step] of way.entries()) {
        // By its exact name, which opening the path would not check where case does not count.
        const entry = this.#entriesOf(parentOf(step)).get(names[depth] ?? '');
        if (!entry || !this.#add(step, entry)) break;
      }
      if (this.files.has(path)) this.gaps.delete(path);
    }
  }

  skip(path: BytePath, why: Gap['why']): void {
    this.files.delete(path);
    this.gaps.set(path, { why, stamp: stampOf(onDisk(this.#store.root, path)) });
  }

  /** The gap that is this path or holds it. */
  gapAt(path: BytePath): Gap | undefined {
    return this.gaps.get(path) ?? (path ? this.gapAt(parentOf(path)) : undefined);
  }

  /** The mode of a folder that has been listed. */
  modeOf(folder: BytePath): number | undefined {
    return this.#listings.get(folder)?.mode;
  }

  /** Each repository on the way has its own rules. */
  async #addFolder(
    folder: BytePath,
    inherited: ReadonlySet<BytePath> | undefined,
    known: ReadonlyMap<BytePath, Listing>,
  ): Promise<void> {
    const entries = this.#list(folder, known.get(folder));
    if (this.files.size + this.folders.size + entries.length > LIMITS.projectEntries) {
      throw new ProjectTooLarge(`The project has more than ${LIMITS.projectEntries} files.`);
    }
    const has = (wanted: string): boolean => entries.some(({ name }) => name === wanted);
    if (has('.gitignore')) this.#watch(onDisk(this.#store.root, childOf(folder, '.gitignore')));
    const head = has('.git') ? await this.#watchRepository(folder) : undefined;
    let ignored = inherited;
    if (head) ignored = await repositoryRules(this.#store, folder);
    else if (!ignored && has('.gitignore')) ignored = await plainRules(this.#store, folder);

    for (const entry of entries) {
      const { name, kind } = entry;
      const path = childOf(folder, name);
      const isIgnored = ignored ? ignored.has(path) : kind === 'folder' && GENERATED.has(name);
      if (isGitName(name)) this.gaps.set(path, { why: 'git', stamp: head });
      else if (path === this.#home || CACHES.has(name)) this.gaps.set(path, { why: 'private' });
      else if (isIgnored) this.skip(path, 'ignored');
      else if (this.#add(path, entry)) await this.#addFolder(path, ignored, known);
    }
  }

  #watch(file: Buffer): void {
    const stamp = stampOf(file);
    this.#checks.push(() => stampOf(file) === stamp);
  }

  /** Gives the commit that is checked out. */
  async #watchRepository(folder: BytePath): Promise<string> {
    const store = this.#store;
    const { head, ruleFiles } = await repositoryState(store, folder);
    for (const file of ruleFiles) this.#watch(file);
    this.#checks.push(async () => (await repositoryState(store, folder)).head === head);
    return head;
  }

  async #isCurrent(): Promise<boolean> {
    for (const check of this.#checks) if (!(await check())) return false;
    for (const [folder, known] of this.#listings) {
      this.#isStale ||= this.#list(folder, known) !== known.entries;
    }
    return !this.#isStale;
  }

  /** True for a folder. */
  #add(path: BytePath, { kind }: Entry): boolean {
    if (kind === 'special') this.skip(path, 'unreadable');
    else (kind === 'folder' ? this.folders : this.files).add(path);
    return kind === 'folder';
  }

  #entriesOf(folder: BytePath): Map<string, Entry> {
    const entries =
      this.#byName.get(folder) ?? new Map(this.#list(folder).map((it) => [it.name, it]));
    this.#byName.set(folder, entries);
    return entries;
  }

  #list(folder: BytePath, known?: Listing): readonly Entry[] {
    try {
      const listing = listingOf(this.#store.root, folder, known);
      this.#listings.set(folder, listing);
      return listing.entries;
    } catch (error) {
      if (!folder) throw error;
      if (!hasCode(error, 'ENOENT')) this.skip(folder, 'unreadable');
      this.#isStale = true;
      return [];
    }
  }
}

function isGitName(name: string): boolean {
  return name.length === 4 && name.toLowerCase() === '.git';
}
