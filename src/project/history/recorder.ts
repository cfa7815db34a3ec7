import { randomUUID } from 'node:crypto';
import { relative } from 'node:path';
import { messageOf } from '../../core/errors.js';
import { toByteString } from '../../workspace/byte-string.js';
import { type BytePath, look, onDisk } from '../../workspace/snapshots/byte-path.js';
import { compare } from '../../workspace/snapshots/compare.js';
import { removeAbandonedStores } from '../../workspace/snapshots/garbage.js';
import { ProjectTooLarge } from '../../workspace/snapshots/limits.js';
import {
  ProjectSnapshots,
  type Snapshot,
  snapshotPaths,
} from '../../workspace/snapshots/snapshot.js';
import type { SnapshotStore } from '../../workspace/snapshots/store.js';
import type { Owner, Recorded, Scope } from './history.js';
import { explain } from './reasons.js';
import { enforceQuota } from './retention.js';
import type { RecordedStep, RunRecords, Uncovered } from './run-records.js';

const MAX_WARNINGS = 5;

/** Takes a snapshot before and after each step, and writes the difference to the records. */
export class Recorder {
  readonly #records: RunRecords;
  readonly #store: SnapshotStore;
  readonly #project: ProjectSnapshots;
  /** Files that the agent changed stay in the snapshots, even if they are ignored. */
  readonly #touched = new Set<BytePath>();
  readonly #warned = new Set<string>();
  /** The steps that each run's record should have, to notice when it has been lost. */
  readonly #steps = new Map<string, Set<string>>();
  #tooLarge: ProjectTooLarge | undefined;
  #tidiedTree: string | undefined;

  constructor(records: RunRecords) {
    this.#records = records;
    this.#store = records.store;
    this.#project = new ProjectSnapshots(records.store);
  }

  async record<T>(owner: Owner, scope: Scope, work: () => Promise<T>): Promise<Recorded<T>> {
    const { root } = this.#store;
    const paths =
      scope === 'anywhere' ? undefined : scope.map((it) => toByteString(relative(root, it)));
    const id = randomUUID();
    this.#steps.set(owner.runId, (this.#steps.get(owner.runId) ?? new Set<string>()).add(id));
    const warnings: string[] = [];
    const guarded = <R>(action: () => Promise<R>): Promise<R | undefined> =>
      this.#store.locked(action).catch((error) => {
        const what = error instanceof ProjectTooLarge ? 'commands here' : 'this step';
        warnings.push(`Undo does not cover ${what}. ${messageOf(error)}`);
        return undefined;
      });

    const begun = await guarded(() => this.#begin(owner, id, paths));
    let after: Snapshot | undefined;
    const value = await work().finally(async () => {
      if (begun) after = await guarded(() => this.#end(owner, begun, paths, warnings));
    });
    const fresh = [...new Set(warnings)].filter((it) => !this.#warned.has(it));
    for (const warning of fresh) this.#warned.add(warning);
    return { value, warnings: fresh, ...(after && !paths && { fingerprint: after.tree }) };
  }

  /** Whether a step of this process is missing from the run's record. */
  hasLost(runId: string, recorded: readonly RecordedStep[]): boolean {
    const ids = new Set(recorded.map(({ id }) => id));
    return [...(this.#steps.get(runId) ?? [])].some((id) => !ids.has(id));
  }

  /** Of these paths, or else of the whole project. The caller holds the store's lock. */
  async snapshot(paths?: readonly BytePath[], before?: Snapshot): Promise<Snapshot> {
    if (paths) return snapshotPaths(this.#store, paths);
    if (this.#tooLarge) throw this.#tooLarge;
    try {
      // A file that the command has just made ignored is followed to the command's end.
      return await this.#project.take([this.#touched, before?.survey.files ?? new Set()]);
    } catch (error) {
      if (error instanceof ProjectTooLarge) this.#tooLarge = error;
      throw error;
    }
  }

  /** Journals the step as interrupted, which is the truth if nothing more is ever written. */
  async #begin(owner: Owner, id: string, paths?: BytePath[]): Promise<Begun> {
    const all = (why: Uncovered['why']) => (paths ?? ['']).map((path) => ({ path, why }));
    const before = await this.snapshot(paths).catch((error) => {
      const now = Date.now();
      this.#save(owner, { id, began: now, ended: now, changes: [], uncovered: all('unwatched') });
      throw error;
    });
    const began = Date.now();
    this.#save(owner, { id, began, tree: before.tree, changes: [], uncovered: all('interrupted') });
    return { id, began, before, fileTime: this.#store.fileTime() };
  }

  async #end(
    owner: Owner,
    { id, began, before, fileTime }: Begun,
    paths: BytePath[] | undefined,
    warnings: string[],
  ): Promise<Snapshot> {
    const after = await this.snapshot(paths, before);
    const {
      changes,
      uncovered,
      doubtful: moved,
    } = await compare(this.#store, before, after, fileTime);
    const doubtful = new Set([
      ...moved,
      ...changes.filter((it) => owner.isDoubtful?.(this.#changedAt(it.path))),
    ]);
    const step: RecordedStep = {
      id,
      began,
      ended: Date.now(),
      changes: changes.filter((it) => !doubtful.has(it)),
      ...(doubtful.size > 0 && { doubtful: [...doubtful] }),
      uncovered,
    };
    if (owner.isBackground?.()) {
      step.tree = before.tree;
      step.uncovered.push({ path: '', why: 'background' });
    }
    this.#save(owner, step);
    for (const change of step.changes) if (change.after?.id) this.#touched.add(change.path);
    const large = step.uncovered.filter(({ why }) => why === 'large').slice(0, MAX_WARNINGS);
    warnings.push(
      ...large.map(explain).map((it) => `Undo does not cover ${it.path}: ${it.reason}.`),
    );
    // The user's own changes fill the store too.
    if (!isEmpty(step) || after.tree !== this.#tidiedTree) {
      await this.#tidy(after).catch((error) => {
        warnings.push(`Old snapshots could not be removed. ${messageOf(error)}`);
      });
    }
    return after;
  }

  #changedAt(path: BytePath): number | undefined {
    const stats = look(onDisk(this.#store.root, path));
    return stats && Number(stats.ctimeMs);
  }

  #save({ threadId, runId }: Owner, step: RecordedStep): void {
    const run = this.#records.read(runId) ?? { threadId, runId, steps: [] };
    const others = run.steps.filter(({ id }) => id !== step.id);
    // A run that goes on after its undo starts afresh.
    const startsAfresh = run.undone && step.changes.length > 0;
    const kept = startsAfresh ? others.filter(({ ended }) => !ended) : others;
    const steps = isEmpty(step) ? kept : [...kept, step].sort((a, b) => a.began - b.began);
    this.#records.write({ ...run, steps, undone: startsAfresh ? undefined : run.undone });
    const dropped = [...run.steps, step].filter(({ id }) => !steps.some((it) => it.id === id));
    for (const { id } of dropped) this.#steps.get(runId)?.delete(id);
  }

  async #tidy({ tree }: Snapshot): Promise<void> {
    const isFirst = this.#tidiedTree === undefined;
    this.#tidiedTree = tree;
    await enforceQuota(this.#records);
    if (isFirst) removeAbandonedStores(this.#store);
  }
}

interface Begun {
  id: string;
  began: number;
  fileTime: number;
  before: Snapshot;
}

function isEmpty({ changes, doubtful = [], uncovered }: RecordedStep): boolean {
  return changes.length + doubtful.length + uncovered.length === 0;
}
