import { fromByteString } from '../../workspace/byte-string.js';
import { groupBy } from '../../workspace/group-by.js';
import { type BytePath, relativeTo } from '../../workspace/snapshots/byte-path.js';
import type { DraftRepository } from '../../workspace/snapshots/draft-repository.js';
import { type GitRole, isGitFolder, roleOf } from '../../workspace/snapshots/git-layout.js';
import { isPush, isRemote, type RefChange } from '../../workspace/snapshots/refs.js';
import type { Git } from '../../workspace/snapshots/run-git.js';
import {
  type Change,
  changeChains,
  isFolderChange,
  type Version,
} from '../../workspace/snapshots/version.js';
import type { ChangeSet, RecordedFileChange, RecordedRefChange } from './change-set.js';
import { losesGitHistory } from './lost-git-history.js';
import type { PlanContext } from './plan-context.js';
import { isRestaged } from './plan-git-index.js';
import { describeRef } from './plan-refs.js';

export const STAGED = 'what is staged';

const UNFINISHED = /^(worktrees\/[^/]+\/)?([A-Z_]+$|(rebase-\w+|sequencer)\/)/;

export interface RepositoryPlan {
  /**
   * Changes to take back as those of any file. Most say no more than what the path should become.
   */
  files: readonly Change[];
  /** What that does to the refs. */
  refs: RefChange[];
  /** For the user: what goes back, and what stays and why. */
  done: string[];
  blocked: string[];
  left: ChangeSet;
}

/** The part of a run's work that lies in one git folder. */
export class RepositoryChanges {
  readonly chains: Map<BytePath, RecordedFileChange[]>;
  #draft?: Promise<DraftRepository>;

  constructor(
    readonly context: PlanContext,
    readonly folder: BytePath,
    readonly changeSet: ChangeSet,
  ) {
    this.chains = changeChains(changeSet.files);
  }

  get draft(): Promise<DraftRepository> {
    this.#draft ??= this.context.draftOf(this.folder);
    return this.#draft;
  }

  /** Reads the repository's objects and indexes, as far as there still is a repository. */
  readonly git: Git = async (...args) => {
    const { git } = isGitFolder(this.folder) ? await this.draft : this.context.store;
    return git(...args);
  };

  /** What the changes come to. Nothing, if they are only a fetch or git's own housekeeping. */
  async changedItems(): Promise<string[]> {
    const changedItems = this.netRefChanges()
      .filter((it) => !isRemote(it.name) || isPush(it) || (!it.after && !it.doubt))
      .map(({ name }) => describeRef(name));
    for (const change of this.netChanges('index')) {
      if (await isRestaged(this.context, this.git, change)) changedItems.push(STAGED);
    }
    const others = this.netChanges('other').filter((change) => !isFolderChange(change));
    changedItems.push(...others.map((change) => this.shortName(change)));
    if (changedItems.length > 0) return [...new Set(changedItems)];
    const objectsAndRefs = [...this.netChanges('objects'), ...this.netChanges('refs')];
    const isLost = await losesGitHistory(this.context, this.folder, objectsAndRefs).catch(
      () => true,
    );
    return isLost ? ['history'] : [];
  }

  /** For each path with this role, from how the changes found it to how they left it. */
  netChanges(role: GitRole): RecordedFileChange[] {
    return [...this.chains]
      .filter(([path]) => roleOf(this.nameOf(path)) === role)
      .map(([path, chain]) => ({ ...chain[0], path, after: chain.at(-1)?.after }));
  }

  netRefChanges(): RecordedRefChange[] {
    return [...groupBy(this.changeSet.refs, ({ name }) => name).values()]
      .flatMap((chain) => chain.slice(-1).map((last) => ({ ...last, before: chain[0]?.before })))
      .filter(({ before, after }) => before !== after);
  }

  currentVersion(path: BytePath): Promise<Version | undefined> {
    return this.context.current.at(path);
  }

  /** The change whose taking back gives the path this version, whatever it holds now. */
  async changeBackTo(path: BytePath, version: Version | undefined): Promise<Change> {
    return {
      path,
      before: version,
      after: await this.currentVersion(path),
      repository: this.folder,
    };
  }

  nameOf(path: BytePath): string {
    return relativeTo(this.folder, path);
  }

  /** For the user, such as `config` or `hooks/pre-commit`. */
  shortName({ path }: Change): string {
    const name = this.nameOf(path);
    if (UNFINISHED.test(name)) return 'the state of merging or rebasing';
    return name.startsWith('worktrees/') ? 'the list of worktrees' : fromByteString(name);
  }
}
