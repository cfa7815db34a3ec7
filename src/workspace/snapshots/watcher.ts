import { type FSWatcher, readFileSync, statfsSync, watch } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { hasCode } from '../files/file-error.js';
import { type BytePath, childOf, nameOf, onDisk } from './byte-path.js';

/**
 * ext4, XFS, Btrfs, ZFS, F2FS, bcachefs, tmpfs and overlayfs. A network's files can change unseen.
 */
const LOCAL_FILE_SYSTEMS = new Set([
  ...[0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1],
  ...[0xf2f52010, 0xca451a4e, 0x01021994, 0x794c7630],
]);

/** Zero where there is no inotify. The user's own programs need most of the watches. */
const MAX_WATCHES = inotifyLimit('max_user_watches') / 4;
/**
 * Node drops the event that says that the queue overflowed, so a long burst has to stand for it.
 */
const MAX_BURST = inotifyLimit('max_queued_events') / 2;

/** All watchers of a process share one queue. */
const shared = { burst: 0, overflows: 0, watches: 0 };

/**
 * Tells which paths have changed, so that a look at the project costs no more than its changes.
 * It works only with Linux's inotify, which queues an event before the change's own call returns.
 */
export class Watcher {
  readonly #watches = new Map<BytePath, FSWatcher>();
  #changed = new Set<BytePath>();
  #overflows = shared.overflows;
  #isWorking = MAX_WATCHES > 0;

  get isWorking(): boolean {
    return this.#isWorking;
  }

  get hasNews(): boolean {
    return this.#changed.size > 0;
  }

  /** Call it before listing the folder, and again whenever that may have been replaced. */
  add(folder: BytePath, isRoot: boolean): void {
    if (!this.#isWorking) return;
    try {
      const isLocal = !isRoot || LOCAL_FILE_SYSTEMS.has(statfsSync(onDisk(folder)).type);
      if (!isLocal || shared.watches >= MAX_WATCHES) {
        this.close();
        return;
      }
      const options = { persistent: false, encoding: 'latin1' } as const;
      const watcher = watch(onDisk(folder), options, (_event, name) => {
        // An event about the folder itself carries its name. Only a root has no parent to report
        // it.
        if (!name || (isRoot && name === nameOf(folder))) this.#note(folder);
        else this.#note(childOf(folder, name));
      });
      this.remove(folder);
      this.#watches.set(
        folder,
        watcher.on('error', () => this.close()),
      );
      shared.watches += 1;
    } catch (error) {
      if (!hasCode(error, 'ENOENT', 'EACCES', 'ENOTDIR')) this.close();
    }
  }

  remove(folder: BytePath): void {
    this.#watches.get(folder)?.close();
    if (this.#watches.delete(folder)) shared.watches -= 1;
  }

  /** The paths that have changed since the last call. Nothing, if any may have. */
  async take(): Promise<Set<BytePath> | undefined> {
    // Node reads the whole queue once between any two turns of its event loop.
    await nextTurn();
    await nextTurn();
    const [changed, isComplete] = [this.#changed, this.#overflows === shared.overflows];
    [this.#changed, this.#overflows] = [new Set(), shared.overflows];
    return this.#isWorking && isComplete ? changed : undefined;
  }

  /** Has the next `take` give this path. */
  remind(path: BytePath): void {
    this.#changed.add(path);
  }

  close(): void {
    this.#isWorking = false;
    for (const folder of this.#watches.keys()) this.remove(folder);
  }

  #note(path: BytePath): void {
    if (shared.burst === 0) setImmediate(() => Object.assign(shared, { burst: 0 }));
    shared.burst += 1;
    if (shared.burst === Math.ceil(MAX_BURST)) shared.overflows += 1;
    this.#changed.add(path);
  }
}

function inotifyLimit(name: string): number {
  try {
    return Number(readFileSync(`/proc/sys/fs/inotify/${name}`, 'utf8'));
  } catch {
    return 0;
  }
}
