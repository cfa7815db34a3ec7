import { type FSWatcher, watch } from 'node:fs';
import { dirname, join } from 'node:path';
import { fromDisk, onDisk } from '../files/escaped-path.js';
import type { Disk } from './disk.js';
import type { Survey } from './survey.js';

/** Reports changes to the paths that the latest survey looked at. */
export class Watcher {
  readonly #listeners = new Set<() => void>();
  readonly #watchers = new Map<string, FSWatcher>();
  #watched: Survey['watched'] = { paths: new Set(), folders: new Set() };

  constructor(private readonly disk: Disk) {}

  listen(onChange: () => void): () => void {
    const listener = () => onChange();
    this.#listeners.add(listener);
    this.update(this.#watched);
    return () => {
      this.#listeners.delete(listener);
      this.update(this.#watched);
    };
  }

  /** Returns whether it now watches a folder that it did not, and so may have missed a change. */
  update(watched: Survey['watched']): boolean {
    this.#watched = watched;
    const folders = this.#listeners.size
      ? [...watched.folders, ...[...watched.paths].map(dirname)]
      : [];
    const unwanted = new Map(this.#watchers);
    let hasAdded = false;
    for (const folder of new Set(folders)) {
      const version = this.disk.look(folder);
      if (version?.type !== 'folder') continue;
      // A watch follows the inode, so a folder that was replaced needs a new one.
      const key = `${version.digest} ${folder}`;
      if (!unwanted.delete(key) && this.#open(key, folder)) hasAdded = true;
    }
    for (const [key, watcher] of unwanted) {
      watcher.close();
      this.#watchers.delete(key);
    }
    return hasAdded;
  }

  #open(key: string, folder: string): boolean {
    const matters = (name: string) =>
      this.#watched.paths.has(join(folder, name)) ||
      (this.#watched.folders.has(folder) && !name.endsWith('.sample'));
    try {
      const watcher = watch(onDisk(folder), { encoding: 'buffer' }, (_, name) => {
        if (!name || matters(fromDisk(name))) for (const listener of this.#listeners) listener();
      });
      watcher.unref().on('error', () => this.#watchers.delete(key));
      this.#watchers.set(key, watcher);
      return true;
    } catch {
      return false; // The system is out of watches. The inspection after the command still runs.
    }
  }
}
