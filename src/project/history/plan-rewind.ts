// Takes back changes to a repository that stays: to its refs, its indexes, its objects and its
// settings.
import { groupBy } from '../../workspace/group-by.js';
import { byPath } from '../../workspace/snapshots/byte-path.js';
import { worktreeOf } from '../../workspace/snapshots/git-layout.js';
import {
  compareRefs,
  idsIn,
  isCheckedOut,
  isHead,
  isRemote,
  type RefChange,
  type Refs,
  resolve,
  targetOf,
} from '../../workspace/snapshots/refs.js';
import { type Change, hasSameContent, isFolderChange } from '../../workspace/snapshots/version.js';
import { idsInObjectFiles } from './lost-history.js';
import { isRestaged, planIndex } from './plan-index.js';
import { describeChange, planRefs, type RefPlan } from './plan-refs.js';
import { type RepositoryPlan, type RepositoryWork, STAGED } from './repository-work.js';
import { NO_WORK } from './work.js';

/** What one kind of git's files adds to the plan. */
interface Part {
  files: Change[];
  done: string[];
}

export async function planRewind(repository: RepositoryWork, now: Refs): Promise<RepositoryPlan> {
  const { folder, work, git } = repository;
  const refPlan = await planRefs(work.refs, now, git);
  const { wanted, held } = refPlan;
  const refs = compareRefs(folder, now, wanted).map((change) => ({
    ...change,
    isCheckedOut: isCheckedOut(wanted, change.name) || undefined,
  }));
  const left = { ...NO_WORK, refs: work.refs.filter(({ name }) => held.has(name)) };
  const refFiles =
    refs.length + repository.net('refs').length > 0 ? await planRefFiles(repository, refPlan) : [];
  const indexes = await planIndexes(repository, now, refPlan);
  // The report names the commit at which a ref that stays was before, so that must exist too.
  const tips = [...refs.map(({ after }) => after), ...left.refs.map(({ before }) => before)];
  const objects = await planObjects(repository, [...tips.flatMap(idsIn), ...indexes.ids], now);
  const parts = [indexes, objects, await planOtherFiles(repository)];
  const told = refs
    .filter(({ name }) => !isRemote(name))
    .sort((a, b) => Number(isHead(b.name)) - Number(isHead(a.name)));
  const isTag = ({ name }: RefChange) => name.startsWith('refs/tags/');
  const reasons = [...held.values()].filter(Boolean);
  return {
    files: [...refFiles, ...parts.flatMap(({ files }) => files)],
    refs,
    done: [
      ...told.filter((it) => !isTag(it)).map(describeChange),
      ...parts.flatMap(({ done }) => done),
      ...told.filter(isTag).map(describeChange),
    ],
    held:
      reasons.length === 0 && indexes.isHeld
        ? [`${STAGED} stays, as HEAD has been moved since`]
        : reasons,
    left,
  };
}

async function planRefFiles(
  repository: RepositoryWork,
  { wanted, held }: RefPlan,
): Promise<Change[]> {
  const { folder, chains, planning } = repository;
  const draft = await repository.draft;
  if ([...held.keys()].every(isRemote)) await putBackUntouched(repository);
  if (wanted.has('HEAD')) await draft.setRefs(wanted, `tenon ${planning.direction}`);
  const copied = new Set(draft.copied);
  const files: Change[] = [];
  for (const [path, version] of await draft.refVersions()) {
    // A file that has appeared since the draft was made is a conflict.
    const after = copied.has(repository.nameOf(path)) ? await repository.now(path) : undefined;
    const { mode = 0 } = chains.get(path)?.[0]?.before ?? after ?? version ?? {};
    files.push({ path, before: version && { ...version, mode }, after, repository: folder });
  }
  return files;
}

/**
 * Where git has not touched the files since, the draft gets their old bytes, and so the old
 * reflogs.
 */
async function putBackUntouched(repository: RepositoryWork): Promise<void> {
  const draft = await repository.draft;
  const changes = repository.net('refs').sort(byPath);
  const fileOf = await repository.planning.extract(
    changes.map((it) => ({ ...it, version: it.before })),
  );
  const isUntouched = async ({ path, after }: Change) =>
    repository.chains.get(path)?.length === 1 && hasSameContent(await repository.now(path), after);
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

/** `ids` are the objects that the indexes then need. */
async function planIndexes(
  repository: RepositoryWork,
  now: Refs,
  { wanted, held }: RefPlan,
): Promise<Part & { ids: string[]; isHeld: boolean }> {
  const { planning, git, work, chains } = repository;
  const part = { files: [] as Change[], done: [] as string[], ids: [] as string[], isHeld: false };
  for (const change of repository.net('index')) {
    const { path } = change;
    const head = `${worktreeOf(repository.nameOf(path))}HEAD`;
    // An index that belongs to another commit would stage the difference between the two.
    const moves = work.refs.filter(
      ({ name }) => name === head || name === targetOf(wanted.get(head)),
    );
    const fits =
      moves.length > 0
        ? moves.every(({ name }) => !held.has(name))
        : resolve(wanted, head) === change.head;
    if (!fits) {
      part.isHeld ||= await isRestaged(planning, git, change);
      continue;
    }
    const { version, ids } = await planIndex(
      planning,
      await repository.draft,
      path,
      chains.get(path) ?? [],
    );
    const back = await repository.changeBackTo(path, version);
    if (await isRestaged(planning, git, back)) part.done.push(`${STAGED} is restored`);
    part.files.push({ ...back, head: resolve(now, head) });
    part.ids = part.ids.concat(ids);
  }
  return part;
}

/** Objects only ever come back. One that the run added may be in use by now, and does no harm. */
async function planObjects(repository: RepositoryWork, needed: string[], now: Refs): Promise<Part> {
  const files: Change[] = [];
  for (const { path, before } of repository.net('objects')) {
    const found = await repository.now(path);
    const isLost = found ? before?.kind === 'object' && !hasSameContent(found, before) : before;
    if (isLost) files.push(await repository.changeBackTo(path, before));
  }
  const done = files.every(isFolderChange) ? [] : ['deleted commits and contents are restored'];
  if (needed.length === 0) return { files, done };
  const restored = await idsInObjectFiles(repository.planning, repository.git, files);
  for (const [path, version] of await (await repository.draft).recover(needed, now, restored)) {
    files.push(await repository.changeBackTo(path, version));
  }
  return { files, done };
}

async function planOtherFiles(repository: RepositoryWork): Promise<Part> {
  const part: Part = { files: [], done: [] };
  for (const { path, before, after } of repository.net('incidental')) {
    // The index that stays may need its shared part.
    const isNeeded = path.includes('/sharedindex.') && !before;
    if (isNeeded || !hasSameContent(await repository.now(path), after)) continue;
    part.files.push(await repository.changeBackTo(path, before));
  }
  for (const change of repository.net('other')) {
    part.files.push(...(repository.chains.get(change.path) ?? []));
    if (isFolderChange(change) || hasSameContent(await repository.now(change.path), change.before))
      continue;
    part.done.push(`${repository.shortName(change)} is restored`);
  }
  return part;
}
