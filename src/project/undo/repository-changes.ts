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

const MERGE_OR_REBASE_STATE = /^(worktrees\/[^/]+\/)?([A-Z_]+$|(rebase-\w+|sequencer)\/)/;

export interface RepositoryPlan {
  /** Changes for `planFiles` to revert. Most come from `changeBackTo`, and only set a version. */
  files: readonly Change[];
  /** The effect of those file changes on the refs. */
  refs: RefChange[];
  /** Lines for the report: `done` says what is reverted, and `blocked` what is not and why. */
  done: string[];
  blocked: string[];
  /** The recorded changes that stay in effect. */
  left: ChangeSet;
}

/** The changes of a run inside one git folder, with the queries that planning needs. */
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

  /** Git on the repository's objects and indexes, or on the store if the repository is gone. */
  readonly git: Git = async (...args) => {
    const { git } = isGitFolder(this.folder) ? await this.draft : this.context.store;
    return git(...args);
  };

  /**
   * Names what changed, for the user. Empty if the changes are only a fetch or git's maintenance.
   */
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

  /** One change for each path with this role, from its first `before` to its last `after`. */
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

  /** A change that, when reverted, gives the path this version whatever it holds now. */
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

  /** A name for the report, such as `config` or `hooks/pre-commit`. */
  shortName({ path }: Change): string {
    const name = this.nameOf(path);
    if (MERGE_OR_REBASE_STATE.test(name)) return 'the state of merging or rebasing';
    return name.startsWith('worktrees/') ? 'the list of worktrees' : fromByteString(name);
  }
}
