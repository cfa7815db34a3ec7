import { messageOf } from '../../core/errors.js';
import type { Executor } from '../commands/executor.js';
import { Instance } from './instance.js';
import { SandboxUnavailable } from './unavailable.js';

/** What commands can see and change. Paths are absolute and real. */
export interface Layout {
  /** Folders that exist. A temporary folder, `$TMPDIR`, comes on top. */
  writable: readonly string[];
  /** Paths in those folders that can be neither changed nor created. */
  protected?: readonly string[];
  hidden?: readonly string[];
  /** Paths whose coming into being calls for a fresh layout before the next command. */
  awaited?: readonly string[];
  /** If given, only these, the writable folders, Node and the system's folders can be read. */
  readable?: readonly string[];
}

export interface SandboxOptions {
  /** Tenon's own, for its PATH and proxy. A command gets only the variables of its request. */
  env: NodeJS.ProcessEnv;
  /** Names such as `example.com` and `*.example.com`. There are none by default. */
  hosts?: readonly string[];
  /** Decides on each connection to any other host. Without it, they are all refused. */
  askAboutHost?(host: string): Promise<boolean>;
  /** The `TMPDIR` of commands, for a caller that wants to keep or read it. */
  temporary?: string;
  /** Where to move what a command creates at a protected path. */
  quarantine?: string;
  /** Hears of each such move. The user may have made the file while a command ran. */
  onQuarantine?(line: string): void;
}

/**
 * Runs commands confined by the operating system. It starts again, with a fresh layout, when it has
 * died or a protected file was replaced. While idle it does not keep the process alive.
 */
export class Sandbox {
  #instance?: Instance;
  #starting?: Promise<Instance>;
  #isClosed = false;

  constructor(
    private readonly layOut: () => Promise<Layout>,
    private readonly options: SandboxOptions,
  ) {}

  readonly executor: Executor = async (request) => (await held(this.#sound())).run(request);

  /** Starting it is the only way to learn that it works. Rejects with `SandboxUnavailable`. */
  async start(): Promise<void> {
    await held(this.#sound());
  }

  /** Starts it ahead of need. A failure is left for whoever needs it to find. */
  warmUp(): void {
    this.#sound().catch(() => {});
  }

  /** Runs work outside the sandbox that has the right to create a protected path. */
  exempt<T>(work: () => Promise<T>): Promise<T> {
    return this.#instance ? this.#instance.exempt(work) : work();
  }

  /** Runs work while every process that commands have left running stands still. Linux only. */
  whilePaused<T>(work: () => Promise<T>): Promise<T> {
    return this.#instance ? this.#instance.whilePaused(work) : work();
  }

  /** The memory that everything in it holds. Linux only. */
  residentBytes(): number {
    return this.#instance?.residentBytes() ?? 0;
  }

  /** Ends everything in it. */
  async close(): Promise<void> {
    this.#isClosed = true;
    if (this.#instance) await held(this.#instance.close());
  }

  async #sound(): Promise<Instance> {
    // Files can change while it starts, so even a new instance is checked.
    for (let attempt = 0; attempt < 3; attempt++) {
      if (!this.#starting && this.#instance?.isSound()) return this.#instance;
      this.#starting ??= this.#replace().finally(() => {
        this.#starting = undefined;
      });
      await this.#starting;
    }
    throw new Error('The files that the sandbox protects keep changing. Try again.');
  }

  async #replace(): Promise<Instance> {
    await this.#instance?.close();
    try {
      const layout = await this.layOut();
      if (this.#isClosed) throw new Error('it has been closed.');
      this.#instance = new Instance(layout, this.options);
      await this.#instance.ready;
      return this.#instance;
    } catch (error) {
      throw error instanceof SandboxUnavailable ? error : new SandboxUnavailable(messageOf(error));
    }
  }
}

/** Keeps the process alive for `work`, which the sandbox's own handles do not. */
function held<T>(work: Promise<T>): Promise<T> {
  const timer = setInterval(() => {}, 60_000);
  return work.finally(() => clearInterval(timer));
}
