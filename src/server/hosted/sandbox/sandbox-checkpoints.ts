// Takes and restores checkpoints inside a hosted thread's sandbox, from the snapshots that undo uses too.
import { mkdirSync } from 'node:fs';
import { LoadedChangeLog } from '../../../project/undo/loaded-change-log.js';
import { fromByteString, toByteString } from '../../../workspace/byte-string.js';
import { type BytePath, isWithin, parentOf } from '../../../workspace/snapshots/byte-path.js';
import { restoreCheckpoint } from '../../../workspace/snapshots/checkpoints/restore.js';
import { CheckpointSeries } from '../../../workspace/snapshots/checkpoints/series.js';
import type { FileIndex, IndexEntry } from '../../../workspace/snapshots/file-index.js';
import { toList } from '../../../workspace/snapshots/run-git.js';
import { trustedPath } from '../../../workspace/trusted-path.js';
import type { SandboxParams, SandboxResult, SnapshotPlaces } from './methods.js';

const MAX_NAMED = 10;

export class SandboxCheckpoints {
  readonly #changeLog: LoadedChangeLog;
  readonly #snapshots: ReturnType<LoadedChangeLog['snapshots']>;
  /** By the repository's folder. */
  readonly #series = new Map<BytePath, CheckpointSeries>();
  #generation = -1;

  constructor({ cwd, home, alternates }: SnapshotPlaces, given: NodeJS.ProcessEnv) {
    const env = { ...given, PATH: trustedPath(given.PATH, [cwd]) };
    this.#changeLog = new LoadedChangeLog({ place: { root: cwd, cwd }, home, env }, {});
    this.#snapshots = this.#changeLog.snapshots().then((snapshots) => {
      // The store then reads checkpoints there, and need not copy the files of the base either.
      mkdirSync(snapshots.store.path('objects/info'), { recursive: true });
      snapshots.store.write('objects/info/alternates', toList(alternates));
      return snapshots;
    });
  }

  async take(request: SandboxParams<'checkpoint'>): Promise<SandboxResult<'checkpoint'>> {
    const { store, index } = await this.#snapshots;
    const folder = toByteString(request.folder);
    await this.#changeLog.update();
    this.#listenTo(index);
    return store.locked(async () => {
      const earlier = this.#series.get(folder);
      const series = earlier?.canContinue(request)
        ? earlier
        : new CheckpointSeries(store, index, folder);
      this.#series.set(folder, series);
      const taken = await series.take(request).catch((error) => {
        this.#series.delete(folder);
        throw error;
      });
      return taken && { ...taken, missing: taken.missing.slice(0, MAX_NAMED).map(fromByteString) };
    });
  }

  async restore(folder: string, manifest: string): Promise<boolean> {
    const { store } = await this.#snapshots;
    return store.locked(() => restoreCheckpoint(store, toByteString(folder), manifest));
  }

  #listenTo({ generation, listeners }: FileIndex): void {
    if (generation !== this.#generation) this.#series.clear();
    this.#generation = generation;
    listeners.add(this.#note);
  }

  readonly #note = (path: BytePath, before?: IndexEntry, after?: IndexEntry): void => {
    const isSame =
      before?.kind === after?.kind && before?.id === after?.id && before?.mode === after?.mode;
    for (const [folder, series] of isSame ? [] : this.#series) {
      if (isWithin(folder, parentOf(path))) series.noteChange(path);
    }
  };
}
