import { createHash, randomUUID } from 'node:crypto';
import { type BytePath, isWithin } from '../../workspace/snapshots/byte-path.js';
import type { Entry, FileIndex } from '../../workspace/snapshots/file-index.js';
import type { SnapshotStore } from '../../workspace/snapshots/store.js';
import { WorkTrees } from '../../workspace/snapshots/work-trees.js';

const MAX_UPDATES = 200_000;

interface Update {
  path: BytePath;
  before: string;
  after: string;
}

/** Gives a text that is the same whenever the project's source files were. */
export type Fingerprint = () => Promise<string>;

/**
 * Follows the index. Noting a moment costs nothing: the work is done if its fingerprint is asked
 * for.
 */
export class Fingerprints {
  /** Files that count although git ignores them, since a file tool has written them. */
  readonly written = new Set<BytePath>();
  readonly #store: SnapshotStore;
  readonly #index: FileIndex;
  #since = { id: '', generation: -1, updates: [] as Update[] };

  constructor(store: SnapshotStore, index: FileIndex) {
    this.#store = store;
    this.#index = index;
  }

  /** Of the files as the index has them now. */
  now(): Fingerprint {
    const { generation, listeners } = this.#index;
    if (generation !== this.#since.generation || this.#since.updates.length > MAX_UPDATES) {
      this.#since = { id: randomUUID(), generation, updates: [] };
      listeners.add(this.#note);
    }
    const { id, updates } = this.#since;
    const { length } = updates;
    return async () => {
      const first = new Map(
        updates
          .slice(0, length)
          .reverse()
          .map((it) => [it.path, it.before]),
      );
      const last = new Map(updates.slice(0, length).map((it) => [it.path, it.after]));
      const changed = [...last.keys()].filter((path) => first.get(path) !== last.get(path));
      const ignored = await new WorkTrees(this.#store, [this.#store.root]).ignoredAmong(changed);
      const hash = createHash('sha1').update(id);
      for (const path of changed.sort()) {
        if (!ignored.has(path) || this.written.has(path))
          hash.update(`${path}\0${last.get(path)}\0`);
      }
      return hash.digest('hex');
    };
  }

  readonly #note = (path: BytePath, earlier?: Entry, later?: Entry): void => {
    const [before, after] = [summarize(earlier), summarize(later)];
    const isSource = isWithin(this.#store.root, path) && !path.includes('/.git/');
    if (before !== after && isSource) this.#since.updates.push({ path, before, after });
  };
}

function summarize(entry: Entry | undefined): string {
  if (!entry || entry.kind === 'folder' || entry.kind === 'generated') return '';
  return `${entry.kind} ${entry.id ?? entry.time} ${entry.mode & 0o100}`;
}
