import { type FSWatcher, readFileSync, statfsSync, watch } from 'node:fs';
import { basename, join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { hasCode } from './file-error.js';

/** ext4, XFS, Btrfs, ZFS, F2FS, bcachefs, tmpfs and overlayfs. Remote changes cause no events. */
const LOCAL_FILE_SYSTEMS = new Set([
  ...[0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1],
  ...[0xf2f52010, 0xca451a4e, 0x01021994, 0x794c7630],
]);

/** Zero without inotify. Three quarters of the watches are left for the user's own programs. */
const MAX_WATCHES = inotifyLimit('max_user_watches') / 4;
/** Node drops inotify's overflow event, so a burst of this many events counts as an overflow. */
const MAX_BURST = Math.ceil(inotifyLimit('max_queued_events') / 2);
/** Beyond this many changed paths, scanning everything costs little more. */
const MAX_CHANGES = 100_000;

type Listener = (name: string | null) => void;

/** All watchers in a process share one inotify queue, and one watch per folder. */
const queue = { burst: 0, overflows: 0 };
const watches = new Map<string, { handle: FSWatcher; listeners: Set<Listener> }>();

/**
 * Collects the paths that have changed, so that a scan can skip the rest. It works only with
 * Linux's inotify, which queues an event before the system call that caused it returns, so `take`
 * misses nothing. Paths are byte strings.
 */
export class Watcher {
  readonly #listeners = new Map<string, Listener>();
  #changed: Set<string> | undefined = new Set();
  #overflows = queue.overflows;
  #isWorking = MAX_WATCHES > 0;

  get isWorking(): boolean {
    return this.#isWorking;
  }

  get hasChanges(): boolean {
    return this.#changed?.size !== 0;
  }

  /** Call this before listing the folder, and again whenever the folder may have been replaced. */
  add(folder: string, isRoot: boolean): void {
    if (!this.#isWorking) return;
    // An event about the folder itself carries the folder's name. That matters only for a root,
    // which has no watched parent to report it.
    const listener: Listener = (name) =>
      this.markChanged(
        !name || (isRoot && name === basename(folder)) ? folder : join(folder, name),
      );
    try {
      const path = Buffer.from(folder, 'latin1');
      const isUnderLimit = watches.size < MAX_WATCHES || watches.has(folder);
      if (!isUnderLimit || (isRoot && !LOCAL_FILE_SYSTEMS.has(statfsSync(path).type))) {
        this.close();
        return;
      }
      const listeners = replaceWatch(folder, path).add(listener);
      listeners.delete(this.#listeners.get(folder) ?? (() => {}));
      this.#listeners.set(folder, listener);
    } catch (error) {
      if (!hasCode(error, 'ENOENT', 'EACCES', 'ENOTDIR')) this.close();
    }
  }

  remove(folder: string): void {
    const [listener, shared] = [this.#listeners.get(folder), watches.get(folder)];
    if (!listener || !shared) return;
    this.#listeners.delete(folder);
    shared.listeners.delete(listener);
    if (shared.listeners.size > 0) return;
    shared.handle.close();
    watches.delete(folder);
  }

  /** The paths changed since the last call, or undefined if events may have been lost. */
  async take(): Promise<Set<string> | undefined> {
    // Node reads the whole queue once between any two turns of its event loop.
    await nextTurn();
    await nextTurn();
    const [changed, isComplete] = [this.#changed, this.#overflows === queue.overflows];
    [this.#changed, this.#overflows] = [new Set(), queue.overflows];
    return this.#isWorking && isComplete ? changed : undefined;
  }

  /** Adds a path to the result of the next `take`. */
  markChanged(path: string): void {
    if ((this.#changed?.add(path).size ?? 0) > MAX_CHANGES) this.#changed = undefined;
  }

  close(): void {
    this.#isWorking = false;
    for (const folder of this.#listeners.keys()) this.remove(folder);
  }
}

/** Opens a new watch, because a watch follows the inode and the folder may have been replaced. */
function replaceWatch(folder: string, path: Buffer): Set<Listener> {
  const earlier = watches.get(folder);
  const listeners = earlier?.listeners ?? new Set<Listener>();
  const handle = watch(path, { persistent: false, encoding: 'latin1' }, (_event, name) => {
    if (queue.burst === 0) setImmediate(() => Object.assign(queue, { burst: 0 }));
    queue.burst += 1;
    if (queue.burst === MAX_BURST) queue.overflows += 1;
    for (const listener of listeners) listener(name);
  });
  handle.on('error', () => Object.assign(queue, { overflows: queue.overflows + 1 }));
  earlier?.handle.close();
  watches.set(folder, { handle, listeners });
  return listeners;
}

function inotifyLimit(name: string): number {
  try {
    return Number(readFileSync(`/proc/sys/fs/inotify/${name}`, 'utf8'));
  } catch {
    return 0;
  }
}
