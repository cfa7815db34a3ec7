// Takes back an undo that failed or was killed halfway, and spares whatever has been done since.

import { lstatIfPresent } from '../../workspace/files/folders.js';
import { groupBy } from '../../workspace/group-by.js';
import { type BytePath, below, childOf, onDisk } from '../../workspace/snapshots/byte-path.js';
import { refFiles } from '../../workspace/snapshots/draft-repository.js';
import { isGitFolder, roleOf } from '../../workspace/snapshots/git-layout.js';
import { applyChanges, changesKind, removeTemporaries } from '../../workspace/snapshots/restore.js';
import { type Change, hasSameContent, isSame } from '../../workspace/snapshots/version.js';
import { planFiles } from './plan-files.js';
import type { Planning } from './planning.js';

/** It is an undo like any other, so a file that has been edited since is merged, or else kept. */
export async function rollBack(
  planning: Planning,
  { changes: planned, began }: { changes: readonly Change[]; began: number },
): Promise<void> {
  removeTemporaries(planned);
  const made: Change[] = [];
  for (const [repository, group] of groupBy(planned, (it) => it.repository)) {
    for (const change of repository ? await safeInGit(planning, repository, group, began) : group) {
      const now = await planning.current.at(change.path);
      // A folder gets its permissions last, and there is an instant between a file and a folder.
      const wasFolder = change.before?.kind === 'folder' || change.after?.kind === 'folder';
      const isHalfway = now ? wasFolder && now.kind === 'folder' : changesKind(change);
      // One that was not made yet must not look like a later write, which would keep its database.
      made.push(isHalfway || isSame(now, change.before) ? { ...change, after: now } : change);
    }
  }
  const changes = [...(await planFiles(planning, made, 'keep')).changes.values()];
  const wanted = changes.map(({ path, after }) => ({ path, version: after }));
  applyChanges(changes, planning.current, await planning.extract(wanted));
}

/** None, if the repository has been used since. Its objects stay, unless it goes as a whole. */
async function safeInGit(
  { current }: Planning,
  repository: BytePath,
  changes: readonly Change[],
  began: number,
): Promise<readonly Change[]> {
  const planned = new Map(changes.map((change) => [below(repository, change.path), change]));
  const head = planned.get('HEAD');
  const goes = head !== undefined && !head.before;
  for (const name of isGitFolder(repository)
    ? [...refFiles(repository), ...(goes ? ['index'] : [])]
    : []) {
    const [path, change] = [childOf(repository, name), planned.get(name)];
    const stats = lstatIfPresent(onDisk(path));
    if (!stats?.isFile()) continue;
    const now = change && (await current.at(path));
    const isKnown = change
      ? [change.before, change.after].some((it) => hasSameContent(it, now))
      : stats.mtimeMs < began;
    if (!isKnown) return [];
  }
  const isObject = ({ path, before }: Change) =>
    !before && roleOf(below(repository, path)) === 'objects';
  return goes ? changes : changes.filter((change) => !isObject(change));
}
