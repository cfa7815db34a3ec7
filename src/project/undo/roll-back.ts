// Rolls back an undo that failed or was killed halfway, and keeps whatever was edited since.

import { lstatIfPresent } from '../../workspace/files/folders.js';
import { groupBy } from '../../workspace/group-by.js';
import {
  type BytePath,
  childOf,
  relativeTo,
  toFsPath,
} from '../../workspace/snapshots/byte-path.js';
import { refStorageFiles } from '../../workspace/snapshots/draft-repository.js';
import { isGitFolder, roleOf } from '../../workspace/snapshots/git-layout.js';
import { applyChanges, changesKind, removeTemporaries } from '../../workspace/snapshots/restore.js';
import { type Change, hasSameContent, isSameVersion } from '../../workspace/snapshots/version.js';
import type { PlanContext } from './plan-context.js';
import { planFiles } from './plan-files.js';

/** The rollback is planned like an undo, so a file edited since is merged, or else left alone. */
export async function rollBack(
  context: PlanContext,
  { changes: planned, began }: { changes: readonly Change[]; began: number },
): Promise<void> {
  removeTemporaries(planned);
  const made: Change[] = [];
  for (const [repository, group] of groupBy(planned, (it) => it.repository)) {
    for (const change of repository
      ? await safeToRollBack(context, repository, group, began)
      : group) {
      const now = await context.current.at(change.path);
      // A change can be half made: a folder gets its mode last, and a path is briefly missing while
      // it turns from a file into a folder or back.
      const wasFolder = change.before?.kind === 'folder' || change.after?.kind === 'folder';
      const isHalfway = now ? wasFolder && now.kind === 'folder' : changesKind(change);
      // An unmade change must not look like a later write, which would block its whole database.
      made.push(
        isHalfway || isSameVersion(now, change.before) ? { ...change, after: now } : change,
      );
    }
  }
  const changes = [...(await planFiles(context, made, 'keep')).changes.values()];
  const wanted = changes.map(({ path, after }) => ({ path, version: after }));
  applyChanges(changes, context.current, await context.extract(wanted));
}

/**
 * The changes in a git folder that can be rolled back: none if the repository has been used since.
 * New objects stay, unless the whole repository is removed.
 */
async function safeToRollBack(
  { current }: PlanContext,
  repository: BytePath,
  changes: readonly Change[],
  began: number,
): Promise<readonly Change[]> {
  const planned = new Map(changes.map((change) => [relativeTo(repository, change.path), change]));
  const head = planned.get('HEAD');
  const isRemoved = head !== undefined && !head.before;
  for (const name of isGitFolder(repository)
    ? [...refStorageFiles(repository), ...(isRemoved ? ['index'] : [])]
    : []) {
    const [path, change] = [childOf(repository, name), planned.get(name)];
    const stats = lstatIfPresent(toFsPath(path));
    if (!stats?.isFile()) continue;
    const now = change && (await current.at(path));
    const isKnown = change
      ? [change.before, change.after].some((it) => hasSameContent(it, now))
      : stats.mtimeMs < began;
    if (!isKnown) return [];
  }
  const isObject = ({ path, before }: Change) =>
    !before && roleOf(relativeTo(repository, path)) === 'objects';
  return isRemoved ? changes : changes.filter((change) => !isObject(change));
}
