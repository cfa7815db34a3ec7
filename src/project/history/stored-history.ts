import type { UndoReport, UndoRequest } from '../../core/undo.js';
import { fromByteString, toByteString } from '../../workspace/byte-string.js';
import { lstatIfPresent } from '../../workspace/files/folders.js';
import { withGitFolders } from '../../workspace/git/common-folder.js';
import {
  type BytePath,
  below,
  isWithin,
  nameOf,
  onDisk,
} from '../../workspace/snapshots/byte-path.js';
import type { FileIndex } from '../../workspace/snapshots/file-index.js';
import { LIMITS } from '../../workspace/snapshots/limits.js';
import { SnapshotStore } from '../../workspace/snapshots/store.js';
import type { Coverage, LookOptions } from '../../workspace/snapshots/tracker.js';
import { isFolderChange, joinChanges, type Omission } from '../../workspace/snapshots/version.js';
import { WorkTrees } from '../../workspace/snapshots/work-trees.js';
import { credentialPaths } from '../confinement/credentials.js';
import type { Surroundings } from '../surroundings.js';
import { type Fingerprints, fingerprintsOf } from './fingerprints.js';
import { type Originals, readOriginals } from './originals.js';
import { Recorder } from './recorder.js';
import { sweep } from './retention.js';
import { Timeline } from './timeline.js';
import type { Action, HistoryOptions, Owner, Recorded, RunChanges, Scope } from './types.js';
import { joinWork, NO_WORK } from './work.js';

/** By the store's folder, so that a process indexes and watches each project only once. */
const inUse = new Map<string, { timeline: Timeline; users: number }>();

/** The part of `History` that is loaded once there is something to record or to look up. */
export class StoredHistory {
  readonly #surroundings: Surroundings;
  readonly #options: HistoryOptions;
  readonly #timeline: Timeline;
  readonly #recorder: Recorder;
  readonly #credentials: readonly string[];
  #hasRecorded = false;

  constructor(surroundings: Surroundings, options: HistoryOptions) {
    const { place, home, env } = surroundings;
    this.#surroundings = surroundings;
    this.#options = options;
    this.#credentials = credentialPaths(env);
    const store = new SnapshotStore(place.root, home, env);
    const use = inUse.get(store.folder) ?? {
      timeline: new Timeline(store, this.#coverage),
      users: 0,
    };
    use.users += 1;
    inUse.set(store.folder, use);
    this.#timeline = use.timeline;
    this.#recorder = new Recorder(use.timeline, () => this.#open());
  }

  record<T>(owner: Owner, scope: Scope, work: Action<T>): Promise<Recorded<T>> {
    this.#hasRecorded = true;
    return 'length' in scope
      ? this.#recorder.tool(owner, scope, this.#coverage, work)
      : this.#recorder.command(owner, scope, this.#coverage, work);
  }

  get unrecordable(): string[] {
    const paths = this.#timeline.unrecordable.list().map(fromByteString);
    // The sandbox hides the credentials of the home anyway.
    return paths.filter((path) => !this.#credentials.includes(path));
  }

  async changes(runId: string): Promise<RunChanges> {
    const { store, logs } = this.#timeline;
    await this.#open();
    await this.#timeline.settle(this.#coverage);
    const { files, gaps } = logs.read(runId)?.pending ?? NO_WORK;
    const own = files.filter(({ repository, by }) => !repository && by !== 'check');
    const paths = [
      ...[...joinChanges(own)].flatMap(([path, chain]) =>
        chain.every(isFolderChange) ? [] : path,
      ),
      ...gaps.flatMap(({ path, why }) => (why === 'generated' ? [] : path)),
    ].filter((path) => path !== store.root && isWithin(store.root, path));
    const written = new Set(own.filter(({ by }) => by === 'tool').map(({ path }) => path));
    const suspects = paths.filter((path) => !written.has(path));
    const ignored = await new WorkTrees(store, [store.root]).ignoredAmong(suspects);
    const made = new Set(own.filter(({ before }) => !before).map(({ path }) => path));
    const removed = gaps.filter((it) => it.why === 'generated' && !lstatIfPresent(onDisk(it.path)));
    const namesOf = (some: BytePath[]) =>
      [...new Set(some)].map((path) => fromByteString(below(store.root, path))).sort();
    const isUnwatched = gaps.some(({ why }) => why === 'unwatched');
    return {
      files: namesOf(paths.filter((path) => !ignored.has(path))),
      ignored: namesOf([
        ...paths.filter((path) => ignored.has(path) && !made.has(path)),
        ...removed.map(({ path }) => path).filter((path) => isWithin(store.root, path)),
      ]),
      isComplete: !isUnwatched && !logs.isLost(runId) && !this.#recorder.incomplete.has(runId),
    };
  }

  async originals(runIds: readonly string[], files: readonly string[]): Promise<Originals> {
    const { store, logs } = this.#timeline;
    await this.#open();
    const work = runIds.map((runId) => logs.read(runId)?.pending ?? NO_WORK);
    return readOriginals(store, joinWork(...work), files);
  }

  async fingerprints(except: readonly string[]): Promise<Fingerprints> {
    const { store, tracker } = this.#timeline;
    await this.update();
    return store.locked(async () => fingerprintsOf(store, tracker.index, except));
  }

  async filesNamed(test: (name: string) => boolean): Promise<string[]> {
    const { store, tracker } = this.#timeline;
    const found: string[] = [];
    for (const [path, { kind }] of tracker.index.entries()) {
      if (kind === 'file' && test(nameOf(path)) && isWithin(store.root, path)) {
        found.push(fromByteString(below(store.root, path)));
      }
    }
    return found;
  }

  /** Takes the snapshot that the first command will need. That command reports a failure. */
  async prepare(isSure: boolean): Promise<void> {
    const options = isSure ? { retries: true } : { maxBytes: LIMITS.earlyCopyBytes };
    await this.update({ ...options, kind: 'full' }).catch(() => undefined);
  }

  /** Brings the snapshot up to date. */
  async update(options: LookOptions = {}): Promise<void> {
    await this.#open();
    return this.#timeline.update(this.#coverage, options);
  }

  /**
   * The store and its index, for a hosted thread's checkpoints. Use them under the store's lock.
   */
  async snapshots(): Promise<{ store: SnapshotStore; index: FileIndex }> {
    await this.#open();
    return { store: this.#timeline.store, index: this.#timeline.tracker.index };
  }

  async undo(request: UndoRequest): Promise<UndoReport | undefined> {
    await this.#open();
    this.#recorder.flush();
    return (await import('./undo-run.js')).undoRun(this.#timeline, request);
  }

  async close(): Promise<void> {
    const timeline = this.#timeline;
    this.#recorder.flush();
    const use = inUse.get(timeline.store.folder);
    if (use && --use.users > 0) return timeline.endJobs();
    inUse.delete(timeline.store.folder);
    await timeline.close();
    if (this.#hasRecorded) sweep(timeline.store);
  }

  #open(): Promise<void> {
    const { store } = this.#timeline;
    return store.open(async () => (await import('./migrate.js')).migrateFormat1(store));
  }

  get #coverage(): Coverage {
    const { place, home } = this.#surroundings;
    const { folders = () => [place.root], excluded = () => [] } = this.#options;
    const roots = withGitFolders(folders());
    const entries = (why: Omission, paths: readonly string[]) =>
      paths.map((path) => [toByteString(path), why] as const);
    return {
      roots: roots.map(toByteString),
      barred: new Map([
        ...entries(
          'credentials',
          this.#credentials.filter((path) => !roots.includes(path)),
        ),
        ...entries('excluded', [home, ...excluded()]),
      ]),
    };
  }
}
