// Takes back the changes in one git folder, by way of changes to its files.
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
import { isRestaged } from './plan-index.js';
import { planRewind } from './plan-rewind.js';
import type { RepositoryWork } from './repository-work.js';
import { NO_WORK, type Work } from './work.js';

export interface RepositoryPlan {
  /**
   * Changes to take back as those of any file. Most say no more than what the path should become.
   */
  files: readonly Change[];
  /** What that does to the refs. */
  refs: RefChange[];
  /** For the user: what goes back, and what stays and why. */
  done: string[];
  held: string[];
  left: Work;
}

export async function planRepository(repository: RepositoryWork): Promise<RepositoryPlan> {
  const { folder, planning, chains } = repository;
  const found = await readRefs(folder, userGit(folder, planning.store.env));
  if (!found.has('HEAD')) return planRestoration(repository);
  const now = await (await repository.draft).refs();
  const [head] = chains.get(`${folder}/HEAD`) ?? [];
  return head && !head.before ? planRemoval(repository, now) : planRewind(repository, now);
}

/** Git cannot read the repository, so its files are all there is to go by. */
async function planRestoration(repository: RepositoryWork): Promise<RepositoryPlan> {
  const refs = repository.netRefs();
  const isOwnDoing = refs.some(({ name, after }) => name === 'HEAD' && !after);
  if (!isOwnDoing && !(await repository.now(repository.folder))) {
    return holdAll(repository, 'the repository has been removed since');
  }
  return {
    files: repository.work.files,
    refs: refs.map(({ repository, name, before, after }) => ({
      repository,
      name,
      before: after,
      after: before,
    })),
    done: ['the repository is restored'],
    held: [],
    left: NO_WORK,
  };
}

/** The changes made the repository. It goes whole, unless it holds anything else by now. */
async function planRemoval(repository: RepositoryWork, now: Refs): Promise<RepositoryPlan> {
  const { folder, planning, chains, git } = repository;
  const made = new Map(repository.netRefs().map(({ name, after }) => [name, after ?? '']));
  const path = `${folder}/index`;
  const index = {
    path,
    before: chains.get(path)?.at(-1)?.after,
    after: await repository.now(path),
  };
  const paths = new Set([...chains.keys(), ...pathsBelow(repository, folder)]);
  const isOther = (path: BytePath) => roleOf(repository.nameOf(path)) === 'other';
  const isUsed =
    (compareRefs(folder, made, now).some(({ name }) => !isRemote(name)) &&
      !(await hasSameRefFiles(repository))) ||
    [...paths].some((it) => isOther(it) && !chains.has(it) && !it.endsWith('/info')) ||
    (await isRestaged(planning, git, index));
  if (isUsed) return holdAll(repository, 'the repository stays, as it has been used since');

  const files: Change[] = [];
  for (const path of paths) {
    const chain = chains.get(path);
    if (chain && isOther(path)) files.push(...chain);
    else files.push(await repository.changeBackTo(path, chain?.[0]?.before));
  }
  const refs = compareRefs(folder, now, new Map());
  return { files, refs, done: ['the repository is removed'], held: [], left: NO_WORK };
}

async function hasSameRefFiles(repository: RepositoryWork): Promise<boolean> {
  for (const path of (await repository.draft).copied.map((it) => childOf(repository.folder, it))) {
    const left = repository.chains.get(path)?.at(-1)?.after;
    if (!hasSameContent(await repository.now(path), left)) return false;
  }
  return true;
}

/** Without a submodule's repository, which has its own turn. */
function pathsBelow(repository: RepositoryWork, folder: BytePath): BytePath[] {
  return [...repository.planning.current.namesIn(folder)]
    .map((name) => childOf(folder, name))
    .filter((path) => repository.nameOf(path) !== 'modules')
    .flatMap((path) => [path, ...pathsBelow(repository, path)]);
}

function holdAll({ work }: RepositoryWork, why: string): RepositoryPlan {
  return { files: [], refs: [], done: [], held: [why], left: work };
}
