// Finds the run that an undo or a redo is about, and carries it out.
import { rmSync } from 'node:fs';
import { TenonError } from '../../core/errors.js';
import type { UndoReport, UndoRequest } from '../../core/undo.js';
import { lstatIfPresent } from '../../workspace/files/folders.js';
import { display, onDisk } from '../../workspace/snapshots/byte-path.js';
import { ProjectTooLarge } from '../../workspace/snapshots/limits.js';
import { applyChanges, RestoreError } from '../../workspace/snapshots/restore.js';
import type { SnapshotStore } from '../../workspace/snapshots/store.js';
import type { Change } from '../../workspace/snapshots/version.js';
import { backUp } from './backups.js';
import { recoverUndo, unfinishedUndo, withJournal } from './journal.js';
import { describeFiles, planUndo, type UndoPlan } from './plan-undo.js';
import { Planning } from './planning.js';
import { damage, type RecordedRun, type RunState, type Undo } from './run-log.js';
import type { Timeline } from './timeline.js';
import { isEmpty, joinWork, NO_WORK, type Work } from './work.js';

/** Names the run of the latest report, which is the one that the user has in mind. */
const LAST_REPORTED = 'reported';

interface Candidate {
  run: RecordedRun;
  work: Work;
  /** The work is what the last undo has left. */
  goesOn?: boolean;
}

/** Nothing, when no run is left to undo or redo. */
export async function undoRun(
  timeline: Timeline,
  request: UndoRequest,
): Promise<UndoReport | undefined> {
  const { store } = timeline;
  await timeline.endJobs();
  return store.locked(async () => {
    const unfinished = await reportUnfinished(timeline, request);
    if (unfinished) return unfinished;
    await timeline.catchUp().catch(unlessTooLarge);
    for (const candidate of candidatesFor(timeline, request)) {
      const report = await store.withFolder((folder) =>
        attempt(
          timeline,
          new Planning(store, request.direction, folder, timeline.tracker.largeVersion),
          candidate,
          request,
        ),
      );
      if (!report) continue;
      store.write(LAST_REPORTED, report.runId);
      return report;
    }
    return undefined;
  });
}

/** A project that has grown too large to look at is all the more in need of an undo. */
function unlessTooLarge(error: unknown): void {
  if (!(error instanceof ProjectTooLarge)) throw error;
}

/**
 * Rolls back what was killed halfway. That is all there is to do for whoever asks for its opposite.
 * A preview changes nothing, and so can only tell what the journal does.
 */
async function reportUnfinished(
  { store, logs }: Timeline,
  { direction, preview }: UndoRequest,
): Promise<UndoReport | undefined> {
  const journal = unfinishedUndo(store, logs);
  if (!journal) return undefined;
  const isOpposite = journal.direction !== direction;
  if (!preview) await recoverUndo(store, logs);
  if (!isOpposite && !preview) return undefined;
  const { threadId, runId } = journal;
  const changes = journal.changes.map((it) =>
    isOpposite ? { ...it, before: it.after, after: it.before } : it,
  );
  const repositories = new Set(changes.flatMap(({ repository }) => repository ?? []));
  return {
    threadId,
    runId,
    startedAt: logs.read(runId)?.startedAt ?? 0,
    files: describeFiles(store.root, changes),
    git: [...repositories].map((it) => ({
      path: display(store.root, it),
      change: 'the repository is restored',
    })),
    conflicts: [],
    uncovered: [],
  };
}

function candidatesFor({ store, logs }: Timeline, request: UndoRequest): Candidate[] {
  const { threadId, runId, direction, force, include = [] } = request;
  const { runs, damaged } = logs.list();
  // It may be the latest, and then undo would take back another run than the user means.
  if (damaged[0]) throw damage(damaged[0]);
  const own = runs.filter(
    (run) => (threadId ?? run.threadId) === run.threadId && (runId ?? run.runId) === run.runId,
  );
  const [run] = own.toSorted((a, b) => undoneAt(b) - undoneAt(a));
  const last = run?.undos.at(-1);
  if (direction === 'redo') return run && last ? [{ run, work: last.reversal }] : [];
  // Whoever asks for more on reading a report means that run, and not the one before it.
  const isFresh =
    last?.canGoOn &&
    (runId ?? store.read(LAST_REPORTED) ?? run?.runId) === run?.runId &&
    own.every(({ actedAt }) => actedAt <= last.at);
  if (run && isFresh && (force || include.length > 0))
    return [{ run, work: last.left, goesOn: true }];
  return own.filter(({ pending }) => !isEmpty(pending)).map((run) => ({ run, work: run.pending }));
}

function undoneAt({ undos }: RecordedRun): number {
  return undos.at(-1)?.at ?? 0;
}

async function attempt(
  timeline: Timeline,
  planning: Planning,
  candidate: Candidate,
  request: UndoRequest,
): Promise<UndoReport | undefined> {
  const { run, work, goesOn = false } = candidate;
  const { direction, preview, force, conflicts: choice } = request;
  const plan = await planUndo(planning, work, request, goesOn);
  if (!plan.matters && direction === 'undo' && !goesOn) return undefined;
  const { threadId, runId, startedAt } = run;
  const report = { threadId, runId, startedAt, ...plan.report };
  if (report.conflicts.length > 0 && !choice && !force) {
    return { ...report, files: [], git: [], isStopped: true };
  }

  // What is to go must be readable too, or there would be no way back.
  const changes = [...plan.changes.files];
  const versions = changes.flatMap(({ path, before, after }) =>
    [before, after].map((version) => ({ path, version })),
  );
  const contentOf = await planning.extract(versions);
  const { store, logs } = timeline;
  assertUnlocked(store, changes);
  if (preview) return report;
  const passing = await planning.extractIfKept(plan.passing);
  const state = direction === 'undo' ? afterUndo(candidate, plan) : afterRedo(run);
  let backup: string | undefined;
  await withJournal(store, logs, { threadId, runId, direction, changes, state }, () => {
    backup = backUp(store, changes, passing, contentOf);
    applyChanges(changes, planning.current, contentOf);
  }).catch((error) => {
    if (backup && !unfinishedUndo(store, logs)) rmSync(backup, { recursive: true, force: true });
    if (!(error instanceof RestoreError)) throw error;
    const problem = `${display(store.root, error.path)} ${error.problem}`;
    throw new TenonError('failed', `${problem}, so the ${direction} changed no file.`, {
      cause: error,
    });
  });
  if (timeline.isBusy) await timeline.look({}, changes).catch(unlessTooLarge);
  return { ...report, ...(backup && { backup }) };
}

/** Git locks a file by making one beside it. */
function assertUnlocked({ root }: SnapshotStore, changes: readonly Change[]): void {
  const locks = changes.flatMap(({ path, repository }) => (repository ? `${path}.lock` : []));
  const lock = locks.find((path) => lstatIfPresent(onDisk(path)));
  if (!lock) return;
  const advice = `Try again when it has ended, or if it has crashed, delete ${display(root, lock)}.`;
  throw new TenonError('failed', `A git command is at work, so no file was changed. ${advice}`);
}

function afterUndo(
  { run, work, goesOn }: Candidate,
  { changes, left, report }: UndoPlan,
): RunState {
  const earlier = goesOn ? run.undos.at(-1) : undefined;
  const undo: Undo = {
    at: Date.now(),
    work: earlier?.work ?? work,
    reversal: joinWork(earlier?.reversal ?? NO_WORK, changes),
    left,
    canGoOn: report.conflicts.length > 0 || report.uncovered.some(({ canForce }) => canForce),
  };
  const undos = [...run.undos.filter((it) => it !== earlier), undo];
  return { pending: goesOn ? run.pending : NO_WORK, undos };
}

function afterRedo({ pending, undos }: RecordedRun): RunState {
  return { pending: joinWork(undos.at(-1)?.work ?? NO_WORK, pending), undos: undos.slice(0, -1) };
}
