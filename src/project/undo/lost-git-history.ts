// Distinguishes a harmless repack, as by `git gc`, from pruned objects and expired reflogs.
import { readFileSync, statSync } from 'node:fs';
import type { BytePath } from '../../workspace/snapshots/byte-path.js';
import { objectName } from '../../workspace/snapshots/git-layout.js';
import { type Git, objectSizes, userGit } from '../../workspace/snapshots/run-git.js';
import type { Change } from '../../workspace/snapshots/version.js';
import type { PlanContext } from './plan-context.js';

/**
 * Whether these changes to the files of the git folder `repository` lost objects or reflog entries.
 */
export async function losesGitHistory(
  context: PlanContext,
  repository: BytePath,
  changes: readonly Change[],
): Promise<boolean> {
  const isLfs = ({ path, before }: Change) => before?.id && path.startsWith(`${repository}/lfs/`);
  if (changes.some(isLfs)) return true;
  const logs = changes.filter(
    ({ path, before }) => before?.id && path.startsWith(`${repository}/logs/`),
  );
  const objects = changes.filter(({ before }) => before?.kind === 'object');
  const fileOf = await context.extract(
    logs.flatMap(({ path, before, after }) =>
      [before, after].map((version) => ({ path, version })),
    ),
  );
  const sizeOf = (path: BytePath, version: Change['after']) =>
    version?.id ? statSync(fileOf(path, version)).size : 0;
  if (logs.some(({ path, before, after }) => sizeOf(path, after) < sizeOf(path, before)))
    return true;
  if (objects.some(({ after }) => after)) return true;

  const git = userGit(repository, context.store.env);
  const ids = await idsInObjectFiles(context, git, objects);
  return ids.size > 0 && (await objectSizes(git, ids)).size < ids.size;
}

/** The ids of the objects that the changed loose objects and packs held before the changes. */
export async function idsInObjectFiles(
  context: PlanContext,
  git: Git,
  changes: readonly Change[],
): Promise<Set<string>> {
  const ids: string[][] = [];
  for (const { path, before } of changes.filter((it) => it.before?.kind === 'object')) {
    const name = objectName(path) ?? '';
    const index = name.endsWith('.idx') && (await context.fileOf(path, before));
    if (!name.startsWith('pack/')) ids.push([name.replace('/', '')]);
    if (!index) continue;
    const listed = await git(['show-index'], { input: readFileSync(index, 'latin1') });
    ids.push(listed.match(/[\da-f]{40,}/g) ?? []);
  }
  return new Set(ids.flat());
}
