import { randomUUID } from 'node:crypto';
import type { UndoReport, UndoRequest } from '../../core/undo.js';
import type { BytePath } from '../../workspace/snapshots/byte-path.js';
import { storeVersion } from '../../workspace/snapshots/contents.js';
import { ProjectTooLarge } from '../../workspace/snapshots/limits.js';
import type { SnapshotStore } from '../../workspace/snapshots/store.js';
import { type Coverage, type LookOptions, Tracker } from '../../workspace/snapshots/tracker.js';
import { type Change, isSame } from '../../workspace/snapshots/version.js';
import { WorkTrees } from '../../workspace/snapshots/work-trees.js';
import { attribute, type EndedStep, lineOf, noteCheckouts } from './attribution.js';
import { type Fingerprint, Fingerprints } from './fingerprints.js';
import { recoverUndo } from './journal.js';
import { OpenSteps, type Step } from './open-steps.js';
import { tidy } from './retention.js';
import { RunLogs } from './run-log.js';

/** While a step is under way, a change is recorded about this soon, in case the step destroys it. */
const INTERIM_MS = 50;
/** Once all is quiet, a scan finds the changes of which there was no event. */
const IDLE_MS = 1_000;
/** Work in the background waits this many times as long as it last took. */
const REST = 10;

/**
 * Looks at the project whenever a step begins or ends, and gives each change to the steps that were
 * under way. One instance serves all of a process's threads in that project.
 */
export class Timeline {
  readonly logs: RunLogs;
  readonly steps: OpenSteps;
  readonly tracker: Tracker;
  readonly fingerprints: Fingerprints;
  /** Credentials and unreadable files that a step made, such as a test's fixtures. */
  readonly madeUnrecordable = new Set<BytePath>();
  readonly #closing = new AbortController();
  /** For each job's step, whether the job still runs. */
  readonly #jobs = new Map<Step, () => boolean>();
  /** The commands that have ended since the last thorough look. */
  #ended: EndedStep[] = [];
  #timer?: NodeJS.Timeout;
  #tookMs = { interim: 0, thorough: 0 };

  constructor(
    readonly store: SnapshotStore,
    /** That of the latest caller, for the looks that nobody asks for. */
    private coverage: Coverage,
  ) {
    this.logs = new RunLogs(store);
    this.steps = new OpenSteps(store);
    this.tracker = new Tracker(store);
    this.fingerprints = new Fingerprints(store, this.tracker.index);
  }

  /** Takes the first snapshot, or brings the last up to date. Closing cuts it short. */
  async update(coverage: Coverage, options: LookOptions): Promise<Fingerprint> {
    await this.#locked(coverage, () => this.look({ ...options, signal: this.#closing.signal }));
    return this.fingerprints.now();
  }

  /** Records the project as it is, and opens the step. */
  async begin(step: Step, coverage: Coverage, options: LookOptions): Promise<void> {
    await this.endJobs();
    return this.#locked(coverage, async (): Promise<void> => {
      // It covers nothing yet, but tells file tools that their changes may be seen from now on.
      this.steps.add({ ...step, roots: [] });
      try {
        await this.look(options);
        this.steps.add(Object.assign(step, { began: Date.now() }));
      } catch (error) {
        this.steps.remove(step);
        throw error;
      }
      this.#schedule();
    });
  }

  /** Records what the step changed. If it has left a job, a step for that takes over. */
  end(step: Step, isJobRunning?: () => boolean): Promise<Fingerprint> {
    const ended = Date.now();
    return this.store.locked(async () => {
      try {
        await this.look();
        if (step.isQuick && this.logs.has(step.runId)) this.logs.add(step, lineOf(step));
        if (isJobRunning) {
          const job: Step = { ...step, id: randomUUID(), kind: 'job', isQuick: undefined };
          this.steps.add(job);
          this.#jobs.set(job, isJobRunning);
        }
        this.steps.remove(step);
        if (this.tracker.hasEvents) this.#ended.push({ ...step, ended });
        return this.fingerprints.now();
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

  /** Brings the runs' records up to date, if they may not be. */
  async settle(coverage: Coverage): Promise<void> {
    await this.endJobs();
    if (this.isBusy) await this.#locked(coverage, () => this.look());
  }

  async undo(coverage: Coverage, request: UndoRequest): Promise<UndoReport | undefined> {
    await this.endJobs();
    const { store, logs } = this;
    // A project that has grown too large to look at is all the more in need of an undo.
    const look = (...args: Parameters<Timeline['look']>) =>
      this.look(...args).catch(
        (error) => error instanceof ProjectTooLarge || Promise.reject(error),
      );
    const settle = async () => {
      if (this.#ended.length > 0) await look({ kind: 'thorough' });
      else if (this.isBusy) await look();
    };
    const onChanged = async (changes: readonly Change[]) => {
      if (this.isBusy) await look({}, changes);
    };
    return store.locked(async () => {
      this.coverage = coverage;
      const { undoRun } = await import('./undo-run.js');
      return undoRun({ store, logs, settle, onChanged }, request);
    });
  }

  /** The caller holds the lock. `undone` are changes that an undo has just made. */
  async look(options: LookOptions = {}, undone: readonly Change[] = []): Promise<void> {
    const began = performance.now();
    const open = this.steps.list();
    const watching = open.filter(({ roots }) => roots.length > 0);
    const ended = options.kind === 'thorough' ? this.#ended.splice(0) : [];
    const roots = [this.coverage, ...watching].flatMap((it) => it.roots);
    const paths = new Set(undone.flatMap(({ path, repository }) => [path, repository]));
    const report: LookOptions['report'] = async ({ files, refs, ...rest }) => {
      const difference = {
        ...rest,
        files: files.filter(({ path }) => !paths.has(path)),
        refs: refs.filter(({ repository }) => !paths.has(repository)),
      };
      // Listed again, as a file tool may have begun since.
      const tools = this.steps.list().filter(({ kind }) => kind === 'tool');
      for (const [step, line] of attribute(difference, [...open, ...tools], ended)) {
        const unstored = line.files.filter(({ after }) => after?.kind === 'file' && !after.id);
        for (const { path } of [...line.gaps, ...unstored]) {
          if (!this.tracker.index.omitted.has(path)) this.madeUnrecordable.add(path);
        }
        await noteCheckouts(line, new WorkTrees(this.store, step.roots));
        this.logs.add(step, line);
      }
    };
    const isQuiet = watching.length === 0;
    await this.tracker.look(
      { ...this.coverage, roots },
      { ...options, isQuiet, report: isQuiet && ended.length === 0 ? undefined : report },
    );
    for (const step of open.filter(({ kind }) => kind === 'killed')) {
      await this.recordPaths(step);
      this.steps.remove(step);
    }
    if (options.kind) this.#tookMs[options.kind] = performance.now() - began;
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
    clearTimeout(this.#timer);
    try {
      for (const step of this.#jobs.keys()) this.#jobs.set(step, () => false);
      await this.endJobs();
      await this.#maintain();
    } finally {
      this.tracker.close();
    }
  }

  #locked<T>(coverage: Coverage, work: () => Promise<T>): Promise<T> {
    return this.store.locked(async () => {
      this.coverage = coverage;
      await recoverUndo(this.store, this.logs);
      return work();
    });
  }

  #schedule(): void {
    clearTimeout(this.#timer);
    if (this.#closing.signal.aborted) return;
    const isBusy = [...this.steps.own.values()].some(({ kind }) => kind !== 'tool');
    const [work, delayMs] = isBusy
      ? [() => this.#keepUp(), Math.max(INTERIM_MS, REST * this.#tookMs.interim)]
      : [() => this.#maintain(), Math.max(IDLE_MS, REST * this.#tookMs.thorough)];
    this.#timer = setTimeout(async () => {
      // A failure comes up again when the next step begins or ends.
      await work().catch(() => {});
      if (isBusy) this.#schedule();
    }, delayMs).unref();
  }

  async #keepUp(): Promise<void> {
    this.#tookMs.interim = 0;
    this.steps.renew();
    await this.endJobs();
    if (!this.tracker.mayHaveChanges) return;
    await this.store.locked(async () => {
      await this.look({ kind: 'interim' });
      if (this.#jobs.size > 0) await tidy(this);
    });
  }

  #maintain(): Promise<void> {
    return this.store.locked(async () => {
      if (this.#ended.length > 0) await this.look({ kind: 'thorough' });
      await tidy(this);
    });
  }
}
