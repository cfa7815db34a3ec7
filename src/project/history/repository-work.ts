import { fromByteString } from '../../workspace/byte-string.js';
import { groupBy } from '../../workspace/group-by.js';
import { type BytePath, below } from '../../workspace/snapshots/byte-path.js';
import type { DraftRepository } from '../../workspace/snapshots/draft-repository.js';
import { type GitRole, isGitFolder, roleOf } from '../../workspace/snapshots/git-layout.js';
import { isPush, isRemote, type RefChange } from '../../workspace/snapshots/refs.js';
import type { Git } from '../../workspace/snapshots/run-git.js';
import {
  type Change,
  isFolderChange,
  joinChanges,
  type Version,
} from '../../workspace/snapshots/version.js';
import { losesHistory } from './lost-history.js';
import { isRestaged } from './plan-index.js';
import { describeRef } from './plan-refs.js';
import type { Planning } from './planning.js';
import type { FileWork, RefWork, Work } from './work.js';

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
  held: string[];
  left: Work;
}

/** The part of a run's work that lies in one git folder. */
export class RepositoryWork {
  readonly chains: Map<BytePath, FileWork[]>;
  #draft?: Promise<DraftRepository>;

  constructor(
    readonly planning: Planning,
    readonly folder: BytePath,
    readonly work: Work,
  ) {
    this.chains = joinChanges(work.files);
  }

  get draft(): Promise<DraftRepository> {
    this.#draft ??= this.planning.draftOf(this.folder);
    return this.#draft;
  }

  /** Reads the repository's objects and indexes, as far as there still is a repository. */
  readonly git: Git = async (...args) => {
    const { git } = isGitFolder(this.folder) ? await this.draft : this.planning.store;
    return git(...args);
  };

  /** What the changes come to. Nothing, if they are only a fetch or git's own housekeeping. */
  async subjects(): Promise<string[]> {
    const subjects = this.netRefs()
      .filter((it) => !isRemote(it.name) || isPush(it) || (!it.after && !it.doubt))
      .map(({ name }) => describeRef(name));
    for (const change of this.net('index')) {
      if (await isRestaged(this.planning, this.git, change)) subjects.push(STAGED);
    }
    const others = this.net('other').filter((change) => !isFolderChange(change));
    subjects.push(...others.map((change) => this.shortName(change)));
    if (subjects.length > 0) return [...new Set(subjects)];
    const history = [...this.net('objects'), ...this.net('refs')];
    const isLost = await losesHistory(this.planning, this.folder, history).catch(() => true);
    return isLost ? ['history'] : [];
  }

  /** For each path with this role, from how the changes found it to how they left it. */
  net(role: GitRole): FileWork[] {
    return [...this.chains]
      .filter(([path]) => roleOf(this.nameOf(path)) === role)
      .map(([path, chain]) => ({ ...chain[0], path, after: chain.at(-1)?.after }));
  }

  netRefs(): RefWork[] {
    return [...groupBy(this.work.refs, ({ name }) => name).values()]
      .flatMap((chain) => chain.slice(-1).map((last) => ({ ...last, before: chain[0]?.before })))
      .filter(({ before, after }) => before !== after);
  }

  now(path: BytePath): Promise<Version | undefined> {
    return this.planning.current.at(path);
  }

  /** The change whose taking back gives the path this version, whatever it holds now. */
  async changeBackTo(path: BytePath, version: Version | undefined): Promise<Change> {
    return { path, before: version, after: await this.now(path), repository: this.folder };
  }

  nameOf(path: BytePath): string {
    return below(this.folder, path);
  }

  /** For the user, such as `config` or `hooks/pre-commit`. */
  shortName({ path }: Change): string {
    const name = this.nameOf(path);
    if (UNFINISHED.test(name)) return 'the state of merging or rebasing';
    return name.startsWith('worktrees/') ? 'the list of worktrees' : fromByteString(name);
  }
}
