import type { LeftAlone, UndoReport, UndoRequest } from '../../core/undo.js';
import { fromByteString } from '../../workspace/byte-string.js';
import { parentOf } from '../../workspace/snapshots/byte-path.js';
import { clearLeftovers, restore, unpack } from '../../workspace/snapshots/restore.js';
import {
  byPath,
  type Conflict,
  isFolderOnly,
  type Move,
  planRestore,
} from '../../workspace/snapshots/restore-plan.js';
import { doubtfulIn, type Origins, originsOf, planForce } from './doubtful.js';
import {
  changedMeanwhile,
  matters,
  type NetChange,
  netChanges,
  uncoveredIn,
} from './net-changes.js';
import { explainAll } from './reasons.js';
import { damage, type RecordedRun, type RunRecords, timeOf } from './run-records.js';

const SHARED = "it was changed between two of the agent's steps";
const CONCURRENT = 'another run changed it at the same time';

/** Undoes or redoes the next run. The caller holds the store's lock. */
export async function undoRun(
  records: RunRecords,
  { direction, threadId, preview, force }: UndoRequest,
): Promise<UndoReport | undefined> {
  const { store } = records;
  const { runs, damaged } = records.list();
  // It may be the latest, and then undo would take back another run than the user means.
  if (damaged[0]) throw damage(damaged[0]);
  const own = runs.filter((run) => threadId === undefined || run.threadId === threadId);
  const isForced = force === true && direction === 'undo';
  const run =
    direction === 'redo' ? lastUndone(own) : (isForced && justUndone(own)) || nextToUndo(own);
  if (!run) return undefined;

  const origins: Origins = direction === 'undo' ? await originsOf(store, run) : new Map();
  const doubtful = isForced ? [] : doubtfulIn(run, origins);
  const forcing = isForced ? await planForce(store, run, origins) : undefined;
  const forced = forcing?.changes ?? run.undone?.forced;
  const changes = forced?.map((it) => ({ ...it, isShared: false })) ?? netChanges(run);
  const { wanted, shared } = forcing
    ? { wanted: forcing.moves, shared: [] }
    : movesOf(run, changes, direction, changedMeanwhile(run, runs));
  const unfinished = run.undone?.isPartial ? run.undone.paths : [];
  if (!preview) clearLeftovers(store.root, unfinished);
  const plan = await planRestore(store, wanted, run.undone?.isPartial ?? false);
  const unpacked = await unpack(store, plan.moves);
  let failures: Conflict[] = [];
  if (!preview) {
    const paths = new Set([...(run.undone?.paths ?? []), ...plan.moves.map(({ path }) => path)]);
    // Only the record holds the versions that force has replaced, so it stays until they are back.
    const isOwed = forced && direction === 'redo' && plan.conflicts.length > 0;
    const undone = { at: Date.now(), paths: [...paths], isPartial: true, forced };
    records.write({ ...run, undone });
    failures = restore(store.root, plan.moves, unpacked);
    const canForce = !isForced && shared.length + plan.conflicts.length + doubtful.length > 0;
    const finished =
      direction === 'undo'
        ? { ...undone, isPartial: false, ...(canForce && { canForce }) }
        : undefined;
    if (failures.length === 0 && !isOwed) records.write({ ...run, undone: finished });
  }

  const failed = new Set(failures.map(({ path }) => path));
  // What a killed attempt got done has not been reported yet.
  const earlier = new Set(unfinished);
  const made = [
    ...plan.moves.filter(({ path }) => !failed.has(path)),
    ...plan.settled.filter(({ path }) => earlier.has(path)),
  ];
  return {
    threadId: run.threadId,
    runId: run.runId,
    files: describe(made.sort(byPath)),
    conflicts: [...shared, ...plan.conflicts, ...failures].sort(byPath).map(inText),
    uncovered: explainAll(uncoveredIn(run), doubtful, new Set(made.map(({ path }) => path))),
  };
}

function nextToUndo(runs: readonly RecordedRun[]): RecordedRun | undefined {
  return runs.find(
    (run) =>
      (!run.undone || run.undone.isPartial) &&
      (netChanges(run).some(matters) || run.steps.some((it) => it.uncovered[0] || it.doubtful)),
  );
}

/** Also after later runs, or what an undo took by mistake would be gone for good. */
function lastUndone(runs: readonly RecordedRun[]): RecordedRun | undefined {
  const undoneAt = (run: RecordedRun): number => run.undone?.at ?? 0;
  return runs.filter(undoneAt).sort((a, b) => undoneAt(b) - undoneAt(a))[0];
}

/** Whoever forces an undo on reading its report means that run, and not the one before it. */
function justUndone(runs: readonly RecordedRun[]): RecordedRun | undefined {
  const run = lastUndone(runs);
  const lastStep = timeOf(runs.flatMap(({ steps }) => steps));
  return run?.undone?.canForce && run.undone.at >= lastStep ? run : undefined;
}

function movesOf(
  run: RecordedRun,
  all: readonly NetChange[],
  direction: UndoRequest['direction'],
  concurrent: ReadonlySet<string>,
): { wanted: Move[]; shared: Conflict[] } {
  const changes = all.filter(matters);
  if (direction === 'redo') {
    const undone = new Set(run.undone?.paths);
    const wanted = changes
      .filter(({ path }) => undone.has(path))
      .map(({ path, before, after }) => ({ path, from: before, to: after }));
    return { wanted, shared: [] };
  }
  const wanted: Move[] = [];
  const shared: Conflict[] = [];
  for (const { path, before, after, isShared } of changes) {
    const move = { path, from: after, to: before };
    if (isShared) shared.push({ path, reason: SHARED });
    else if (!concurrent.has(path)) wanted.push(move);
    else if (!isFolderOnly(move)) shared.push({ path, reason: CONCURRENT });
  }
  return { wanted, shared };
}

/** A folder is named only when nothing in it is. */
function describe(moves: readonly Move[]): UndoReport['files'] {
  const parents = new Set(moves.map(({ path }) => parentOf(path)));
  return moves
    .filter((move) => !isFolderOnly(move) || !parents.has(move.path))
    .map((move) => ({
      path: fromByteString(move.path) + (isFolderOnly(move) ? '/' : ''),
      action: move.to ? (move.from ? 'restored' : 'recreated') : 'removed',
    }));
}

function inText({ path, reason }: Conflict): LeftAlone {
  return { path: fromByteString(path), reason };
}
