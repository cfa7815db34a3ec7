import { randomUUID } from 'node:crypto';
import { storeVersion } from '../../workspace/snapshots/contents.js';
import type { Difference } from '../../workspace/snapshots/difference.js';
import type { SnapshotStore } from '../../workspace/snapshots/store.js';
import { type Coverage, type LookOptions, Tracker } from '../../workspace/snapshots/tracker.js';
import { replaceLinksWithCopies } from '../../workspace/snapshots/unlink-mirror.js';
import { type Change, isSame } from '../../workspace/snapshots/version.js';
import { WorkTrees } from '../../workspace/snapshots/work-trees.js';
import { attribute, lineOf, noteCheckouts } from './attribution.js';
import { NO_CLAIMS } from './claims.js';
import { hasJournal, recoverUndo } from './journal.js';
import { OpenSteps, type Step } from './open-steps.js';
import { tidy } from './retention.js';
import { RunLogs } from './run-log.js';
import { Unrecordable } from './unrecordable.js';
import { Upkeep } from './upkeep.js';

/**
 * Looks at the project whenever a step begins or ends, and gives each change to the steps that were
 * under way. One instance serves all of a process's threads in that project.
 */
export class Timeline {
  readonly logs: RunLogs;
  readonly steps: OpenSteps;
  readonly tracker: Tracker;
  readonly unrecordable: Unrecordable;
  readonly #closing = new AbortController();
  /** For each job's step, whether the job still runs. */
  readonly #jobs = new Map<Step, () => boolean>();
  /**
   * The commands that have ended since the last full scan, which may have written without an event.
   */
  readonly #ended: Step[] = [];
  /** The runs that have had a command, and whether a full scan has been made for the next one. */
  readonly #runs = new Set<string>();
  #isScanned = false;
  readonly #upkeep = new Upkeep({
    whileBusy: () => this.#keepUp(),
    whenIdle: (signal) => this.#finishUp().then(() => replaceLinksWithCopies(this.store, signal)),
  });

  constructor(
    readonly store: SnapshotStore,
    /** That of the latest caller, for the looks that nobody asks for. */
    private coverage: Coverage,
  ) {
    this.logs = new RunLogs(store);
    this.steps = new OpenSteps(store);
    this.tracker = new Tracker(store);
    this.unrecordable = new Unrecordable(this.tracker.index);
  }

  /** Takes the first snapshot, or brings the last up to date. Closing cuts it short. */
  async update(coverage: Coverage, options: LookOptions): Promise<void> {
    await this.#locked(coverage, async () => {
      await this.look({ ...options, signal: this.#closing.signal });
      this.#isScanned ||= options.kind === 'full';
    });
    this.#schedule();
  }

  /** Records the project as it is, and opens the step. */
  async begin(step: Step, coverage: Coverage, options: LookOptions): Promise<void> {
    await this.endJobs();
    return this.#locked(coverage, async () => {
      // It covers nothing yet, but tells file tools that their changes may be seen from now on.
      this.steps.add({ ...step, roots: [] });
      try {
        // Between runs, the user's programs may have written without an event.
        const isDue = !this.#runs.has(step.runId) && !this.#isScanned;
        await this.look({ ...options, kind: isDue ? 'full' : undefined });
        this.#runs.add(step.runId);
        this.#isScanned = false;
        this.steps.add(Object.assign(step, { began: Date.now() }));
      } catch (error) {
        this.steps.remove(step);
        throw error;
      }
      this.#schedule();
    });
  }

  /** Records what the step changed. If it has left a job, a step for that takes over. */
  end(step: Step, isJobRunning?: () => boolean): Promise<void> {
    step.ended = Date.now();
    return this.store.locked(async () => {
      try {
        await this.look();
        if (this.logs.has(step.runId)) this.logs.add(step, lineOf(step));
        if (isJobRunning) this.#openJob(step, isJobRunning);
        this.steps.remove(step);
        if (this.tracker.hasEvents) this.#ended.push(step);
      } finally {
        this.steps.abandon(step);
        this.#schedule();
      }
    });
  }

  /** Whether a command or a job is under way, or was when its process was killed. */
  get isBusy(): boolean {
    return this.steps.list().some(({ kind }) => kind !== 'tool');
  }

  /** Brings the files and the runs' records up to date, if they may not be. */
  async settle(coverage: Coverage): Promise<void> {
    await this.endJobs();
    if (!this.isBusy && !hasJournal(this.store)) return;
    await this.#locked(coverage, async () => this.isBusy && this.look());
  }

  /**
   * Records all that steps have changed so far, with or without an event. The caller holds the
   * lock.
   */
  async catchUp(): Promise<void> {
    if (this.#ended.length > 0) await this.look({ kind: 'full' });
    else if (this.isBusy) await this.look();
  }

  /** The caller holds the lock. `undone` are changes that an undo has just made, and no step. */
  async look(options: LookOptions = {}, undone: readonly Change[] = []): Promise<void> {
    const open = this.steps.list();
    const watching = open.filter(({ roots }) => roots.length > 0);
    const ended = options.kind === 'full' ? this.#ended.splice(0) : [];
    const roots = [this.coverage, ...watching].flatMap((it) => it.roots);
    const isQuiet = watching.length === 0;
    const report = (found: Difference) => this.#record(without(undone, found), open, ended);
    await this.tracker.look(
      { ...this.coverage, roots },
      { ...options, isQuiet, report: isQuiet && ended.length === 0 ? undefined : report },
    );
    for (const step of open.filter(({ kind }) => kind === 'killed')) {
      await this.recordPaths(step);
      this.steps.remove(step);
    }
  }

  /** Records what has become of the paths that a file tool's step names. */
  async recordPaths(step: Step): Promise<void> {
    const line = lineOf(step);
    for (const { path, before } of step.paths ?? []) {
      const after = await storeVersion(this.store, path);
      if (!isSame(before, after)) line.files.push({ path, before, after });
    }
    if (line.files.length > 0) this.logs.add(step, line);
  }

  /** Ends the steps of the jobs that have ended. */
  async endJobs(): Promise<void> {
    for (const [step, isRunning] of [...this.#jobs]) {
      if (!isRunning() && this.#jobs.delete(step)) await this.end(step);
    }
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.#upkeep.stop();
    try {
      for (const step of this.#jobs.keys()) this.#jobs.set(step, () => false);
      await this.endJobs();
      await this.#finishUp();
    } finally {
      this.tracker.close();
    }
  }

  async #record(difference: Difference, open: Step[], ended: Step[]): Promise<void> {
    // Listed again, as a file tool may have begun since.
    const tools = this.steps.list().filter(({ kind }) => kind === 'tool');
    for (const [step, line] of attribute(difference, [...open, ...tools], ended)) {
      this.unrecordable.note(step, line);
      await noteCheckouts(step, line, new WorkTrees(this.store, step.roots));
      this.logs.add(step, line);
    }
  }

  /** What its command line names says little about all the time that a job goes on for. */
  #openJob({ ended, isQuick, ...step }: Step, isRunning: () => boolean): void {
    const job: Step = { ...step, id: randomUUID(), kind: 'job', claims: NO_CLAIMS };
    this.steps.add(job);
    this.#jobs.set(job, isRunning);
  }

  #locked<T>(coverage: Coverage, work: () => Promise<T>): Promise<T> {
    return this.store.locked(async () => {
      this.coverage = coverage;
      await recoverUndo(this.store, this.logs);
      return work();
    });
  }

  #schedule(): void {
    this.#upkeep.schedule([...this.steps.own.values()].some(({ kind }) => kind !== 'tool'));
  }

  async #keepUp(): Promise<boolean> {
    this.steps.renew();
    await this.endJobs();
    if (!this.tracker.mayHaveChanges) return false;
    await this.store.locked(async () => {
      await this.look({ kind: 'interim' });
      if (this.#jobs.size > 0) await tidy(this);
    });
    return true;
  }

  #finishUp(): Promise<void> {
    return this.store.locked(async () => {
      if (this.#ended.length > 0) await this.look({ kind: 'full' });
      await tidy(this);
    });
  }
}

function without(changes: readonly Change[], difference: Difference): Difference {
  const paths = new Set(changes.flatMap(({ path, repository }) => [path, repository]));
  return {
    ...difference,
    files: difference.files.filter(({ path }) => !paths.has(path)),
    refs: difference.refs.filter(({ repository }) => !paths.has(repository)),
  };
}
