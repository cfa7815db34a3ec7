import { fromByteString } from '../../workspace/byte-string.js';
import { type BytePath, below, byPath } from '../../workspace/snapshots/byte-path.js';
import type { DraftRepository } from '../../workspace/snapshots/draft-repository.js';
import {
  type GitRole,
  isGitFolder,
  roleOf,
  worktreeOf,
} from '../../workspace/snapshots/git-layout.js';
import {
  compareRefs,
  idsIn,
  isCheckedOut,
  isPush,
  isRemote,
  type RefChange,
  type Refs,
  readRefs,
  resolve,
  targetOf,
} from '../../workspace/snapshots/refs.js';
import { type Git, userGit } from '../../workspace/snapshots/run-git.js';
import {
  type Change,
  hasSameContent,
  isFolderChange,
  joinChanges,
  type Version,
} from '../../workspace/snapshots/version.js';
import { losesHistory } from './lost-history.js';
import { isRestaged, planIndex } from './plan-index.js';
import { describeChange, describeRef, planRefs, type RefPlan } from './plan-refs.js';
import type { Planning } from './planning.js';
import { type FileWork, groupBy, NO_WORK, type Work } from './work.js';

const STAGED = 'what is staged';

export interface RepositoryPlan {
  /** Changes to take back as those of any file. Most say no more than what the path should become. */
  files: Change[];
  /** What that does to the refs. */
  refs: RefChange[];
  /** For the user: what goes back, and what stays and why. */
  done: string[];
  held: string[];
  left: Work;
}

/** Takes back the changes in one git folder, by way of changes to its files. */
export class RepositoryUndo {
  readonly #planning: Planning;
  readonly #folder: BytePath;
  readonly #work: Work;
  readonly #chains: Map<BytePath, FileWork[]>;
  readonly #plan: RepositoryPlan = { files: [], refs: [], done: [], held: [], left: NO_WORK };
  #draft?: Promise<DraftRepository>;

  constructor(planning: Planning, folder: BytePath, work: Work) {
    [this.#planning, this.#folder, this.#work] = [planning, folder, work];
    this.#chains = joinChanges(work.files);
  }

  /** What the changes come to. Nothing, if they are only a fetch or git's own housekeeping. */
  async subjects(): Promise<string[]> {
    const subjects = this.#netRefs()
      .filter((it) => !isRemote(it.name) || isPush(it) || (!it.after && !it.doubt))
      .map(({ name }) => describeRef(name));
    for (const change of this.#net('index')) {
      if (await isRestaged(this.#planning, this.#git, change)) subjects.push(STAGED);
    }
    const others = this.#net('other').filter((change) => !isFolderChange(change));
    const history = [...this.#net('objects'), ...this.#net('refs')];
    const isLoss =
      subjects.length === 0 &&
      (await losesHistory(this.#planning, this.#folder, history).catch(() => true));
    const lost = isLoss ? ['history'] : [];
    return [...new Set([...subjects, ...others.map((it) => this.#shortName(it)), ...lost])];
  }

  async plan(): Promise<RepositoryPlan> {
    const found = await readRefs(this.#folder, userGit(this.#folder, this.#planning.store.env));
    const now = found.has('HEAD') ? await (await this.#ownDraft).refs() : found;
    const [head] = this.#chains.get(`${this.#folder}/HEAD`) ?? [];
    if (!now.has('HEAD')) await this.#restoreWhole();
    else if (head && !head.before) await this.#removeWhole(now);
    else await this.#rewind(now);
    return this.#plan;
  }

  /** Git cannot read the repository, so its files are all there is to go by. */
  async #restoreWhole(): Promise<void> {
    const isOwnDoing = this.#netRefs().some(({ name, after }) => name === 'HEAD' && !after);
    if (!isOwnDoing && !(await this.#planning.present.at(this.#folder))) {
      return this.#holdAll('the repository has been removed since');
    }
    this.#plan.files = [...this.#work.files];
    this.#plan.refs = this.#netRefs().map((it) => ({ ...it, before: it.after, after: it.before }));
    this.#plan.done.push('the repository is restored');
  }

  /** The changes made the repository. */
  async #removeWhole(now: Refs): Promise<void> {
    const made = new Map(this.#netRefs().map(({ name, after }) => [name, after ?? '']));
    const path = `${this.#folder}/index`;
    const index = {
      path,
      before: this.#chains.get(path)?.at(-1)?.after,
      after: await this.#now(path),
    };
    const isUsed = compareRefs(this.#folder, made, now).some(({ name }) => !isRemote(name));
    if (isUsed || (await isRestaged(this.#planning, this.#git, index))) {
      return this.#holdAll('the repository stays, as it has been used since');
    }
    for (const [path, chain] of this.#chains) {
      if (this.#roleOf(path) === 'other') this.#plan.files.push(...chain);
      else await this.#set(path, chain[0]?.before);
    }
    this.#plan.refs = compareRefs(this.#folder, now, new Map());
    this.#plan.done.push('the repository is removed');
  }

  async #rewind(now: Refs): Promise<void> {
    const plan = this.#plan;
    const { refs } = this.#work;
    const { wanted, held } = await planRefs(refs, now, this.#git);
    plan.refs = compareRefs(this.#folder, now, wanted).map((change) => ({
      ...change,
      isCheckedOut: isCheckedOut(wanted, change.name) || undefined,
    }));
    plan.done.push(...plan.refs.filter(({ name }) => !isRemote(name)).map(describeChange));
    plan.held.push(...[...held.values()].filter(Boolean));
    plan.left = { ...NO_WORK, refs: refs.filter(({ name }) => held.has(name)) };

    await this.#planRefFiles(wanted, [...held.keys()].every(isRemote));
    const staged = await this.#planIndexes(now, { wanted, held });
    const tips = [
      ...plan.refs.map(({ after }) => after),
      ...plan.left.refs.map(({ before }) => before),
    ];
    await this.#planObjects([...tips.flatMap(idsIn), ...staged], now);
    for (const change of this.#net('incidental')) {
      const isUntouched = hasSameContent(await this.#now(change.path), change.after);
      // The index that stays may need its shared part.
      const isNeeded = change.path.includes('/sharedindex.') && !change.before;
      if (isUntouched && !isNeeded) await this.#set(change.path, change.before);
    }
    for (const change of this.#net('other')) {
      plan.files.push(...(this.#chains.get(change.path) ?? []));
      if (!isFolderChange(change)) plan.done.push(`${this.#shortName(change)} is as before`);
    }
  }

  /** Where git has not touched the files since, they go back byte for byte, and so the reflogs too. */
  async #planRefFiles(wanted: Refs, mayBeExact: boolean): Promise<void> {
    const draft = await this.#ownDraft;
    const changes = this.#net('refs').sort(byPath);
    if (changes.length + this.#plan.refs.length === 0) return;
    const fileOf = await this.#planning.extract(
      changes.map((it) => ({ ...it, version: it.before })),
    );
    for (const group of groupBy(changes, ({ path }) =>
      worktreeOf(below(this.#folder, path)),
    ).values()) {
      let isUntouched = mayBeExact;
      for (const { path, after } of group) {
        isUntouched &&=
          this.#chains.get(path)?.length === 1 && hasSameContent(await this.#now(path), after);
      }
      if (!isUntouched) continue;
      for (const { path } of group.toReversed()) draft.put(below(this.#folder, path), undefined);
      for (const { path, before } of group) {
        if (before)
          draft.put(below(this.#folder, path), before.id ? fileOf(path, before) : 'folder');
      }
    }
    if (wanted.has('HEAD')) await draft.setRefs(wanted, `tenon ${this.#planning.direction}`);
    const copied = new Set(draft.copied);
    for (const [path, version] of await draft.refVersions()) {
      // A file that has appeared since the draft was made is a conflict.
      const after = copied.has(below(this.#folder, path)) ? await this.#now(path) : undefined;
      const { mode = 0 } = this.#chains.get(path)?.[0]?.before ?? after ?? version ?? {};
      const before = version && { ...version, mode };
      this.#plan.files.push({ path, before, after, repository: this.#folder });
    }
  }

  /** Gives the objects that the indexes then need. */
  async #planIndexes(now: Refs, { wanted, held }: RefPlan): Promise<string[]> {
    const needed: string[][] = [];
    for (const change of this.#net('index')) {
      const { path, head } = change;
      const name = `${worktreeOf(below(this.#folder, path))}HEAD`;
      // An index that belongs to another commit would stage the difference between the two.
      const moves = this.#work.refs.filter(
        (it) => it.name === name || it.name === targetOf(wanted.get(name)),
      );
      const fits =
        moves.length > 0 ? moves.every((it) => !held.has(it.name)) : resolve(wanted, name) === head;
      if (!fits) {
        const isUntold = this.#plan.held.length === 0;
        if (isUntold && (await isRestaged(this.#planning, this.#git, change))) {
          this.#plan.held.push(`${STAGED} stays, as HEAD has been moved since`);
        }
        continue;
      }
      const chain = this.#chains.get(path) ?? [];
      const { version, ids } = await planIndex(this.#planning, await this.#ownDraft, path, chain);
      const step = { path, before: await this.#now(path), after: version };
      if (await isRestaged(this.#planning, this.#git, step))
        this.#plan.done.push(`${STAGED} is as before`);
      await this.#set(path, version, resolve(now, name));
      needed.push(ids);
    }
    return needed.flat();
  }

  /** Objects only ever come back. One that the run added may be in use by now, and does no harm. */
  async #planObjects(needed: readonly string[], now: Refs): Promise<void> {
    let hasRestored = false;
    for (const { path, before } of this.#net('objects')) {
      const found = await this.#now(path);
      if (!before || hasSameContent(found, before) || (found && before.kind !== 'object')) continue;
      await this.#set(path, before);
      hasRestored ||= before.kind === 'object';
    }
    if (hasRestored) this.#plan.done.push('lost objects are back');
    if (hasRestored || needed.length === 0) return;
    for (const [path, version] of await (await this.#ownDraft).recover(needed, now))
      await this.#set(path, version);
  }

  #holdAll(why: string): void {
    this.#plan.held.push(why);
    this.#plan.left = this.#work;
  }

  /** `head` is the commit that an index belongs to now. */
  async #set(path: BytePath, version: Version | undefined, head?: string): Promise<void> {
    const after = await this.#now(path);
    this.#plan.files.push({ path, before: version, after, repository: this.#folder, head });
  }

  #now(path: BytePath): Promise<Version | undefined> {
    return this.#planning.present.at(path);
  }

  /** For each path with this role, from how the changes found it to how they left it. */
  #net(role: GitRole): FileWork[] {
    return [...this.#chains]
      .filter(([path]) => this.#roleOf(path) === role)
      .map(([path, chain]) => ({ ...chain[0], path, after: chain.at(-1)?.after }));
  }

  #netRefs(): Work['refs'] {
    return [...groupBy(this.#work.refs, ({ name }) => name).values()]
      .flatMap((chain) => chain.slice(-1).map((last) => ({ ...last, before: chain[0]?.before })))
      .filter(({ before, after }) => before !== after);
  }

  #roleOf(path: BytePath): GitRole {
    return roleOf(below(this.#folder, path));
  }

  #shortName({ path }: Change): string {
    const name = below(this.#folder, path);
    return fromByteString(name.startsWith('hooks/') ? name : (name.split('/')[0] ?? name));
  }

  get #ownDraft(): Promise<DraftRepository> {
    this.#draft ??= this.#planning.draftOf(this.#folder);
    return this.#draft;
  }

  readonly #git: Git = async (...args) => {
    const { git } = isGitFolder(this.#folder) ? await this.#ownDraft : this.#planning.store;
    return git(...args);
  };
}
