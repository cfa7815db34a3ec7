import { type FSWatcher, watch } from 'node:fs';
import { dirname, join } from 'node:path';
import { escapePath, unescapePath } from '../files/escaped-path.js';
import type { Inventory } from './inventory.js';
import type { UntrustedDisk } from './untrusted-disk.js';

/**
 * Calls listeners as soon as a path of the latest inventory changes. Unlike files/watcher.ts, it
 * also works on macOS and may miss events, which the inspection after each command makes up for.
 */
export class GuardWatcher {
  readonly #listeners = new Set<() => void>();
  readonly #watchers = new Map<string, FSWatcher>();
  #watched: Inventory['watched'] = { paths: new Set(), folders: new Set() };

  constructor(private readonly disk: UntrustedDisk) {}

  listen(onChange: () => void): () => void {
    const listener = () => onChange();
    this.#listeners.add(listener);
    this.update(this.#watched);
    return () => {
      this.#listeners.delete(listener);
      this.update(this.#watched);
    };
  }

  /**
   * Returns true if it started a new watch, in which case an earlier change may have been missed.
   */
  update(watched: Inventory['watched']): boolean {
    this.#watched = watched;
    const folders = this.#listeners.size
      ? [...watched.folders, ...[...watched.paths].map(dirname)]
      : [];
    const unwanted = new Map(this.#watchers);
    let hasAdded = false;
    for (const folder of new Set(folders)) {
      const state = this.disk.read(folder);
      if (state?.type !== 'folder') continue;
      // A watch follows the inode, so a folder that was replaced needs a new one.
      const key = `${state.digest} ${folder}`;
      if (!unwanted.delete(key) && this.#open(key, folder)) hasAdded = true;
    }
    for (const [key, watcher] of unwanted) {
      watcher.close();
      this.#watchers.delete(key);
    }
    return hasAdded;
  }

  #open(key: string, folder: string): boolean {
    const isGuarded = (name: string) =>
      this.#watched.paths.has(join(folder, name)) ||
      (this.#watched.folders.has(folder) && !name.endsWith('.sample'));
    try {
      const watcher = watch(unescapePath(folder), { encoding: 'buffer' }, (_, name) => {
        if (!name || isGuarded(escapePath(name)))
          for (const listener of this.#listeners) listener();
      });
      watcher.unref().on('error', () => this.#watchers.delete(key));
      this.#watchers.set(key, watcher);
      return true;
    } catch {
      return false; // The system is out of watches. The inspection after the command still runs.
    }
  }
}
