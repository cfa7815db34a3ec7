// Plans the undo in a repository that exists before and after it: refs, indexes, objects, settings.
import { groupBy } from '../../workspace/group-by.js';
import { byPath } from '../../workspace/snapshots/byte-path.js';
import { worktreeOf } from '../../workspace/snapshots/git-layout.js';
import {
  compareRefs,
  isCheckedOut,
  isHead,
  isRemote,
  objectIdsIn,
  type RefChange,
  type Refs,
  resolveRef,
  targetOf,
} from '../../workspace/snapshots/refs.js';
import { type Change, hasSameContent, isFolderChange } from '../../workspace/snapshots/version.js';
import { NO_CHANGES } from './change-set.js';
import { idsInObjectFiles } from './lost-git-history.js';
import { isRestaged, planIndex } from './plan-git-index.js';
import { describeChange, planRefs, type RefPlan } from './plan-refs.js';
import { type RepositoryChanges, type RepositoryPlan, STAGED } from './repository-changes.js';

/** What one group of git's files contributes to the plan. */
interface PlanFragment {
  files: Change[];
  done: string[];
}

export async function planInPlace(
  repository: RepositoryChanges,
  now: Refs,
): Promise<RepositoryPlan> {
  const { folder, changeSet, git } = repository;
  const refPlan = await planRefs(changeSet.refs, now, git);
  const { wanted, blocked } = refPlan;
  const refs = compareRefs(folder, now, wanted).map((change) => ({
    ...change,
    isCheckedOut: isCheckedOut(wanted, change.name) || undefined,
  }));
  const left = { ...NO_CHANGES, refs: changeSet.refs.filter(({ name }) => blocked.has(name)) };
  const refFileChanges =
    refs.length + repository.netChanges('refs').length > 0
      ? await planRefFiles(repository, refPlan)
      : [];
  const indexes = await planIndexes(repository, now, refPlan);
  // The report names a blocked ref's earlier commit, so that commit must be restored too.
  const tips = [...refs.map(({ after }) => after), ...left.refs.map(({ before }) => before)];
  const objects = await planObjects(
    repository,
    [...tips.flatMap(objectIdsIn), ...indexes.ids],
    now,
  );
  const fragments = [indexes, objects, await planOtherFiles(repository)];
  const reported = refs
    .filter(({ name }) => !isRemote(name))
    .sort((a, b) => Number(isHead(b.name)) - Number(isHead(a.name)));
  const isTag = ({ name }: RefChange) => name.startsWith('refs/tags/');
  const reasons = [...blocked.values()].filter(Boolean);
  return {
    files: [...refFileChanges, ...fragments.flatMap(({ files }) => files)],
    refs,
    done: [
      ...reported.filter((it) => !isTag(it)).map(describeChange),
      ...fragments.flatMap(({ done }) => done),
      ...reported.filter(isTag).map(describeChange),
    ],
    blocked:
      reasons.length === 0 && indexes.isBlocked
        ? [`${STAGED} stays, as HEAD has been moved since`]
        : reasons,
    left,
  };
}

async function planRefFiles(
  repository: RepositoryChanges,
  { wanted, blocked }: RefPlan,
): Promise<Change[]> {
  const { folder, chains, context } = repository;
  const draft = await repository.draft;
  if ([...blocked.keys()].every(isRemote)) await putBackUntouched(repository);
  if (wanted.has('HEAD')) await draft.setRefs(wanted, `tenon ${context.direction}`);
  const copied = new Set(draft.copied);
  const files: Change[] = [];
  for (const [path, version] of await draft.refVersions()) {
    // A file that appeared after the draft was made gets no `after`, and so becomes a conflict.
    const after = copied.has(repository.nameOf(path))
      ? await repository.currentVersion(path)
      : undefined;
    const { mode = 0 } = chains.get(path)?.[0]?.before ?? after ?? version ?? {};
    files.push({ path, before: version && { ...version, mode }, after, repository: folder });
  }
  return files;
}

/**
 * If git has not touched a worktree's ref files since the run, puts their earlier bytes into the
 * draft. That restores the reflogs too.
 */
async function putBackUntouched(repository: RepositoryChanges): Promise<void> {
  const draft = await repository.draft;
  const changes = repository.netChanges('refs').sort(byPath);
  const fileOf = await repository.context.extract(
    changes.map((it) => ({ ...it, version: it.before })),
  );
  const isUntouched = async ({ path, after }: Change) =>
    repository.chains.get(path)?.length === 1 &&
    hasSameContent(await repository.currentVersion(path), after);
  for (const group of groupBy(changes, ({ path }) =>
    worktreeOf(repository.nameOf(path)),
  ).values()) {
    if ((await Promise.all(group.map(isUntouched))).includes(false)) continue;
    for (const { path } of group.toReversed()) draft.put(repository.nameOf(path), undefined);
    for (const { path, before } of group) {
      if (before) draft.put(repository.nameOf(path), before.id ? fileOf(path, before) : 'folder');
    }
  }
}

/** `ids` are the objects that the restored indexes need. */
async function planIndexes(
  repository: RepositoryChanges,
  now: Refs,
  { wanted, blocked }: RefPlan,
): Promise<PlanFragment & { ids: string[]; isBlocked: boolean }> {
  const { context, git, changeSet, chains } = repository;
  const fragment = {
    files: [] as Change[],
    done: [] as string[],
    ids: [] as string[],
    isBlocked: false,
  };
  for (const change of repository.netChanges('index')) {
    const { path } = change;
    const head = `${worktreeOf(repository.nameOf(path))}HEAD`;
    // Restoring an index that belongs to another commit would stage the difference between the two.
    const moves = changeSet.refs.filter(
      ({ name }) => name === head || name === targetOf(wanted.get(head)),
    );
    const fits =
      moves.length > 0
        ? moves.every(({ name }) => !blocked.has(name))
        : resolveRef(wanted, head) === change.head;
    if (!fits) {
      fragment.isBlocked ||= await isRestaged(context, git, change);
      continue;
    }
    const { version, ids } = await planIndex(
      context,
      await repository.draft,
      path,
      chains.get(path) ?? [],
    );
    const back = await repository.changeBackTo(path, version);
    if (await isRestaged(context, git, back)) fragment.done.push(`${STAGED} is restored`);
    fragment.files.push({ ...back, head: resolveRef(now, head) });
    fragment.ids = fragment.ids.concat(ids);
  }
  return fragment;
}

/** Restores lost objects. Objects that the run added stay: they are harmless and may be in use. */
async function planObjects(
  repository: RepositoryChanges,
  needed: string[],
  now: Refs,
): Promise<PlanFragment> {
  const files: Change[] = [];
  for (const { path, before } of repository.netChanges('objects')) {
    const found = await repository.currentVersion(path);
    const isLost = found ? before?.kind === 'object' && !hasSameContent(found, before) : before;
    if (isLost) files.push(await repository.changeBackTo(path, before));
  }
  const done = files.every(isFolderChange) ? [] : ['deleted commits and contents are restored'];
  if (needed.length === 0) return { files, done };
  const restored = await idsInObjectFiles(repository.context, repository.git, files);
  for (const [path, version] of await (await repository.draft).recover(needed, now, restored)) {
    files.push(await repository.changeBackTo(path, version));
  }
  return { files, done };
}

async function planOtherFiles(repository: RepositoryChanges): Promise<PlanFragment> {
  const fragment: PlanFragment = { files: [], done: [] };
  for (const { path, before, after } of repository.netChanges('incidental')) {
    // A split index that is not reverted may need its new shared index file.
    const isNeeded = path.includes('/sharedindex.') && !before;
    if (isNeeded || !hasSameContent(await repository.currentVersion(path), after)) continue;
    fragment.files.push(await repository.changeBackTo(path, before));
  }
  for (const change of repository.netChanges('other')) {
    fragment.files.push(...(repository.chains.get(change.path) ?? []));
    if (
      isFolderChange(change) ||
      hasSameContent(await repository.currentVersion(change.path), change.before)
    )
      continue;
    fragment.done.push(`${repository.shortName(change)} is restored`);
  }
  return fragment;
}
