import { type FSWatcher, readFileSync, statfsSync, watch } from 'node:fs';
import { basename, join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { hasCode } from './file-error.js';

/** ext4, XFS, Btrfs, ZFS, F2FS, bcachefs, tmpfs and overlayfs. Remote files change unseen. */
const LOCAL_FILE_SYSTEMS = new Set([
  ...[0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1],
  ...[0xf2f52010, 0xca451a4e, 0x01021994, 0x794c7630],
]);

/** Zero where there is no inotify. The user's own programs need most of the watches. */
const MAX_WATCHES = inotifyLimit('max_user_watches') / 4;
/** Node drops the event that says that the queue overflowed, so a long burst stands for it. */
const MAX_BURST = Math.ceil(inotifyLimit('max_queued_events') / 2);
/** Beyond this many changed paths, scanning everything costs little more. */
const MAX_CHANGES = 100_000;

type Listener = (name: string | null) => void;

/** All watchers of a process share one queue, and one watch of each folder. */
const queue = { burst: 0, overflows: 0 };
const watches = new Map<string, { handle: FSWatcher; listeners: Set<Listener> }>();

/**
 * Tells which paths have changed, so that a look at the project costs no more than its changes. It
 * works only with Linux's inotify, which queues an event before the change's own call returns.
 * Paths have one character for each byte.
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

  /** Call it before listing the folder, and again whenever that may have been replaced. */
  add(folder: string, isRoot: boolean): void {
    if (!this.#isWorking) return;
    // An event about the folder itself carries its name. Only a root has no parent to report it.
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

  /** The paths that have changed since the last call. Nothing, if any may have. */
  async take(): Promise<Set<string> | undefined> {
    // Node reads the whole queue once between any two turns of its event loop.
    await nextTurn();
    await nextTurn();
    const [changed, isComplete] = [this.#changed, this.#overflows === queue.overflows];
    [this.#changed, this.#overflows] = [new Set(), queue.overflows];
    return this.#isWorking && isComplete ? changed : undefined;
  }

  /** Has the next `take` give this path. */
  markChanged(path: string): void {
    if ((this.#changed?.add(path).size ?? 0) > MAX_CHANGES) this.#changed = undefined;
  }

  close(): void {
    this.#isWorking = false;
    for (const folder of this.#listeners.keys()) this.remove(folder);
  }
}

/** A watch follows the inode, and another folder may have this path by now. */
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
