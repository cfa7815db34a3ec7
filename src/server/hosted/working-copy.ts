import { join } from 'node:path';
import { preview } from '../../core/clip.js';
import { TenonError } from '../../core/errors.js';
import { Git } from './git.js';
import type { HostedSandbox } from './sandbox/hosted-sandbox.js';
import { type Author, authorVariables } from './variables.js';
import { WorkingFiles } from './working-files.js';

/** Whatever the agent has configured, Tenon's own git runs no hook and waits for nobody. */
const QUIET = [
  'core.hooksPath=/dev/null',
  'core.fsmonitor=false',
  'core.quotePath=false',
  'commit.gpgSign=false',
  'gc.auto=0',
  'core.excludesFile=/dev/null',
].flatMap((it) => ['-c', it]);

const PACK = 'out.pack';

const UNLOCK_AND_CHECK_READY = `
rm -f "$1"/.git/*.lock "$1"/.git/tenon-index-*
[ ! -d "$1/.git/refs" ] || find "$1/.git/refs" -name '*.lock' -delete
[ ! -e "$2" ] || [ ! -d "$1" ] || echo ready`;

/** What a copy is made from. `alternates` are git's folders of shared objects. */
export type Origin = { tip: string; base: { name: string; commit: string }; alternates: string[] };

/** One repository's files in a thread's sandbox. Every git command on them runs in the sandbox. */
export class WorkingCopy {
  readonly folder: string;
  readonly git: Git;
  readonly files: WorkingFiles;
  readonly #sandbox: HostedSandbox;
  readonly #branch: string;
  readonly #readyMark: string;

  constructor(sandbox: HostedSandbox, name: string, branch: string, author: Author) {
    this.folder = join(sandbox.root, 'work', name);
    this.#readyMark = join(sandbox.root, `${name}.ready`);
    this.#sandbox = sandbox;
    this.#branch = branch;
    this.git = new Git((args, { env, input } = {}) => {
      const own = {
        ...authorVariables(author),
        GIT_CEILING_DIRECTORIES: join(sandbox.root, 'work'),
        GIT_LITERAL_PATHSPECS: '1',
        ...env,
      };
      return sandbox.exec(['git', ...QUIET, ...args], this.folder, { env: own, input });
    });
    this.files = new WorkingFiles(sandbox, this.folder, this.git);
  }

  /**
   * If the copy does not exist yet, checks it out, calls `finish` and gives true.
   * Call it while nothing else runs in the sandbox.
   */
  async ensure(origin: Origin, finish: () => Promise<void>): Promise<boolean> {
    const { folder } = this;
    const isReady =
      (await this.#sandbox.script(
        this.#sandbox.root,
        UNLOCK_AND_CHECK_READY,
        folder,
        this.#readyMark,
      )) !== '';
    if (isReady) {
      await this.repairGitFolder(origin);
      await this.files.endInterruptedSetup();
      return false;
    }
    await this.#sandbox.script(this.#sandbox.root, 'rm -rf "$1"; mkdir -p "$1"', folder);
    await this.#init(origin, '--hard');
    await finish();
    await this.#sandbox.script(this.#sandbox.root, 'touch "$1"', this.#readyMark);
    return true;
  }

  /** Recreates a `.git` that the agent has deleted, and keeps the files. */
  async repairGitFolder(origin: Origin): Promise<void> {
    if (!(await this.git.idOf(`${origin.tip}^{commit}`))) await this.#init(origin, '--mixed');
  }

  async #init({ tip, base, alternates }: Origin, mode: '--hard' | '--mixed'): Promise<void> {
    await this.git.run(['init', '--quiet', `--initial-branch=${this.#branch}`]);
    await this.#sandbox.script(
      this.folder,
      'printf "%s\\n" "$@" > .git/objects/info/alternates',
      ...alternates,
    );
    await this.git.run(['update-ref', `refs/remotes/origin/${base.name}`, base.commit]);
    await this.git.run(['reset', '--quiet', mode, tip]);
  }

  /**
   * Commits the files as they are, and gives the branch's new tip. That always descends from `anchor`,
   * however the agent has reset, rebased or switched, so it never needs a push by force.
   */
  async commit(anchor: string, message: string): Promise<string> {
    const { git } = this;
    const ours = (await git.idOf(`refs/heads/${this.#branch}`)) ?? anchor;
    const at = await git.idOf('HEAD');
    // The agent was only looking at an earlier commit. If its edits there are in the way, they win.
    if (at && at !== ours && (await git.contains(ours, at)))
      await git.exec(['checkout', '--quiet', this.#branch, '--']);
    const tree = await this.files.tree();
    const merging = await git.idOf('MERGE_HEAD');
    if (merging) await this.#assertResolved(tree);
    const heads = new Set([anchor, ours, (await git.idOf('HEAD')) ?? anchor, merging ?? anchor]);
    const independent =
      heads.size === 1 ? anchor : await git.run(['merge-base', '--independent', ...heads]);
    const parents = [...heads].filter((it) => independent.includes(it));
    const isSaved = parents.length === 1 && tree === (await git.idOf(`${parents[0]}^{tree}`));
    const flags = parents.flatMap((it) => ['-p', it]);
    const tip = isSaved
      ? (parents[0] ?? anchor)
      : await git.run(['commit-tree', tree, ...flags], { input: message });
    await this.moveTo(tip);
    return tip;
  }

  /** Puts the branch at that commit, and leaves the files as they are. */
  async moveTo(commit: string): Promise<void> {
    await this.git.run(['update-ref', `refs/heads/${this.#branch}`, commit]);
    await this.git.run(['symbolic-ref', 'HEAD', `refs/heads/${this.#branch}`]);
    await this.#sandbox.script(
      this.folder,
      'rm -rf .git/rebase-merge .git/rebase-apply .git/index.lock',
    );
    await this.git.run(['reset', '--quiet', '--mixed']);
  }

  /** Commit first. This loses what setup changed in tracked files, so setup has to run again. */
  async replaceWith(commit: string): Promise<void> {
    await this.git.run(['reset', '--quiet', '--hard', commit]);
  }

  /** Commit first. Gives the files that are left with conflicts. */
  async merge(commit: string): Promise<string[]> {
    await this.replaceWith('HEAD');
    // Untracked files were made by setup, so incoming files may replace them.
    const incoming = new Set(await this.git.changed('HEAD', commit));
    const loose = await this.git.paths(['ls-files', '-z', '--others', '--exclude-standard']);
    for (const path of loose.filter((it) => incoming.has(it)))
      await this.git.run(['clean', '--quiet', '--force', '--', path]);
    const message = `Merge what was pushed to ${this.#branch}`;
    const { code, stderr } = await this.git.exec([
      'merge',
      '--quiet',
      '--no-edit',
      '-m',
      message,
      commit,
    ]);
    const conflicts = await this.git.paths(['diff', '-z', '--name-only', '--diff-filter=U']);
    if (code === 0 || conflicts.length > 0) return conflicts;
    throw new Error(
      `What was pushed to ${this.#branch} could not be merged: ${preview(stderr, 500)}`,
    );
  }

  /** Packs the objects of `tip` that `known` lacks. Gives the pack's path as the server sees it. */
  async pack(tip: string, known: string[]): Promise<string> {
    const revisions = [tip, ...known.map((it) => `^${it}`)];
    const script =
      'file=$1; shift; rm -f "$file"; printf "%s\\n" "$@" | git pack-objects --quiet --revs --stdout > "$file"';
    await this.#sandbox.script(this.folder, script, join(this.#sandbox.root, PACK), ...revisions);
    return join(this.#sandbox.hostFolder, PACK);
  }

  /** Why deleting this copy would lose work that `tip` lacks. Undefined if deleting is safe. */
  async reasonToKeep(tip: string): Promise<string | undefined> {
    const { git } = this;
    if ((await this.files.tree()) !== (await git.idOf(`${tip}^{tree}`)) || this.files.leftOut)
      return 'files are not saved';
    const stash = (await git.idOf('refs/stash')) ? ['refs/stash'] : [];
    const stray = await git.run([
      'rev-list',
      '--max-count=1',
      'HEAD',
      '--branches',
      '--tags',
      ...stash,
      '--not',
      tip,
      '--remotes',
    ]);
    if (stray) return 'it has commits on another branch, or a stash';
    const links = await this.#sandbox.script(
      this.folder,
      "find . -mindepth 2 -name .git -printf '%h\\0'",
    );
    const ignored = await git.exec(['check-ignore', '--stdin', '-z'], {
      input: links,
      env: { GIT_LITERAL_PATHSPECS: '0' },
    });
    return ignored.stdout === links ? undefined : 'it holds another repository';
  }

  async #assertResolved(tree: string): Promise<void> {
    const marked = await this.git.run([
      'diff-tree',
      '-r',
      '--name-only',
      '-G^<<<<<<< HEAD',
      'HEAD',
      tree,
    ]);
    if (marked)
      throw new TenonError(
        'failed',
        `Nothing was committed, since conflicts with what people have pushed remain in: ${preview(marked, 300)}. Have the agent resolve them.`,
      );
  }
}
