import { messageOf } from '../../core/errors.js';
import type { SandboxState } from '../../core/workbench.js';
import type { CommandOutcome } from '../../workspace/commands/commands.js';
import type { Executor } from '../../workspace/commands/executor.js';
import { Scratch } from '../../workspace/commands/scratch.js';
import type { Sandbox } from '../../workspace/sandbox/sandbox.js';
import { SandboxUnavailable } from '../../workspace/sandbox/unavailable.js';
import type { Pass } from '../gate/verdict.js';
import type { Access } from '../project-tool.js';
import type { Rights } from '../rights.js';
import type { Surroundings } from '../surroundings.js';
import { sandboxAdvice, troubleForUser } from './advice.js';
import { withoutSecrets } from './credentials.js';
import { HostApprovals } from './host-approvals.js';

/** The first request to the model goes out before the sandbox takes any of the processor. */
const WARM_UP_AFTER_MS = 150;

const WITHOUT =
  'Until then, commands that are not plainly read-only need approval, and run unconfined.';

/** The sandbox of a project's commands: whether there is one, and the way into it. */
export class Confinement {
  readonly hosts: HostApprovals;
  readonly #surroundings: Surroundings;
  readonly #rights: Rights;
  readonly #temporary = new Scratch();
  #opening?: Promise<{ sandbox: Sandbox; executor: Executor }>;
  #trial?: Promise<Executor | undefined>;
  #protectedPaths?: Promise<readonly string[]>;
  #sandbox?: Sandbox;
  #warmUp?: NodeJS.Timeout;
  #warnings: string[] = [];
  #whyNone = '';

  constructor(surroundings: Surroundings, rights: Rights) {
    this.#surroundings = surroundings;
    this.#rights = rights;
    this.hosts = new HostApprovals(rights);
  }

  /** The `TMPDIR` of sandboxed commands. */
  get temporary(): string {
    return this.#temporary.path;
  }

  /** What the sandbox would keep commands from changing. File tools ask about the same paths. */
  protectedPaths(): Promise<readonly string[]> {
    this.#protectedPaths ??= import('./layout.js').then(async ({ layOut }) => {
      return (await layOut(this.#surroundings)).protected;
    });
    return this.#protectedPaths;
  }

  /** A yes to a host held for the last run only, and the user may have moved git's hooks since. */
  beginRun(): void {
    this.hosts.forgetAnswers();
    this.#protectedPaths = undefined;
  }

  /** Starts the sandbox while the model thinks. */
  warmUp(): void {
    if (this.#rights.policy.permissions === 'full') return;
    const start = () => this.#open().then(({ sandbox }) => sandbox.warmUp());
    this.#warmUp ??= setTimeout(() => start().catch(() => undefined), WARM_UP_AFTER_MS).unref();
  }

  /** Nothing under `full`, or where the sandbox does not work. It is tried only once. */
  async executor(): Promise<Executor | undefined> {
    if (this.#rights.policy.permissions === 'full') return undefined;
    this.#trial ??= this.#try();
    return this.#trial;
  }

  /** Tries the sandbox. Whoever asks tells the user, so no warning follows. */
  async state(): Promise<SandboxState> {
    if (this.#rights.policy.permissions === 'full') return { state: 'off' };
    if (await this.executor()) return { state: 'on' };
    this.#warnings = this.#warnings.filter((it) => it !== this.#whyNone);
    return { state: 'unavailable', reason: this.#whyNone };
  }

  /** For the user: why there is no sandbox, and what it has moved away. Each is given once. */
  takeWarnings(): string[] {
    return this.#warnings.splice(0);
  }

  /** Tells the model, and if it is theirs to mend the user, how the sandbox got in a command's way. */
  explain(outcome: CommandOutcome): string {
    const trouble = troubleForUser(outcome, () => this.#withheld());
    if (trouble) this.#warnings.push(trouble);
    return [trouble, sandboxAdvice(outcome)].filter(Boolean).join('\n');
  }

  /** Carries out a call that has passed the gate, safe from what runs in the sandbox. */
  guard<T>(accesses: readonly Access[], pass: Pass, work: () => Promise<T>): Promise<T> {
    const command = accesses.find((access) => access.kind === 'command');
    if (command) return command.unsandboxed ? this.#exempt(work) : work();
    if (accesses.every(({ kind }) => kind === 'mcp')) return work();
    // A background job could swap a file for a link between the gate's look and the tool's.
    const checked = async () => {
      if (await pass.stillHolds()) return pass.isApproved ? this.#exempt(work) : work();
      throw new Error('The path has changed since it was checked. Look at it again.');
    };
    return this.#sandbox ? this.#sandbox.whilePaused(checked) : checked();
  }

  async close(): Promise<void> {
    clearTimeout(this.#warmUp);
    await this.#opening?.catch(() => undefined);
    await this.#sandbox?.close();
    this.#temporary.remove();
  }

  /** Runs work that the user has allowed, and that may rightly change a protected path. */
  #exempt<T>(work: () => Promise<T>): Promise<T> {
    return (this.#sandbox ? this.#sandbox.exempt(work) : work()).finally(() => {
      this.#protectedPaths = undefined;
    });
  }

  #withheld(): string[] {
    const { env } = this.#surroundings;
    const given = withoutSecrets(env, this.#rights.policy.passEnv);
    return Object.keys(env).filter((name) => !(name in given));
  }

  async #try(): Promise<Executor | undefined> {
    try {
      const { sandbox, executor } = await this.#open();
      await sandbox.start();
      return executor;
    } catch (error) {
      // Such a failure may pass, and must not cost the sandbox for good.
      if (!(error instanceof SandboxUnavailable)) {
        this.#trial = undefined;
        throw error;
      }
      this.#whyNone = `${messageOf(error)} ${WITHOUT}`;
      this.#warnings.push(this.#whyNone);
      return undefined;
    }
  }

  #open(): Promise<{ sandbox: Sandbox; executor: Executor }> {
    this.#opening ??= import('./project-sandbox.js').then(({ projectSandbox }) => {
      const opened = projectSandbox(this.#surroundings, {
        temporary: this.#temporary.create(),
        hosts: () => this.#rights.policy.hosts ?? [],
        passEnv: this.#rights.policy.passEnv,
        askAboutHost: (host) => this.hosts.allows(host),
        onQuarantine: (line) => this.#warnings.push(line),
      });
      this.#sandbox = opened.sandbox;
      return opened;
    });
    return this.#opening;
  }
}
