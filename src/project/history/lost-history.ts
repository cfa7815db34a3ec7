// Tells `git gc`, which only repacks, from a command that prunes objects or expires reflogs.
import { readFileSync, statSync } from 'node:fs';
import type { BytePath } from '../../workspace/snapshots/byte-path.js';
import { objectName } from '../../workspace/snapshots/git-layout.js';
import { sizesOf, userGit } from '../../workspace/snapshots/run-git.js';
import type { Change } from '../../workspace/snapshots/version.js';
import type { Planning } from './planning.js';

/** `changes` are to the files of the git folder `repository`. */
export async function losesHistory(
  planning: Planning,
  repository: BytePath,
  changes: readonly Change[],
): Promise<boolean> {
  const isLfs = ({ path, before }: Change) => before?.id && path.startsWith(`${repository}/lfs/`);
  if (changes.some(isLfs)) return true;
  const logs = changes.filter(
    ({ path, before }) => before?.id && path.startsWith(`${repository}/logs/`),
  );
  const objects = changes.filter(({ before }) => before?.kind === 'object');
  const fileOf = await planning.extract(
    [...logs, ...objects].flatMap(({ path, before, after }) =>
      [before, after].map((version) => ({ path, version })),
    ),
  );
  const sizeOf = (path: BytePath, version: Change['after']) =>
    version?.id ? statSync(fileOf(path, version)).size : 0;
  if (logs.some(({ path, before, after }) => sizeOf(path, after) < sizeOf(path, before)))
    return true;
  if (objects.some(({ after }) => after)) return true;

  const git = userGit(repository, planning.store.env);
  const ids: string[][] = [];
  for (const { path, before } of objects) {
    const name = objectName(path) ?? '';
    if (!name.startsWith('pack/')) ids.push([name.replace('/', '')]);
    else if (before && name.endsWith('.idx')) {
      const listed = await git(['show-index'], {
        input: readFileSync(fileOf(path, before), 'latin1'),
      });
      ids.push(listed.match(/[\da-f]{40,}/g) ?? []);
    }
  }
  const all = new Set(ids.flat());
  return all.size > 0 && (await sizesOf(git, all)).size < all.size;
}
