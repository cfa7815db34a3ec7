// Plans the undo in one git folder, as changes to its files. There are three cases: restore a
// removed or broken repository, remove one that the run created, or revert it in place.
import { groupBy } from '../../workspace/group-by.js';
import { type BytePath, childOf } from '../../workspace/snapshots/byte-path.js';
import { roleOf } from '../../workspace/snapshots/git-layout.js';
import {
  compareRefs,
  isRemote,
  type RefChange,
  type Refs,
  readRefs,
} from '../../workspace/snapshots/refs.js';
import { userGit } from '../../workspace/snapshots/run-git.js';
import { type Change, hasSameContent } from '../../workspace/snapshots/version.js';
import { filterChangeSet, NO_CHANGES } from './change-set.js';
import { isRestaged } from './plan-git-index.js';
import { planInPlace } from './plan-repository-in-place.js';
import type { RepositoryChanges, RepositoryPlan } from './repository-changes.js';

export async function planRepository(repository: RepositoryChanges): Promise<RepositoryPlan> {
  const { folder, context, chains } = repository;
  const found = await readRefs(folder, userGit(folder, context.store.env));
  if (!found.has('HEAD')) return planRestoration(repository);
  const now = await (await repository.draft).refs();
  const [head] = chains.get(`${folder}/HEAD`) ?? [];
  return head && !head.before ? planRemoval(repository, now) : planInPlace(repository, now);
}

/** Git cannot read the repository, so the plan is based on its recorded files alone. */
async function planRestoration(repository: RepositoryChanges): Promise<RepositoryPlan> {
  const { folder, changeSet, chains } = repository;
  const heads = changeSet.refs.filter(({ name }) => name === 'HEAD');
  const isRemovedByRun = heads.length > 0 && !heads.at(-1)?.after;
  if (!isRemovedByRun && !(await repository.currentVersion(folder))) {
    return blockAll(repository, 'the repository has been removed since');
  }
  if (!isRemovedByRun && changeSet.refs.length > 0) {
    return blockAll(repository, 'the repository stays, as git cannot read it');
  }
  const ending = changeSet.files.filter(({ endsRepository }) => endsRepository);
  if (
    ending.length > 0 &&
    ending.length < changeSet.files.length &&
    (await wasUsedMeanwhile(repository))
  ) {
    const refs = changeSet.refs.filter(({ endsRepository }) => endsRepository);
    const left = filterChangeSet(changeSet, ({ endsRepository }) => !endsRepository);
    const blocked = ["the run's earlier changes stay, as the repository was used during the run"];
    return { ...restorationOf(ending, refs), blocked, left };
  }
  const isMadeByRun = heads.length > 0 && !heads[0]?.before;
  if (isMadeByRun && chains.size === 0) return { ...restorationOf([], []), done: [] };
  // Objects that the run added stay: they are harmless and may be in use.
  const isNewObject = ({ path, before }: Change) =>
    !before && roleOf(repository.nameOf(path)) === 'objects';
  const files = isMadeByRun ? changeSet.files : changeSet.files.filter((it) => !isNewObject(it));
  return restorationOf(files, repository.netRefChanges());
}

function restorationOf(files: readonly Change[], refs: readonly RefChange[]): RepositoryPlan {
  return {
    files,
    refs: refs.map(({ repository, name, before, after }) => ({
      repository,
      name,
      before: after,
      after: before,
    })),
    done: ['the repository is restored'],
    blocked: [],
    left: NO_CHANGES,
  };
}

/**
 * Whether someone else changed the repository during or after the run. Git's files from before and
 * after that change would be inconsistent with each other.
 */
async function wasUsedMeanwhile(repository: RepositoryChanges): Promise<boolean> {
  for (const chain of groupBy(repository.changeSet.refs, ({ name }) => name).values()) {
    if (chain.some((it, n) => n > 0 && it.before !== chain[n - 1]?.after)) return true;
  }
  for (const [path, chain] of repository.chains) {
    if (roleOf(repository.nameOf(path)) === 'objects') continue;
    const isAsLeft = hasSameContent(await repository.currentVersion(path), chain.at(-1)?.after);
    if (chain.length > 1 || !isAsLeft) return true;
  }
  return false;
}

/** Removes a repository that the run created, unless someone has used it since. */
async function planRemoval(repository: RepositoryChanges, now: Refs): Promise<RepositoryPlan> {
  const { folder, context, chains, git } = repository;
  const made = new Map(repository.netRefChanges().map(({ name, after }) => [name, after ?? '']));
  const path = `${folder}/index`;
  const index = {
    path,
    before: chains.get(path)?.at(-1)?.after,
    after: await repository.currentVersion(path),
  };
  const paths = new Set([...chains.keys(), ...pathsBelow(repository, folder)]);
  const isOther = (path: BytePath) => roleOf(repository.nameOf(path)) === 'other';
  // The reflog also reveals commits that are on no branch.
  const log = `${folder}/logs/HEAD`;
  const isUsed =
    !hasSameContent(await repository.currentVersion(log), chains.get(log)?.at(-1)?.after) ||
    (compareRefs(folder, made, now).some(({ name }) => !isRemote(name)) &&
      !(await hasSameRefFiles(repository))) ||
    [...paths].some((it) => isOther(it) && !chains.has(it) && !it.endsWith('/info')) ||
    (await isRestaged(context, git, index));
  if (isUsed) return blockAll(repository, 'the repository stays, as it has been used since');

  const files: Change[] = [];
  for (const path of paths) {
    const chain = chains.get(path);
    if (chain && isOther(path)) files.push(...chain);
    else files.push(await repository.changeBackTo(path, chain?.[0]?.before));
  }
  const refs = compareRefs(folder, now, new Map());
  return { files, refs, done: ['the repository is removed'], blocked: [], left: NO_CHANGES };
}

async function hasSameRefFiles(repository: RepositoryChanges): Promise<boolean> {
  for (const path of (await repository.draft).copied.map((it) => childOf(repository.folder, it))) {
    const left = repository.chains.get(path)?.at(-1)?.after;
    if (!hasSameContent(await repository.currentVersion(path), left)) return false;
  }
  return true;
}

/** Skips `modules`, because each submodule's repository is planned separately. */
function pathsBelow(repository: RepositoryChanges, folder: BytePath): BytePath[] {
  return [...repository.context.current.namesIn(folder)]
    .map((name) => childOf(folder, name))
    .filter((path) => repository.nameOf(path) !== 'modules')
    .flatMap((path) => [path, ...pathsBelow(repository, path)]);
}

function blockAll({ changeSet }: RepositoryChanges, why: string): RepositoryPlan {
  return { files: [], refs: [], done: [], blocked: [why], left: changeSet };
}
