import { Mutex } from '../../core/mutex.js';
import { unescapePath } from '../files/escaped-path.js';
import type { FolderIndex } from '../files/folder-index.js';
import { lstatIfPresent } from '../files/folders.js';
import { isInside } from '../paths.js';
import { Baseline } from './baseline.js';
import { GitConfig } from './git-config.js';
import { GuardWatcher } from './guard-watcher.js';
import { Inventory } from './inventory.js';
import { Quarantine } from './quarantine.js';
import { type QuarantinedChange, quarantineFinding } from './quarantine-finding.js';
import { UntrustedDisk } from './untrusted-disk.js';

export type { QuarantinedChange };

const MAX_ROUNDS = 50;

export interface AutorunGuardOptions {
  index: FolderIndex;
  /** Real paths of the folders that the sandbox may write. */
  roots: () => readonly string[];
  /** Paths that the sandbox may not create or redirect with a link. */
  reserved: () => readonly string[];
  /** Folders that the sandbox cannot currently write. Changes in them are the user's. */
  frozen?: () => readonly string[];
  /** The environment for git. Its PATH must be trusted. */
  env: NodeJS.ProcessEnv;
  /** The folder for quarantined files. The sandbox must not be able to write it. */
  quarantine: string;
  /** Runs `action` while every sandboxed process is stopped. */
  whilePaused: <T>(action: () => Promise<T>) => Promise<T>;
}

export interface InspectOptions {
  /** Pass false while a command runs, to leave its rebase or half-installed hook alone. */
  isIdle?: boolean;
  /** Inspect with `all`, the default, before an `accept`, which would approve unseen changes. */
  depth?: 'sources' | 'all';
}

/**
 * Guards the files that can make git or Tenon run a program outside the sandbox, such as hooks and
 * git config. Commands may write them, so that `git init` and `husky` work. A change that could run
 * a program is then quarantined until the user approves it.
 */
export class AutorunGuard {
  readonly #disk = new UntrustedDisk();
  readonly #watcher = new GuardWatcher(this.#disk);
  readonly #config: GitConfig;
  readonly #quarantine: Quarantine;
  #baseline: Baseline;
  #reserved: readonly string[] = [];
  /** Folders that were already unreadable at `accept`, each with its ctime. */
  #lockedByUser = new Map<string, number | undefined>();
  /**
   * Serialises public calls. Single checks have their own queue, to not wait for an index refresh.
   */
  readonly #callQueue = new Mutex();
  readonly #checkQueue = new Mutex();
  #accepting: Promise<unknown> = Promise.resolve();

  constructor(private readonly options: AutorunGuardOptions) {
    this.#config = new GitConfig(options.env, options.quarantine);
    this.#quarantine = new Quarantine(this.#disk, options.quarantine);
    this.#baseline = new Baseline(this.#disk, this.#config);
  }

  /** Makes the current state the baseline. Nothing may be running in the sandbox. */
  accept(): Promise<void> {
    const done = this.#callQueue.runExclusive(async () => {
      await this.options.index.refresh('all');
      await this.#checkQueue.runExclusive(() => this.#addToBaseline('everything'));
    });
    this.#accepting = done.catch(() => {});
    return done;
  }

  /** Quarantines every change since `accept` that could run a program. */
  inspect({ isIdle = true, depth = 'all' }: InspectOptions = {}): Promise<QuarantinedChange[]> {
    const known = this.#accepting.then(() =>
      this.#checkQueue.runExclusive(() => this.#quarantineViolations(isIdle)),
    );
    known.catch(() => {}); // Awaited below. This prevents an unhandled rejection until then.
    return this.#callQueue.runExclusive(async () => {
      const first = await known;
      const hasNewPaths = this.#hasNewPaths();
      await this.#refresh(hasNewPaths ? 'all' : depth, isIdle);
      if (hasNewPaths) await this.#checkQueue.runExclusive(() => this.#addToBaseline('additions'));
      return [
        ...first,
        ...(await this.#checkQueue.runExclusive(() => this.#quarantineViolations(isIdle))),
      ];
    });
  }

  /** Calls back when a guarded file may have changed, until the returned function is called. */
  watch(onChange: () => void): () => void {
    return this.#watcher.listen(onChange);
  }

  /** Hook folders, linked hooks and config files that lie in the roots but outside git folders. */
  guardedPaths(): Promise<readonly string[]> {
    return this.#callQueue.runExclusive(async () => {
      const disk = this.#hasNewPaths() ? new UntrustedDisk() : this.#disk;
      if (disk !== this.#disk) disk.roots = this.options.roots();
      await this.options.index.refresh('sources');
      const inventory = await new Inventory(disk, this.#config, this.options.env).run(
        this.options.index,
        [],
      );
      const gitFolders = [...inventory.repositories.keys()].filter(
        (it) => !disk.roots.includes(it),
      );
      const isElsewhere = (path: string) =>
        !/\/\.git\//.test(path) && !gitFolders.some((it) => isInside(it, path));
      return [...inventory.hookAndConfigPaths].filter(
        (it) => disk.isInRoots(it) && isElsewhere(it),
      );
    });
  }

  #takeInventory(): Promise<Inventory> {
    const { env, index } = this.options;
    return new Inventory(this.#disk, this.#config, env).run(index, this.#reserved);
  }

  #hasNewPaths(): boolean {
    const { roots, reserved } = this.options;
    return (
      roots().some((it) => !this.#disk.roots.includes(it)) ||
      reserved().some((it) => !this.#reserved.includes(it))
    );
  }

  /** With `additions`, accepts only the roots and reserved paths that were added since `accept`. */
  async #addToBaseline(what: 'everything' | 'additions'): Promise<void> {
    const [roots, reserved] = what === 'additions' ? [this.#disk.roots, this.#reserved] : [[], []];
    this.#disk.roots = [...new Set([...roots, ...this.options.roots()])];
    this.#reserved = [...new Set([...reserved, ...this.options.reserved()])];
    const inventory = await this.#takeInventory();
    if (what === 'everything') {
      this.#baseline = new Baseline(this.#disk, this.#config);
      this.#lockedByUser = new Map(this.options.index.unreadable.map((it) => [it, ctimeOf(it)]));
    }
    const isAdded = (path: string) => !roots.some((root) => isInside(root, path));
    for (const entry of inventory.entries) {
      const wasReserved = reserved.some((it) => entry.via[0] === `reserved ${it}`);
      if (entry.kind === 'reserved' ? !wasReserved : isAdded(entry.path))
        this.#baseline.accept(entry);
    }
    for (const [folder, ids] of inventory.repositories)
      if (isAdded(folder)) for (const id of ids) this.#baseline.repositories.add(id);
    this.#watcher.update(inventory.watched);
  }

  /**
   * Refreshes the index. Folders that a command made unreadable could hide a repository, so their
   * permissions are restored.
   */
  async #refresh(depth: 'sources' | 'all', isIdle: boolean): Promise<void> {
    const { index } = this.options;
    // Git cannot enter a folder without the `x` bit, so a running test may keep such a folder.
    const mustOpen = (folder: string) =>
      this.#lockedByUser.get(folder) !== ctimeOf(folder) &&
      (isIdle || ((this.#disk.read(folder)?.mode ?? 0) & 0o100) !== 0);
    for (let round = 0; round < MAX_ROUNDS; round++) {
      await index.refresh(depth, depth === 'all');
      const opened = index.unreadable.filter((it) => mustOpen(it) && this.#disk.regainAccess(it));
      if (opened.length === 0) return;
    }
    throw new Error(`Could not look inside ${index.unreadable[0]}: a command keeps closing it.`);
  }

  async #review(isIdle: boolean) {
    for (let round = 0; ; round++) {
      const { entries, watched } = await this.#takeInventory();
      const frozen = this.options.frozen?.() ?? [];
      this.#baseline.acceptChangesIn(frozen, entries);
      const findings = await this.#baseline.review(entries, isIdle);
      // A folder that was not watched during the inventory may have changed since.
      if (findings.length > 0 || !this.#watcher.update(watched) || round === MAX_ROUNDS)
        return { entries, findings };
    }
  }

  async #quarantineViolations(isIdle: boolean): Promise<QuarantinedChange[]> {
    if ((await this.#review(isIdle)).findings.length === 0) return [];
    const { whilePaused } = this.options;
    const context = {
      disk: this.#disk,
      config: this.#config,
      quarantine: this.#quarantine,
      baseline: () => this.#baseline,
      exclusively: (action: () => Promise<void>) =>
        this.#callQueue.runExclusive(() =>
          this.#checkQueue.runExclusive(() => whilePaused(action)),
        ),
    };
    return whilePaused(async () => {
      const taken: QuarantinedChange[] = [];
      // Reverting a setting can make git use other files, so repeat until there are no findings.
      for (let round = 0; round < MAX_ROUNDS; round++) {
        const { entries, findings } = await this.#review(isIdle);
        if (findings.length === 0) return taken;
        // If one finding cannot be quarantined, still quarantine the others.
        const failures: unknown[] = [];
        for (const finding of findings) {
          const items = await quarantineFinding(finding, entries, context).catch(
            (it) => void failures.push(it),
          );
          taken.push(...(items ?? []));
        }
        if (failures.length > 0) throw failures[0];
      }
      throw new Error(`Could not take ${taken.at(-1)?.path} out: it keeps coming back.`);
    });
  }
}

function ctimeOf(path: string): number | undefined {
  return lstatIfPresent(unescapePath(path))?.ctimeMs;
}
