// Works out all that taking back some work would do, and puts it into words. It changes nothing.
import type { LeftAlone, UndoReport, UndoRequest } from '../../core/undo.js';
import { type BytePath, byPath, display, parentOf } from '../../workspace/snapshots/byte-path.js';
import { databaseOf } from '../../workspace/snapshots/databases.js';
import {
  type Change,
  type Gap,
  isFolderChange,
  joinChanges,
} from '../../workspace/snapshots/version.js';
import { WorkTrees } from '../../workspace/snapshots/work-trees.js';
import { type PassingVersion, passingVersions } from './backups.js';
import { planFiles } from './plan-files.js';
import { planRepository } from './plan-repository.js';
import type { FilePlan, Planning } from './planning.js';
import { RepositoryWork } from './repository-work.js';
import { describeUncertain, select, spreadDoubts } from './selection.js';
import { byRepository, filterWork, type Work } from './work.js';

const NOT_RECORDED: Record<Gap['why'], string> = {
  generated: 'it was changed or removed, and is not recorded since a tool can make it again',
  excluded: 'it was changed or removed, and is left out of the snapshots',
  credentials: 'it may hold credentials, which are never recorded',
  unreadable: 'it could not be read',
  large: 'there was no room to record it',
  unwatched: 'a step ran without a snapshot, so anything here may have changed',
};

export interface UndoPlan {
  /** What would be changed, from what is there now. */
  changes: Work;
  /** The part of the work that would stay in effect. */
  left: Work;
  passing: PassingVersion[];
  report: Pick<UndoReport, 'files' | 'git' | 'conflicts' | 'uncovered'>;
  /** False if the work comes to nothing, as when a command has only run `git status`. */
  matters: boolean;
}

export async function planUndo(
  planning: Planning,
  recorded: Work,
  request: UndoRequest,
  onlyAsked: boolean,
): Promise<UndoPlan> {
  const { root } = planning.store;
  const work = await spreadDoubts(planning, recorded);
  const { chosen, rest } = select(root, work, request, onlyAsked);
  const repositories = [];
  for (const [folder, part] of byRepository(chosen)) {
    const repository = new RepositoryWork(planning, folder, part);
    const matters = (await repository.subjects()).length > 0;
    repositories.push({
      path: display(root, folder),
      matters,
      ...(await planRepository(repository)),
    });
  }
  const plain = chosen.files.filter(({ repository }) => !repository);
  const choice = request.conflicts ?? (request.force ? 'overwrite' : undefined);
  const files = await planFiles(
    planning,
    [...plain, ...repositories.flatMap((it) => it.files)],
    choice,
  );

  const conflicts = new Set(files.conflicts.map(({ path }) => path));
  const isKept = (change: Change) =>
    (conflicts.has(databaseOf(change.path) ?? change.path) ||
      conflicts.has(change.path) ||
      isFolderChange(change)) &&
    !files.changes.has(change.path);
  const stays = new Set([
    ...plain.filter(isKept),
    ...[rest, ...repositories.map(({ left }) => left)].flatMap((it) => [...it.files, ...it.refs]),
  ]);
  const passing = onlyAsked ? [] : passingVersions(work.files);
  const uncovered = [
    ...repositories.flatMap(({ path, held }) => held.map((reason) => ({ path, reason }))),
    ...describeGaps(root, work.gaps),
    ...(await describeVanished(planning, work, passing)),
    ...(await describeUncertain(planning, rest, files.changes)),
  ];
  const changes = [...files.changes.values()].sort(byPath);
  return {
    changes: { files: changes, refs: repositories.flatMap(({ refs }) => refs), gaps: [] },
    left: { ...filterWork(work, (change) => stays.has(change)), gaps: work.gaps },
    passing,
    report: {
      files: describeFiles(root, changes, files),
      git: repositories.flatMap(({ path, done }) =>
        [...new Set(done)].map((change) => ({ path, change })),
      ),
      conflicts: files.conflicts
        .sort(byPath)
        .map((it) => ({ ...it, path: display(root, it.path) })),
      uncovered,
    },
    matters:
      uncovered.length + joinChanges(plain).size > 0 || repositories.some((it) => it.matters),
  };
}

/** A folder is named only when nothing in it is. */
export function describeFiles(
  root: BytePath,
  changes: readonly Change[],
  plan?: FilePlan,
): UndoReport['files'] {
  const parents = new Set(changes.map(({ path }) => parentOf(path)));
  const marked = new Set(plan?.conflicts.map(({ path }) => path));
  const actionOf = ({ path, before, after }: Change): UndoReport['files'][number]['action'] => {
    if (!after || !before) return after ? 'recreated' : 'removed';
    if (marked.has(path)) return 'marked';
    return plan?.merged.has(path) ? 'merged' : 'restored';
  };
  return changes
    .filter((it) => !it.repository && !(isFolderChange(it) && parents.has(it.path)))
    .map((it) => ({
      path: display(root, it.path) + (isFolderChange(it) ? '/' : ''),
      action: actionOf(it),
    }));
}

function describeGaps(root: BytePath, gaps: readonly Gap[]): LeftAlone[] {
  const once = new Map(gaps.map((gap) => [gap.path, gap]));
  return [...once.values()].map(({ path, why }) => ({
    path: display(root, path),
    reason: NOT_RECORDED[why],
  }));
}

/**
 * The files that came and went during a command. Those that git ignores are most likely temporary.
 */
async function describeVanished(
  { store }: Planning,
  { files }: Work,
  passing: readonly PassingVersion[],
): Promise<LeftAlone[]> {
  const changed = joinChanges(files);
  const removed = new Set(files.filter(({ after }) => !after).map(({ path }) => path));
  const vanished = new Set(
    passing.map(({ path }) => path).filter((it) => removed.has(it) && !changed.has(it)),
  );
  const ignored = await new WorkTrees(store, [store.root]).ignoredAmong(vanished);
  const reason = 'it came and went while a command ran. The backup has a copy';
  return [...vanished]
    .filter((it) => !ignored.has(it))
    .map((it) => ({ path: display(store.root, it), reason }));
}
