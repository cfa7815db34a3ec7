// Reverts changes to git's index by entry. Comparing bytes would not work, because every `git
// status` can rewrite the file.
import type { BytePath } from '../../workspace/snapshots/byte-path.js';
import {
  type DraftRepository,
  readStaged,
  type StagedEntries,
  stagedIds,
} from '../../workspace/snapshots/draft-repository.js';
import type { Git } from '../../workspace/snapshots/run-git.js';
import { type Change, hasSameContent, type Version } from '../../workspace/snapshots/version.js';
import type { PlanContext } from './plan-context.js';

/** Whether the change altered what is staged. An index that git cannot read counts as altered. */
export async function isRestaged(
  context: PlanContext,
  git: Git,
  { path, before, after }: Change,
): Promise<boolean> {
  if (hasSameContent(before, after)) return false;
  const [a, b] = await stagedIn(context, git, path, [before, after]);
  return !a || !b || differing(a, b).length > 0;
}

/**
 * Returns the index with the changes reverted, and the ids of the objects that it needs. An entry
 * that someone has staged again since is kept.
 */
export async function planIndex(
  context: PlanContext,
  draft: DraftRepository,
  path: BytePath,
  chain: readonly Change[],
): Promise<{ version?: Version; ids: string[] }> {
  const now = await context.current.at(path);
  let version = now;
  for (const { before, after } of chain.toReversed()) {
    const [current, base, wanted] = await stagedIn(context, draft.git, path, [
      version,
      after,
      before,
    ]);
    if (hasSameContent(version, after)) version = before;
    else if (!current || !base || !wanted) continue;
    else if (differing(current, base).length === 0) version = before;
    else {
      const names = differing(base, wanted).filter((name) => current.get(name) === base.get(name));
      const entries = new Map(names.map((name) => [name, wanted.get(name) ?? '']));
      if (entries.size > 0)
        version = await draft.restage(await context.fileOf(path, version), entries);
    }
  }
  const [current, wanted] = await stagedIn(context, draft.git, path, [now, version]);
  const entries =
    current && wanted ? differing(current, wanted).map((it) => wanted.get(it) ?? '') : [];
  return { version, ids: stagedIds(entries) };
}

async function stagedIn(
  context: PlanContext,
  git: Git,
  path: BytePath,
  versions: readonly (Version | undefined)[],
): Promise<(StagedEntries | undefined)[]> {
  const fileOf = await context.extract(versions.map((version) => ({ path, version })));
  return Promise.all(
    versions.map((it) =>
      it ? readStaged(git, fileOf(path, it)).catch(() => undefined) : new Map(),
    ),
  );
}

function differing(a: StagedEntries, b: StagedEntries): string[] {
  return [...new Set([...a.keys(), ...b.keys()])].filter((name) => a.get(name) !== b.get(name));
}
