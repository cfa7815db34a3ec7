import { messageOf } from '../../core/errors.js';
import { descendantsOf, pauseDescendants } from '../../system/process-tree.js';
import type { Executor } from '../commands/executor.js';
import { type Guarded, identityOf, linkTarget, revertIntrusions } from './guarded-paths.js';
import { type Helper, startHelper } from './helper-process.js';
import { profileFor } from './profile.js';
import { RemoteExecutor } from './remote-executor.js';
import type { Layout, SandboxOptions } from './sandbox.js';
import { diagnose } from './unavailable.js';

const START_MS = 60_000;
const PATROL_MS = 100;

/** One life of a sandbox: from its start until it dies, or its mounts no longer fit the files. */
export class Instance {
  /** Rejects with `SandboxUnavailable`. */
  readonly ready: Promise<void>;
  readonly #helper: Helper;
  readonly #remote: RemoteExecutor;
  readonly #guarded: Guarded;
  /** A mount goes with the file that it is on, as when `git config` replaces its file. */
  readonly #mounted: Map<string, string | undefined>;
  readonly #awaited: readonly string[];
  /** How many processes it has before any command. More than that are a command's. */
  #ownProcesses = 0;
  #hasCommands = false;
  #patrol?: NodeJS.Timeout;
  #pause?: { users: number; resume: Promise<() => void> };
  #exemptions = 0;
  #isOver = false;

  constructor(
    layout: Layout,
    private readonly options: SandboxOptions,
  ) {
    const profile = profileFor(layout, options);
    this.#guarded = profile.guarded;
    this.#awaited = (layout.awaited ?? []).filter((path) => !identityOf(path));
    const mounted = [...profile.writable, ...profile.readOnly, ...profile.hidden];
    this.#mounted = new Map(mounted.map((path) => [path, identityOf(path)]));
    for (const { path } of this.#guarded.paths) this.#mounted.delete(path);

    this.#helper = startHelper(profile, {
      path: options.env.PATH ?? '',
      temporary: options.temporary,
      allowHost: options.askAboutHost ?? (async () => false),
    });
    let onReady = () => {};
    this.ready = new Promise((resolve, reject) => {
      const timer = setTimeout(this.#helper.stop, START_MS).unref();
      onReady = () => {
        this.#ownProcesses ||= descendantsOf(this.#helper.pid).length;
        resolve(clearTimeout(timer));
      };
      this.#helper.gone.then((lastWords) => {
        this.#isOver = true;
        reject(diagnose(lastWords));
      });
    });
    this.#remote = new RemoteExecutor(this.#helper, {
      onReady,
      onFinishing: () => this.#inspect(),
      onBusy: (hasCommands) => {
        this.#hasCommands = hasCommands;
        this.#keepWatch();
      },
    });
  }

  readonly run: Executor = (request) => this.#remote.run(request);

  /** Whether it is alive, and still protects all that it should. */
  isSound(): boolean {
    if (this.#patrol) this.#inspect();
    return !this.#isOver && !this.#changedPath() && !this.#awaited.some(identityOf);
  }

  /** Runs work that may rightly make a protected path. The sandbox ends if it does. */
  async exempt<T>(work: () => Promise<T>): Promise<T> {
    if (this.#patrol) this.#inspect();
    this.#exemptions += 1;
    try {
      return await work();
    } finally {
      this.#endIfChanged();
      this.#exemptions -= 1;
    }
  }

  async whilePaused<T>(work: () => Promise<T>): Promise<T> {
    if (!this.#patrol) return work();
    this.#pause ??= { users: 0, resume: pauseDescendants(this.#helper.pid) };
    const pause = this.#pause;
    pause.users += 1;
    let resume: (() => void) | undefined;
    try {
      resume = await pause.resume;
      return await work();
    } finally {
      if (--pause.users === 0) {
        this.#pause = undefined;
        resume?.();
      }
    }
  }

  async close(): Promise<void> {
    this.#isOver = true;
    this.#helper.stop();
    await this.#helper.gone;
  }

  /** Patrols for as long as a command runs, or a daemon that one left behind. */
  #keepWatch(): void {
    clearTimeout(this.#patrol);
    const isBusy = this.#hasCommands || descendantsOf(this.#helper.pid).length > this.#ownProcesses;
    this.#helper.setBusy(isBusy && !this.#isOver);
    const again = () => {
      this.#inspect();
      this.#keepWatch();
    };
    this.#patrol = isBusy ? setTimeout(again, PATROL_MS) : undefined;
    // The timer also keeps Tenon alive, which only a command may do.
    if (!this.#hasCommands) this.#patrol?.unref();
  }

  #inspect(): void {
    if (this.#exemptions > 0 || this.#isOver) return;
    try {
      for (const line of revertIntrusions(this.#guarded)) {
        this.#remote.tell(line);
        this.options.onQuarantine?.(line);
      }
    } catch (error) {
      this.#remote.tell(`A protected path could not be put back: ${messageOf(error)}`);
    }
    if (this.#replacedPath()) this.#endIfChanged();
  }

  #endIfChanged(): void {
    const path = this.#changedPath();
    if (!path || this.#isOver) return;
    this.#remote.tell(`${path} was changed from outside, so the sandbox has to start again.`);
    this.#helper.setBusy(false);
    void this.close();
  }

  #replacedPath(): string | undefined {
    return [...this.#mounted].find(([path, identity]) => identityOf(path) !== identity)?.[0];
  }

  #changedPath(): string | undefined {
    const made = this.#guarded.paths.find(({ path, linkTo }) =>
      linkTo ? linkTarget(path) !== linkTo : identityOf(path),
    );
    return made?.path ?? this.#replacedPath();
  }
}
