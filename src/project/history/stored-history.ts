import type { UndoReport, UndoRequest } from '../../core/undo.js';
import { fromByteString, toByteString } from '../../workspace/byte-string.js';
import type { BytePath } from '../../workspace/snapshots/byte-path.js';
import { treeDifferences } from '../../workspace/snapshots/compare.js';
import { SnapshotStore } from '../../workspace/snapshots/store.js';
import type { Surroundings } from '../surroundings.js';
import type { RunChanges } from './history.js';
import { matters, netChanges, uncoveredIn } from './net-changes.js';
import { Recorder } from './recorder.js';
import { type RecordedRun, RunRecords, type Uncovered } from './run-records.js';
import { undoRun } from './undo-run.js';

/** The part of `History` that is loaded once there is something to record or to look up. */
export class StoredHistory {
  readonly recorder: Recorder;
  readonly #store: SnapshotStore;
  readonly #records: RunRecords;

  constructor({ place, home, env }: Surroundings) {
    this.#store = new SnapshotStore(place.root, home, env);
    this.#records = new RunRecords(this.#store);
    this.recorder = new Recorder(this.#records);
  }

  async changes(runId: string): Promise<RunChanges> {
    const run = this.#records.read(runId);
    const hasLost = this.recorder.hasLost(runId, run?.steps ?? []);
    if (!run) return { files: [], isComplete: !hasLost };
    const uncovered = (...causes: Uncovered['why'][]): Uncovered[] =>
      uncoveredIn(run).filter(({ why }) => causes.includes(why));
    const unknown = uncovered('interrupted', 'unwatched');
    const paths = [
      ...netChanges(run).filter((it) => matters(it) && (it.before?.id || it.after?.id)),
      ...uncovered('large', 'unrecorded'),
      ...unknown.filter(({ path }) => path && !path.startsWith('../')),
    ].map(({ path }) => path);
    const files = [...new Set([...paths, ...(await this.#sinceFirstJob(run))])].map(fromByteString);
    return { files: files.sort(), isComplete: !hasLost && unknown.length === 0 };
  }

  async original(runId: string, path: string): Promise<Buffer | undefined> {
    const run = this.#records.read(runId);
    const wanted = toByteString(path);
    const id = run && netChanges(run).find((change) => change.path === wanted)?.before?.id;
    return id ? Buffer.from(await this.#store.git(['cat-file', 'blob', id]), 'latin1') : undefined;
  }

  async fingerprint(): Promise<string> {
    return (await this.#store.locked(() => this.recorder.snapshot())).tree;
  }

  undo(request: UndoRequest): Promise<UndoReport | undefined> {
    return this.#store.locked(() => undoRun(this.#records, request));
  }

  /** A job's changes cannot be told from the user's. They are not undone, but they are checked. */
  async #sinceFirstJob({ steps }: RecordedRun): Promise<BytePath[]> {
    const tree = steps.find(({ uncovered }) =>
      uncovered.some((it) => it.why === 'background'),
    )?.tree;
    if (!tree) return [];
    const changes = await treeDifferences(this.#store, tree, await this.fingerprint());
    return changes.map(({ path }) => path);
  }
}
