import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { preview } from '../../core/clip.js';
import { messageOf, TenonError } from '../../core/errors.js';
import type { Masker } from '../../core/masker.js';
import type { Checkout } from '../data/checkouts.js';
import type { CloneCache } from './clone-cache.js';
import { changedFiles } from './diff.js';
import type { Remote } from './remote.js';
import { readUntrustedFile } from './sandbox/read-untrusted-file.js';
import { assertNoSecret } from './secret-search.js';
import { runServerGit, ServerRepository } from './server-git.js';
import type { Origin, WorkingCopy } from './working-copy.js';

const TIP = 'refs/heads/thread';
const MAX_BYTES = 500_000_000;
const PUSH_ATTEMPTS = 3;
const PACK = 'out.pack';

/** One repository of a thread: the server's branch, and the sandbox's files. */
export type WorkspaceRepo = { branch: Branch; copy: WorkingCopy };

interface Options {
  checkout: Checkout;
  name: string;
  remote: Remote;
  clones: CloneCache;
  cache: ServerRepository;
  /** The thread's folder on the server, and the one in it that its sandbox has. */
  folder: string;
  sandboxFolder: string;
}

/**
 * A thread's branch of one repository, as the server keeps it. Commits come out of the sandbox as a
 * pack, which is checked, and they stay here for good, whatever becomes of the workspace or the remote.
 */
export class Branch {
  readonly checkout: Checkout;
  readonly name: string;
  readonly remote: Remote;
  readonly repository: ServerRepository;
  readonly #options: Options;
  #tip: { id?: string } | undefined;

  constructor(options: Options) {
    this.checkout = options.checkout;
    this.name = options.name;
    this.remote = options.remote;
    this.repository = new ServerRepository(
      join(options.folder, 'git', `${options.checkout.repo}.git`),
    );
    this.#options = options;
  }

  /** The folders of objects that its working copy reads. */
  get alternates(): string[] {
    return [this.repository.objects, this.baseObjects];
  }

  /** The folder of objects that has the base, and nothing of this thread's. */
  get baseObjects(): string {
    return this.#options.cache.objects;
  }

  get base(): { name: string; commit: string } {
    return { name: this.checkout.base ?? '', commit: this.checkout.baseCommit ?? '' };
  }

  /** The last commit of it that the remote is known to have. */
  get published(): string {
    return this.checkout.pushed ?? this.base.commit;
  }

  async tip(): Promise<string> {
    const read = this.#tip ?? { id: await this.repository.idOf(TIP) };
    this.#tip ??= read;
    return this.#tip.id ?? this.base.commit;
  }

  async origin(): Promise<Origin> {
    return { tip: await this.tip(), base: this.base, alternates: this.alternates };
  }

  async ensureFolders(): Promise<void> {
    const { clones, cache } = this.#options;
    await clones.ensure(cache);
    await this.repository.ensure((folder) => {
      mkdirSync(join(folder, 'objects/info'), { recursive: true });
      writeFileSync(join(folder, 'objects/info/alternates'), `${cache.objects}\n`);
    });
  }

  /** Notes where the base is now, the first time. */
  async begin(signal?: AbortSignal): Promise<void> {
    const { checkout, remote, clones, cache } = this.#options;
    if (checkout.baseCommit) return;
    checkout.base ??= await remote.defaultBranch(cache, signal);
    checkout.baseCommit = await clones.fetch(cache, remote, checkout.base, signal);
  }

  /** Another machine may have noted the base. Its branch may have been rewritten or deleted since. */
  async ensureBase(signal?: AbortSignal): Promise<void> {
    const { remote, clones, cache } = this.#options;
    const { name, commit } = this.base;
    let failure = '';
    for (const source of [name, { commit }]) {
      if (await cache.idOf(`${commit}^{commit}`)) return;
      await clones.fetch(cache, remote, source, signal).catch((error) => {
        if (source === name) failure = messageOf(error);
      });
    }
    if (await cache.idOf(`${commit}^{commit}`)) return;
    throw new TenonError(
      'failed',
      `The commit ${commit}, which this thread began from, cannot be had from ${this.checkout.repo}. ${failure}`.trim(),
    );
  }

  /** Commits the copy's files, and takes its new commits. With a secret in them, it takes none. */
  async save(copy: WorkingCopy, message: string, masker: Masker): Promise<string> {
    const origin = await this.origin();
    await copy.repairGitFolder(origin);
    const last = origin.tip;
    const anchor = await this.#anchorFor(copy, last);
    const tip = await copy.commit(anchor, masker.text(message));
    if (tip !== anchor) {
      await this.#takeCommits(copy, { tip, anchor }, masker).catch(async (error) => {
        await copy.moveTo(anchor);
        throw new TenonError(
          'failed',
          `The changes to ${this.checkout.repo} were not committed, and stay in the workspace. ${messageOf(error)}`,
        );
      });
    }
    if (tip !== last) await this.moveTip(tip, anchor === last ? undefined : last);
    await this.#count(tip);
    return tip;
  }

  /** The remote's tip of this branch, if people have pushed commits there that the thread lacks. */
  async fetchNewCommits(signal?: AbortSignal): Promise<string | undefined> {
    const theirs = await this.remote.tipOf(this.repository, this.name, signal);
    const tip = await this.tip();
    if (!theirs || (await this.repository.contains(tip, theirs))) {
      // They have taken commits off it.
      if (theirs && theirs !== tip && tip === this.checkout.pushed) return theirs;
      this.checkout.pushed = theirs ?? this.checkout.pushed;
      return undefined;
    }
    return this.remote.fetch(this.repository, this.name, 'refs/heads/theirs', signal);
  }

  /** Brings their commits into a copy that has just been saved. Gives the files that are left with conflicts. */
  async mergeRemote(copy: WorkingCopy, theirs: string): Promise<string[]> {
    const { checkout, repository } = this;
    const tip = await this.tip();
    // With nothing of its own to add, it follows even a branch that they have rebased.
    const follows = tip === this.published || (await repository.contains(theirs, tip));
    if (follows) {
      await copy.replaceWith(theirs);
      await this.moveTip(theirs, tip);
    }
    checkout.pushed = theirs;
    await this.#followBase(theirs);
    return follows ? [] : copy.merge(theirs);
  }

  /** Pushes, and sees that the remote has it. `reconcile` merges what people have pushed meanwhile. */
  async publish(reconcile: (theirs: string) => Promise<void>): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      const tip = await this.tip();
      if (tip === this.published) return;
      const failure = await this.remote.push(this.repository, tip, this.name).then(
        () =>
          new TenonError(
            'failed',
            `${this.checkout.repo} does not show the commit that it was sent.`,
          ),
        (error: unknown) => error,
      );
      const theirs = await this.fetchNewCommits().catch(() => Promise.reject(failure));
      if (this.checkout.pushed === tip) return;
      if (!theirs || attempt === PUSH_ATTEMPTS) throw failure;
      await reconcile(theirs);
    }
  }

  /** When they have merged the base in, or rebased on it, its changes are none of this thread's. */
  async #followBase(theirs: string): Promise<void> {
    const { clones, cache, remote, checkout } = this.#options;
    const latest = await clones.fetch(cache, remote, this.base.name).catch(() => this.base.commit);
    checkout.baseCommit = await this.repository
      .run(['merge-base', latest, theirs])
      .catch(() => this.base.commit);
    await this.#count(theirs);
  }

  async #count(tip: string): Promise<void> {
    const files = await changedFiles(this.repository, this.base.commit, tip);
    const sum = (key: 'added' | 'removed'): number =>
      files.reduce((total, it) => total + it[key], 0);
    this.checkout.lines = { added: sum('added'), removed: sum('removed') };
  }

  /** Commits that the remote never took, perhaps for what is in them, may be rewritten. */
  async #anchorFor(copy: WorkingCopy, last: string): Promise<string> {
    const floor = this.published;
    if (floor === last || !(await this.repository.contains(last, floor))) return last;
    return (await copy.git.contains(`refs/heads/${this.name}`, last)) ? last : floor;
  }

  async moveTip(to: string, rescued?: string): Promise<void> {
    const input = `${rescued ? `update refs/rescued/${rescued} ${rescued}\n` : ''}update ${TIP} ${to}\n`;
    await this.repository.run(['update-ref', '--stdin'], { input });
    this.#tip = { id: to };
  }

  async #takeCommits(
    copy: WorkingCopy,
    { tip, anchor }: { tip: string; anchor: string },
    masker: Masker,
  ): Promise<void> {
    if (!/^[\da-f]{40}$/.test(tip)) throw new Error('The workspace named no commit.');
    const known = [
      anchor,
      this.base.commit,
      ...(this.checkout.pushed ? [this.checkout.pushed] : []),
    ];
    await copy.pack(tip, known, PACK);
    await this.#takePack(join(this.#options.sandboxFolder, PACK));
    // This also shows that nothing is missing from them.
    const objects = await this.repository.run([
      'rev-list',
      '--objects',
      '--no-object-names',
      tip,
      '--not',
      ...known,
    ]);
    if (!(await this.repository.contains(tip, anchor)))
      throw new Error('They do not follow from the last ones.');
    await assertNoSecret(this.repository, objects, this.base.commit, masker);
  }

  async #takePack(file: string): Promise<void> {
    const args = ['index-pack', '--stdin', '--strict'];
    const { code, stderr } = await runServerGit(this.repository.folder, args, {
      input: readUntrustedFile(file, MAX_BYTES),
    });
    rmSync(file, { force: true });
    if (code !== 0)
      throw new TenonError(
        'failed',
        `The workspace's commits are not sound: ${preview(stderr, 500)}`,
      );
  }
}
