// Converts a store of format 1 to format 2. The objects stay, and each run's record becomes a log.
// A `step` here is an operation as format 1 stored it.

import { readdirSync, rmSync } from 'node:fs';
import { posix } from 'node:path';
import { fromByteString } from '../../workspace/byte-string.js';
import { lstatIfPresent } from '../../workspace/files/folders.js';
import { type BytePath, childOf, parentOf, toFsPath } from '../../workspace/snapshots/byte-path.js';
import { storeVersion } from '../../workspace/snapshots/contents.js';
import { guessFileOmission } from '../../workspace/snapshots/omissions.js';
import { fromList } from '../../workspace/snapshots/run-git.js';
import { CLOCK_LAG_MS } from '../../workspace/snapshots/snapshot-diff.js';
import type { SnapshotStore } from '../../workspace/snapshots/store.js';
import {
  type Change,
  changeChains,
  type Gap,
  hasSameContent,
} from '../../workspace/snapshots/version.js';
import { WorkTrees } from '../../workspace/snapshots/work-trees.js';
import { type ChangeSet, NO_CHANGES, type RecordedFileChange } from './change-set.js';
import {
  fromOldChanges,
  fromOldVersion,
  isInProject,
  type OldRun,
  type OldStep,
  parseOldRun,
} from './format-1.js';
import type { OperationLine } from './log-format.js';
import type { RunState } from './run-log.js';

/** Format 1 did not record larger files. */
const MAX_FILE_BYTES = 10 * 1024 * 1024;

/** Maps format 1's gap causes to format 2's. Any other cause was a deliberate exclusion. */
const GAP_CAUSES: Record<string, Gap['why']> = {
  large: 'large',
  unreadable: 'unreadable',
  interrupted: 'unwatched',
  unwatched: 'unwatched',
  background: 'unwatched',
};

/**
 * The old records are removed only after `store.json` says version 2. So after a kill the migration
 * restarts from them, and an older Tenon can still use the store. The caller holds the lock.
 */
export async function migrateFormat1(store: SnapshotStore): Promise<void> {
  const names = readdirSync(store.path('runs')).map((name) => `runs/${name}`);
  const remove = (name: string) => rmSync(store.path(name), { force: true });
  names.filter((name) => name.endsWith('.jsonl')).forEach(remove);
  const records = names.filter((name) => name.endsWith('.json'));
  const runs = records.map((name) => parseOldRun(store.read(name)));
  const readable = runs.filter((run) => run !== undefined);
  for (const [position, name] of records.entries()) {
    const run = runs[position];
    // Keep a damaged record as a damaged log. If it were dropped, undo could pick the wrong run.
    store.write(`${name}l`, run ? await logOf(store, run, readable) : (store.read(name) ?? ''));
  }
  store.write('store.json', JSON.stringify({ version: 2, root: fromByteString(store.root) }));
  [...records, 'index', 'index.json', 'collected.json'].forEach(remove);
}

/** The operation lines supply the run's times. The final state line has what to undo or redo. */
async function logOf(store: SnapshotStore, run: OldRun, all: readonly OldRun[]): Promise<string> {
  const { threadId, runId, steps } = run;
  const lines = steps.map((step) => lineOf(store.root, step));
  const files = await changesOf(store, run, all);
  const changeSet = { files, refs: [], gaps: lines.flatMap(({ gaps }) => gaps) };
  const state = { type: 'state', id: 'migrated', ...(await stateOf(store, run, changeSet)) };
  const log = [{ type: 'run', threadId, runId }, ...lines, state];
  return log.map((line) => `\n${JSON.stringify(line)}`).join('');
}

function lineOf(
  root: BytePath,
  { id, began, changes, doubtful, uncovered }: OldStep,
): OperationLine {
  const gaps = uncovered
    .filter(({ path }) => !doubtful.some((change) => change.path === path))
    .map(({ path, why }) => ({
      path: posix.resolve(root, path),
      why: GAP_CAUSES[why] ?? 'excluded',
    }));
  const files = fromOldChanges(root, [...changes, ...doubtful]);
  return { type: 'step', id, kind: 'command', began, files, refs: [], gaps };
}

/** The run's changes. Those that format 1 reverted only with `--force` become uncertain. */
async function changesOf(
  store: SnapshotStore,
  run: OldRun,
  all: readonly OldRun[],
): Promise<RecordedFileChange[]> {
  const { root } = store;
  const others = all.flatMap((other) => (other === run || other.undone ? [] : other.steps));
  const recorded: RecordedFileChange[] = [];
  const latest = new Map<BytePath, { change: Change; ended: number }>();
  for (const step of run.steps) {
    const { began, ended } = step;
    if (ended === undefined) {
      const changes = await changesSinceKill(store, step, all);
      recorded.push(...changes.map((change) => ({ ...change, doubt: 'killed' as const })));
      continue;
    }
    const within = others.filter((it) => began < it.began && (it.ended ?? Infinity) < ended);
    const shared = new Set(within.flatMap(({ changes }) => changes.map((it) => it.path)));
    const certain = step.changes.filter(({ path }) => !shared.has(path));
    const uncertain = step.changes.filter(({ path }) => shared.has(path));
    const changes: RecordedFileChange[] = [
      ...fromOldChanges(root, certain),
      ...fromOldChanges(root, uncertain).map((it) => ({ ...it, doubt: 'shared' as const })),
      ...fromOldChanges(root, step.doubtful).map((it) => ({ ...it, doubt: 'command' as const })),
    ];
    for (const change of changes) {
      // Operations that overlapped each recorded some of the other's changes.
      const earlier = latest.get(change.path);
      if (earlier && ended < earlier.ended) continue;
      if (earlier && began < earlier.ended) change.before = earlier.change.after;
      latest.set(change.path, { change, ended });
      recorded.push(change);
    }
  }
  return recorded;
}

/** The differences from the killed operation's snapshot that no later operation accounts for. */
async function changesSinceKill(
  store: SnapshotStore,
  step: OldStep,
  all: readonly OldRun[],
): Promise<Change[]> {
  const later = all
    .flatMap(({ steps }) => steps)
    .filter(({ began }) => began > step.began)
    .sort((a, b) => b.began - a.began)
    .flatMap(({ changes, doubtful }) => fromOldChanges(store.root, [...changes, ...doubtful]));
  const next = new Map(later.map(({ path, before }) => [path, before]));
  // If the snapshot is lost, the operation's gap still reports it.
  const candidates = await changedSinceStart(store, step).catch(() => []);
  const changes: Change[] = [];
  for (const { path, before } of candidates) {
    const after = next.has(path) ? next.get(path) : await storeVersion(store, path);
    if (hasSameContent(before, after)) continue;
    // A git tree has no permission bits, so a file that still exists keeps its current ones.
    const kept = after && after.kind === before?.kind ? { mode: after.mode } : {};
    changes.push({ path, before: before && { ...before, ...kept }, after });
  }
  return changes;
}

/** The files changed, removed or created since the operation began, with their earlier versions. */
async function changedSinceStart(store: SnapshotStore, step: OldStep): Promise<Change[]> {
  const { root } = store;
  const { tree } = step;
  if (!tree) return [];
  const [changed, unknown] = await store.withTempFolder(async (folder) => {
    const options = { index: `${folder}/index`, workTree: fromByteString(root) };
    const list = async (...flags: string[]) =>
      fromList(await store.git(['ls-files', '-z', ...flags], options), '\0');
    await store.git(['read-tree', tree], options);
    return [await list('--stage', '--modified'), await list('--others', '--exclude-standard')];
  });
  const known = changed.map((row) => {
    const [, mode, id, path = ''] = /^(\d+) (\w+) \d\t(.*)$/s.exec(row) ?? [];
    const kind = mode === '120000' ? 'link' : mode === '100755' ? 'executable' : 'file';
    return { path: childOf(root, path), before: fromOldVersion({ kind, id }) };
  });
  // Files that format 1 omitted are missing from the snapshot too, and must not count as created.
  const named = step.uncovered.map(({ path }) => path);
  const made = (named.includes('') ? unknown : unknown.filter((path) => named.includes(path)))
    .filter(isInProject)
    .map((path) => childOf(root, path))
    .filter(
      (path) => !guessFileOmission(path) && !path.includes('/node_modules/') && isNew(path, step),
    );
  const ignored = await new WorkTrees(store, [root]).ignoredAmong(made);
  return [...known, ...made.filter((path) => !ignored.has(path)).map((path) => ({ path }))];
}

function isNew(path: BytePath, { began }: OldStep): boolean {
  const stats = lstatIfPresent(toFsPath(path));
  if (!stats || stats.size > MAX_FILE_BYTES) return false;
  return (stats.birthtimeMs || stats.ctimeMs) >= began - CLOCK_LAG_MS;
}

async function stateOf(
  store: SnapshotStore,
  { undone }: OldRun,
  changeSet: ChangeSet,
): Promise<RunState> {
  if (!undone) return { pending: changeSet, undos: [] };
  const { at, forced, isPartial, canForce } = undone;
  const paths = new Set(undone.paths.map((path) => childOf(store.root, path)));
  const wasTaken = ({ path, doubt }: RecordedFileChange) => paths.has(path) && (forced || !doubt);
  const taken = forced ? fromOldChanges(store.root, forced) : changeSet.files;
  const pending: Change[] = [];
  const reversal: Change[] = [];
  for (const [path, chain] of changeChains(taken.filter(wasTaken))) {
    const [before, after] = [chain[0]?.before, chain.at(-1)?.after];
    // Only the files on disk show how far an interrupted undo or redo got.
    const now = isPartial ? await storeVersion(store, path) : before;
    if (hasSameContent(now, before)) reversal.push({ path, before: after, after: before });
    else if (now || before?.kind === after?.kind) pending.push({ path, before, after });
    else {
      // The undo was killed between removing a file and creating a folder there, or the reverse.
      pending.push({ path, before });
      reversal.push({ path, before: after });
    }
    if (isPartial) removeTemporary(parentOf(path));
  }
  const unfinished = new Set(pending.map(({ path }) => path));
  const undo = {
    at,
    work: { ...changeSet, files: changeSet.files.filter(({ path }) => !unfinished.has(path)) },
    reversal: { ...NO_CHANGES, files: reversal },
    left: { ...changeSet, files: changeSet.files.filter((change) => !wasTaken(change)) },
    canGoOn: canForce,
  };
  return { pending: { ...NO_CHANGES, files: pending }, undos: [undo] };
}

/** Format 1 wrote each restored file under this temporary name first. */
function removeTemporary(folder: BytePath): void {
  const file = toFsPath(childOf(folder, '.tenon-undo.tmp'));
  if (lstatIfPresent(file)) rmSync(file);
}
