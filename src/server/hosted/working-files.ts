import { join } from 'node:path';
import { preview } from '../../core/clip.js';
import { newId } from '../../core/ids.js';
import { SETUP } from '../../workspace/snapshots/checkpoints/setup-changes.js';
import { type Git, PATHS_FROM_INPUT } from './git.js';
import type { HostedSandbox } from './sandbox/hosted-sandbox.js';

const UNTRACKED = 'git -c core.quotePath=false ls-files --others --directory';
const NOTE_UNTRACKED = `${UNTRACKED} > .git/tenon-untracked`;
/** Keeps the ignored files that setup has made out of checkpoints. */
const NOTE_ADDED = `${UNTRACKED} | LC_ALL=C grep -avxFf .git/tenon-untracked >> ${SETUP.added} || true`;

/** Keeps what setup has made out of the agent's own `git add`. */
const HIDE_UNTRACKED = `
git -c core.excludesFile=/dev/null -c core.quotePath=false ls-files --others --exclude-standard --directory | sed 's/[][*?]/\\\\&/g; s|^|/|' > .git/tenon-setup
git config core.excludesFile "$PWD/.git/tenon-setup"`;

/** Tells the thread's own files in a working copy from those that its setup has made. */
export class WorkingFiles {
  /** Git's message about the files that the last `git add` could not add. */
  leftOut = '';
  readonly #sandbox: HostedSandbox;
  readonly #folder: string;
  readonly #git: Git;

  constructor(sandbox: HostedSandbox, folder: string, git: Git) {
    this.#sandbox = sandbox;
    this.#folder = folder;
    this.#git = git;
  }

  /** The tree to commit: no ignored file, and no change by setup that nobody has edited or staged since. */
  async tree(): Promise<string> {
    return this.#withIndex(async (env) => {
      const now = await this.#addAll(env);
      const before = await this.#git.idOf(SETUP.before);
      if (!before) return now;
      const after = (await this.#git.idOf(SETUP.after)) ?? now;
      const staged = await this.#git.paths([
        'diff',
        '--cached',
        '-z',
        '--name-only',
        '--no-renames',
      ]);
      const touched = new Set([...(await this.#git.changed(after, now)), ...staged]);
      const made = (await this.#git.changed(before, after)).filter((path) => !touched.has(path));
      if (made.length === 0) return now;
      await this.#git.run(['reset', '--quiet', 'HEAD', ...PATHS_FROM_INPUT], {
        env,
        input: made.join('\0'),
      });
      return this.#git.run(['write-tree'], { env });
    });
  }

  /** Runs a setup, and notes what it changes. The changes of an interrupted earlier setup count too. */
  async aroundSetup(base: string, setUp: () => Promise<void>): Promise<void> {
    const git = this.#git;
    await git.run(['update-ref', SETUP.before, await this.tree()]);
    await this.#sandbox.script(this.#folder, NOTE_UNTRACKED);
    await git.run(['update-ref', '-d', SETUP.after]);
    try {
      await setUp();
    } finally {
      await this.#restoreOwn(base);
      await this.#endSetup();
    }
  }

  /** Marks the end of a setup that was killed, so that later changes do not count as setup's. */
  async endInterruptedSetup(): Promise<void> {
    if ((await this.#git.idOf(SETUP.before)) && !(await this.#git.idOf(SETUP.after)))
      await this.#endSetup();
  }

  /** A setup that runs again must not overwrite what the thread has made of a file. */
  async #restoreOwn(base: string): Promise<void> {
    const own = await this.#git.changed(base, SETUP.before, '--diff-filter=AM');
    if (own.length === 0) return;
    const touched = new Set(await this.#git.changed(SETUP.before, await this.#wholeTree()));
    const input = own.filter((it) => touched.has(it)).join('\0');
    if (input)
      await this.#git.run(['restore', `--source=${SETUP.before}`, ...PATHS_FROM_INPUT], { input });
  }

  async #endSetup(): Promise<void> {
    await this.#git.run(['update-ref', SETUP.after, await this.#wholeTree()]);
    await this.#sandbox.script(this.#folder, NOTE_ADDED + HIDE_UNTRACKED);
  }

  /** The tree of all files that git does not ignore, including setup's. */
  #wholeTree(): Promise<string> {
    return this.#withIndex((env) => this.#addAll(env));
  }

  async #addAll(env: Record<string, string>): Promise<string> {
    const { code, stderr } = await this.#git.exec(['add', '--all', '--ignore-errors'], { env });
    const isEmbedded = stderr.includes('embedded git repository');
    this.leftOut = code === 0 && !isEmbedded ? '' : preview(stderr.replace(/^hint:.*/gm, ''), 500);
    // Only 1 means that the other files were added.
    if (code !== 0 && code !== 1) throw new Error(`The files could not be read: ${this.leftOut}`);
    return this.#git.run(['write-tree'], { env });
  }

  /** Works on a copy of the index, so that this git and the agent's never disturb each other. */
  async #withIndex<T>(work: (env: Record<string, string>) => Promise<T>): Promise<T> {
    const file = join(this.#folder, '.git', `tenon-index-${newId()}`);
    await this.#sandbox.script(this.#folder, '[ ! -e .git/index ] || cp -p .git/index "$1"', file);
    try {
      return await work({ GIT_INDEX_FILE: file });
    } finally {
      await this.#sandbox.script(this.#folder, 'rm -f "$1"', file);
    }
  }
}
