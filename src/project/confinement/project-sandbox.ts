import { dirname, join } from 'node:path';
import { pause } from '../../core/abort.js';
import { Turns } from '../../core/turns.js';
import type { Commands } from '../../workspace/commands/commands.js';
import type { Executor, ShellRequest } from '../../workspace/commands/executor.js';
import { Scratch } from '../../workspace/commands/scratch.js';
import { FolderIndex } from '../../workspace/files/folder-index.js';
import { lstatIfPresent } from '../../workspace/files/folders.js';
import { copyInPlace, findHardLinks } from '../../workspace/files/hard-links.js';
import { AutorunGuard } from '../../workspace/guard/guard.js';
import { ripgrepFolders } from '../../workspace/ripgrep.js';
import { claimLayer, type Layer, reclaimLayers } from '../../workspace/sandbox/home/layers.js';
import { JobPorts } from '../../workspace/sandbox/job-ports.js';
import { outsideSockets } from '../../workspace/sandbox/linux/protections.js';
import { createSandbox, type Network, type Sandbox } from '../../workspace/sandbox/sandbox.js';
import type { Surroundings } from '../surroundings.js';
import { AutorunMonitor, type Reviewer } from './autorun-monitor.js';
import type { Folders } from './folders.js';
import { layOut, type ProjectLayout } from './layout.js';
import { type Located, locate } from './locate.js';

/** While anything runs, a round begins this long after the last, or 20 times as long as that took. */
const ROUND_MS = 200;
const SERVER_START = { rounds: 20, ms: 50 };

export interface SandboxParts {
  /** With the user's own PATH, which shows where their tools are. */
  surroundings: Surroundings;
  trustedEnv: NodeJS.ProcessEnv;
  folders: Folders;
  commands: Commands;
  unrecordable(): readonly string[];
  network: Network;
  warn(text: string): void;
}

/** A project's sandbox, with what keeps it safe and useful while commands run in it. */
export class ProjectSandbox {
  readonly monitor: AutorunMonitor;
  readonly ports: JobPorts;
  readonly #parts: SandboxParts;
  readonly #sandbox: Sandbox;
  readonly #layer: Layer;
  readonly #readable: string[];
  readonly #temporary = new Scratch();
  readonly #index: FolderIndex;
  readonly #guard: AutorunGuard;
  readonly #linkTurns = new Turns();
  #hardLinks: string[] = [];
  #layout?: { key: string; value: ProjectLayout };
  #foreground = 0;
  #round?: NodeJS.Timeout;

  static async open(parts: SandboxParts): Promise<ProjectSandbox> {
    const { surroundings, trustedEnv: env, network, commands } = parts;
    const layer = await claimLayer(surroundings.home, surroundings.place.root);
    reclaimLayers(surroundings.home).catch(() => {});
    const readable = [commands.scratchFolder(), ...(await ripgrepFolders())];
    const sandbox = await createSandbox(async () => own.#layoutNow(), { env, network });
    const own: ProjectSandbox = new ProjectSandbox(parts, sandbox, layer, readable);
    return own;
  }

  private constructor(parts: SandboxParts, sandbox: Sandbox, layer: Layer, readable: string[]) {
    const { place, home } = parts.surroundings;
    this.#parts = parts;
    this.#sandbox = sandbox;
    this.#layer = layer;
    this.#readable = readable;
    const roots = () => this.layout.writable;
    this.#index = new FolderIndex(
      roots,
      () => false,
      (folder) => folder === home,
    );
    this.#guard = new AutorunGuard({
      index: this.#index,
      roots,
      reserved: () => this.layout.reserved,
      frozen: () => this.monitor.frozen,
      env: parts.trustedEnv,
      quarantine: join(home, 'blocked'),
      whilePaused: (work) => sandbox.whilePaused(work),
    });
    this.monitor = new AutorunMonitor(place, this.#guard, sandbox, parts.warn);
    this.ports = new JobPorts(sandbox);
  }

  /** The user's tools are looked for again after `renew`, and when a folder has been added. */
  get layout(): ProjectLayout {
    const { surroundings, folders } = this.#parts;
    const key = folders.all.join('\0');
    if (this.#layout?.key !== key) {
      const own = { temporary: this.#temporary.create(), layer: this.#layer.folder };
      this.#layout = {
        key,
        value: layOut(surroundings, { ...own, folders, readable: this.#readable }),
      };
    }
    return this.#layout.value;
  }

  start(): Promise<void> {
    return this.#sandbox.start();
  }

  /** Does ahead of need what the first command would wait for. */
  async warmUp(): Promise<void> {
    await this.#index.refresh('all');
    await Promise.all([this.start(), this.#findHardLinks()]);
  }

  /** Lets an idle sandbox start afresh. An overlay does not show all that changes below it. */
  async renew(): Promise<void> {
    if (this.#foreground > 0 || this.#sandbox.isBusy()) return this.forgetSessions();
    this.#layout = undefined;
    await this.#sandbox.reset();
  }

  get isBusy(): boolean {
    return this.#sandbox.isBusy();
  }

  async forgetSessions(): Promise<void> {
    if (this.#foreground === 0) await this.#sandbox.forgetSessions();
  }

  async locate(absolute: string, isRunning: boolean): Promise<Located> {
    return locate(this.layout, (isRunning && (await this.#sandbox.view())) || '', absolute);
  }

  /** Paths outside git's folders that file tools may not change unasked. */
  async protectedPaths(): Promise<readonly string[]> {
    return [...this.layout.reserved, ...(await this.#guard.guardedPaths())];
  }

  readonly run: Executor = (request) => this.#sandbox.run(request);

  /** A job cannot write to git's folder or the hooks, so the user can go on changing those. */
  readonly runJob: Executor = async (request) => {
    const { writable } = this.layout;
    const hooks = (await this.#guard.guardedPaths()).filter((it) => writable.includes(dirname(it)));
    const gitFolders = writable.map((it) => (this.#parts.folders.has(it) ? join(it, '.git') : it));
    // Only at the top, where a job cannot put another folder in a parent's place.
    const frozen = [...gitFolders, ...hooks].filter((it) => lstatIfPresent(it)?.isDirectory());
    return this.#sandbox.runJob(request, frozen);
  };

  runWithoutChanges(request: ShellRequest, session?: string): ReturnType<Executor> {
    return this.#sandbox.runWithoutChanges(request, session);
  }

  canDiscardWrites(): Promise<boolean> {
    return this.#sandbox.canDiscardWrites();
  }

  whilePaused<T>(work: () => Promise<T>): Promise<T> {
    return this.#sandbox.whilePaused(work);
  }

  /** Carries out a call that runs a command in the sandbox, or starts a job there. */
  async supervise<T>(mayWrite: boolean, work: () => Promise<T>): Promise<T> {
    this.#foreground += 1;
    try {
      await this.ports.admit(this.#parts.commands.unconfinedJobs);
      this.#keepWatch();
      if (!mayWrite) return await work();
      return await this.monitor.during(async () => {
        await this.#copyHardLinks();
        return work();
      });
    } finally {
      this.#foreground -= 1;
    }
  }

  /** Gives a new job a moment to listen, so that the call that started it can show the address. */
  async awaitServer(isRunning: () => boolean, signal: AbortSignal): Promise<void> {
    for (let round = 0; round < SERVER_START.rounds; round++) {
      if (!isRunning() || this.ports.hasNews || signal.aborted) return;
      await pause(SERVER_START.ms);
      await this.#publishPorts();
    }
  }

  /** What the model should hear with the result of a call. It may ask the user first. */
  async news(reviewer: Reviewer): Promise<string[]> {
    if (this.#round || this.#parts.commands.hasRunningJob) await this.#refreshPorts();
    const taken = await this.monitor.review(reviewer);
    return [...this.ports.takeNews(), ...(taken ? [taken] : [])];
  }

  async close(): Promise<void> {
    await this.#sandbox.close();
    clearTimeout(this.#round);
    await this.monitor.close();
    this.#index.close();
    this.#temporary.remove();
    this.#layer.release();
  }

  #layoutNow(): ProjectLayout {
    const layout = {
      ...this.layout,
      readOnly: [...this.layout.readOnly, ...this.#parts.unrecordable()],
    };
    if (process.platform !== 'linux') return layout;
    return { ...layout, hidden: [...layout.hidden, ...outsideSockets(this.#index.sockets)] };
  }

  #findHardLinks(): Promise<void> {
    return this.#linkTurns.take(async () => {
      const found = await findHardLinks(this.#index.takeChangedDependencyFolders());
      this.#hardLinks = this.#hardLinks.concat(found);
    });
  }

  async #copyHardLinks(): Promise<void> {
    await this.#findHardLinks();
    await this.#linkTurns.take(async () => {
      if (this.#hardLinks.length > 0) await this.whilePaused(() => copyInPlace(this.#hardLinks));
      this.#hardLinks = [];
    });
  }

  async #refreshPorts(): Promise<void> {
    const jobs = this.#parts.commands.unconfinedJobs;
    if (this.#foreground > 0) await this.ports.admit(jobs);
    else if (jobs.length > 0 || this.ports.isOpen || this.#sandbox.isBusy()) {
      await this.#publishPorts();
    }
  }

  async #publishPorts(): Promise<void> {
    const { commands, warn } = this.#parts;
    for (const line of await this.ports.refresh(commands.unconfinedJobs)) warn(line);
  }

  /** Makes rounds for as long as a command runs, or a process that one left behind. */
  #keepWatch(delayMs = ROUND_MS): void {
    this.#round ??= setTimeout(async () => {
      const began = performance.now();
      const isBusy = this.#foreground > 0 || this.#sandbox.isBusy();
      // A failure comes up again with the next command.
      await Promise.allSettled([
        isBusy && this.#sandbox.resetIfStale(),
        this.#refreshPorts(),
        this.monitor.inspect(this.#foreground > 0 ? 'sources' : 'all'),
      ]);
      this.#round = undefined;
      if (!isBusy && this.#foreground === 0 && !this.monitor.isWatching) return;
      this.#keepWatch(Math.max(ROUND_MS, Math.min(20 * (performance.now() - began), 5_000)));
    }, delayMs).unref();
  }
}
