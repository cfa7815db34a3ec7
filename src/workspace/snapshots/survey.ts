import { type Dirent, readdirSync } from 'node:fs';
import { relative } from 'node:path';
import { hasCode } from '../files/file-error.js';
import {
  type BytePath,
  childOf,
  onDisk,
  parentOf,
  stampOf,
  toBytePath,
  wayTo,
} from './byte-path.js';
import { CACHES, GENERATED, plainRules, type Rules, repositoryRules } from './ignored.js';
import { LIMITS, ProjectTooLarge } from './limits.js';
import type { SnapshotStore } from './store.js';

/** Something that exists and is not recorded. Nor is anything below it. */
export interface Gap {
  why: 'ignored' | 'large' | 'unreadable' | 'git' | 'outside' | 'private';
  /** Tells whether it has changed. */
  stamp?: string;
}

/** Finds out what there is to record. It never follows a link. */
export class Survey {
  readonly files = new Set<BytePath>();
  readonly folders = new Set<BytePath>();
  readonly gaps = new Map<BytePath, Gap>();
  readonly #store: SnapshotStore;
  readonly #home: BytePath;
  readonly #listings = new Map<BytePath, Map<string, Dirent>>();

  constructor(store: SnapshotStore) {
    this.#store = store;
    this.#home = toBytePath(relative(store.root, store.home));
  }

  /** Adds all that is not ignored. Each repository on the way has its own rules. */
  async addFolder(folder: BytePath, inherited?: Rules): Promise<void> {
    if (this.#home === '') throw new Error("The project is Tenon's own folder.");
    const entries = this.#list(folder);
    if (this.files.size + this.folders.size + entries.length > LIMITS.projectEntries) {
      throw new ProjectTooLarge(`The project has more than ${LIMITS.projectEntries} files.`);
    }
    const has = (wanted: string): boolean => entries.some(({ name }) => name === wanted);
    let rules = inherited;
    if (has('.git')) rules = await repositoryRules(this.#store, folder);
    else if (!rules && has('.gitignore')) rules = await plainRules(this.#store, folder);

    for (const entry of entries) {
      const { name } = entry;
      const path = childOf(folder, name);
      const isIgnored = rules
        ? rules.ignored.has(path)
        : entry.isDirectory() && GENERATED.has(name);
      if (isGitName(name)) this.gaps.set(path, { why: 'git', stamp: rules?.head ?? 'no commit' });
      else if (path === this.#home || CACHES.has(name)) this.gaps.set(path, { why: 'private' });
      else if (isIgnored) this.skip(path, 'ignored');
      else if (this.#add(path, entry)) await this.addFolder(path, rules);
    }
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
        const entry = this.#listing(parentOf(step)).get(names[depth] ?? '');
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

  /** True for a folder. */
  #add(path: BytePath, entry: Dirent): boolean {
    if (entry.isDirectory()) this.folders.add(path);
    else if (entry.isFile() || entry.isSymbolicLink()) this.files.add(path);
    else this.skip(path, 'unreadable');
    return entry.isDirectory();
  }

  #listing(folder: BytePath): Map<string, Dirent> {
    const listing =
      this.#listings.get(folder) ?? new Map(this.#list(folder).map((it) => [it.name, it]));
    this.#listings.set(folder, listing);
    return listing;
  }

  #list(folder: BytePath): Dirent[] {
    try {
      const path = onDisk(this.#store.root, folder);
      return readdirSync(path, { withFileTypes: true, encoding: 'latin1' });
    } catch (error) {
      if (!folder) throw error;
      if (!hasCode(error, 'ENOENT')) this.skip(folder, 'unreadable');
      return [];
    }
  }
}

function isGitName(name: string): boolean {
  return name.length === 4 && name.toLowerCase() === '.git';
}
