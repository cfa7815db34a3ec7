import { messageOf } from '../../core/errors.js';
import { descendantsOf, pauseDescendants, residentBytesOf } from '../../system/process-tree.js';
import type { Executor } from '../commands/executor.js';
import { type Guarded, identityOf, isIntact, revertIntrusions } from './guarded-paths.js';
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
  /** A change to one of these can wait for the next command, since it opens nothing to writing. */
  readonly #noted: Map<string, string | undefined>;
  /** How many processes it has before any command. More than that are a command's. */
  #ownProcesses = 0;
  #hasCommands = false;
  #patrol?: NodeJS.Timeout;
  #pause?: { users: number; resume: Promise<() => void> };
  #closing?: Promise<void>;
  #exemptions = 0;
  #isOver = false;

  constructor(
    layout: Layout,
    private readonly options: SandboxOptions,
  ) {
    const profile = profileFor(layout, options);
    this.#guarded = profile.guarded;
    this.#noted = identitiesOf([
      ...(layout.awaited ?? []).filter((it) => !identityOf(it)),
      ...profile.hidden,
    ]);
    this.#mounted = identitiesOf([...profile.writable, ...profile.readOnly]);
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

  /** The memory that its processes hold, on Linux. */
  residentBytes(): number {
    return descendantsOf(this.#helper.pid).reduce((sum, { pid }) => sum + residentBytesOf(pid), 0);
  }

  /** Whether it is alive, and still protects all that it should. */
  isSound(): boolean {
    if (this.#patrol) this.#inspect();
    return !this.#isOver && !this.#changedPath() && !firstChanged(this.#noted);
  }

  /**
   * Runs work that may rightly make a protected path. The sandbox ends if it does. While anything
   * in the sandbox could have made it instead, there is no exemption.
   */
  async exempt<T>(work: () => Promise<T>): Promise<T> {
    if (this.#patrol && !this.#pause) return work();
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

  close(): Promise<void> {
    // What its processes make as they are taken down is moved away too.
    this.#closing ??= this.#end(this.#patrol ? this.#guarded.paths.filter(this.#isWatched) : []);
    return this.#closing;
  }

  readonly #isWatched = (guarded: Guarded['paths'][number]): boolean =>
    this.#exemptions === 0 || isIntact(guarded);

  async #end(watched: Guarded['paths']): Promise<void> {
    this.#isOver = true;
    if (this.#exemptions > 0) this.#helper.setBusy(false);
    this.#helper.stop();
    await this.#helper.gone;
    this.#revert(watched);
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
    if ((this.#exemptions > 0 && this.#pause) || this.#isOver) return;
    // A command that keeps an intruder in its place cannot once it has ended.
    if (!this.#revert(this.#guarded.paths)) void this.close();
    else if (firstChanged(this.#mounted)) this.#endIfChanged();
  }

  #revert(paths: Guarded['paths']): boolean {
    const tell = (line: string) => {
      this.#remote.tell(line);
      this.options.onQuarantine?.(line);
    };
    try {
      revertIntrusions({ ...this.#guarded, paths }).forEach(tell);
      return true;
    } catch (error) {
      tell(`A protected path could not be put back: ${messageOf(error)}`);
      return false;
    }
  }

  #endIfChanged(): void {
    const path = this.#changedPath();
    if (!path || this.#isOver) return;
    this.#remote.tell(`${path} was changed from outside, so the sandbox has to start again.`);
    void this.close();
  }

  #changedPath(): string | undefined {
    return this.#guarded.paths.find((it) => !isIntact(it))?.path ?? firstChanged(this.#mounted);
  }
}

function identitiesOf(paths: readonly string[]): Map<string, string | undefined> {
  return new Map(paths.map((path) => [path, identityOf(path)]));
}

function firstChanged(identities: Map<string, string | undefined>): string | undefined {
  return [...identities].find(([path, identity]) => identityOf(path) !== identity)?.[0];
}
