import { resolve } from 'node:path';
import { messageOf } from '../../core/errors.js';
import type { SandboxState } from '../../core/workbench.js';
import type { CommandOutcome, Commands } from '../../workspace/commands/commands.js';
import type { Executor } from '../../workspace/commands/executor.js';
import { localExecutor } from '../../workspace/commands/local-executor.js';
import { isInside, realPath, withHome } from '../../workspace/paths.js';
import type { Sandbox } from '../../workspace/sandbox/sandbox.js';
import { SandboxUnavailable } from '../../workspace/sandbox/unavailable.js';
import type { Pass } from '../gate/verdict.js';
import type { Access } from '../project-tool.js';
import type { Rights } from '../rights.js';
import type { Surroundings } from '../surroundings.js';
import { explainHostedOutcome, explainOutcome } from './advice.js';
import type { Reviewer } from './autorun-monitor.js';
import { sandboxEnvironment, withheldVariables } from './credentials.js';
import type { Folders } from './folders.js';
import { HostApprovals } from './host-approvals.js';
import type { Located } from './locate.js';
import type { ProjectSandbox } from './project-sandbox.js';

/** The first request to the model goes out before the sandbox takes any of the processor. */
const WARM_UP_AFTER_MS = 150;
/** A file tool could build a bare repository from these, which no name gives away. */
const PART_OF_REPOSITORY = /\/(HEAD|commondir|config|objects|refs|hooks)(\/|$)/i;

/** Every JVM repeats the options by which the sandbox leads it to the proxy. */
const JAVA_NOTICE = /^Picked up JAVA_TOOL_OPTIONS: -Dhttp\.proxyHost=127\.0\.0\.1 .*\n/gm;

const WITHOUT =
  'Until then, commands that are not plainly read-only need approval, and run unconfined.';

/** A sandbox that this whole process runs in already, as a hosted thread's does. */
export type OuterSandbox = Pick<
  Sandbox,
  'runWithoutChanges' | 'canDiscardWrites' | 'forgetSessions'
>;

interface CommandUse {
  changesNothing?: boolean;
  isJob?: boolean;
  /** Commands that change nothing see each other's writes if they have the same session. */
  session?: string;
}

interface Parts {
  rights: Rights;
  folders: Folders;
  commands: Commands;
  /** The user's own variables. Their PATH shows where their tools are. */
  env: NodeJS.ProcessEnv;
  outer?: OuterSandbox;
  /** Files that undo could not bring back, and that commands therefore may only read. */
  unrecordable(): readonly string[];
}

/** The sandbox of a project's calls: whether there is one, and the way into it. */
export class Confinement {
  readonly hosts: HostApprovals;
  readonly #surroundings: Surroundings;
  readonly #parts: Parts;
  #opening?: Promise<ProjectSandbox>;
  #opened?: ProjectSandbox;
  #trial?: Promise<ProjectSandbox | undefined>;
  #protectedPaths?: Promise<readonly string[]>;
  #warmUp?: NodeJS.Timeout;
  #warnings: string[] = [];
  #whyNone = '';

  constructor(surroundings: Surroundings, parts: Parts) {
    this.#surroundings = surroundings;
    this.#parts = parts;
    this.hosts = new HostApprovals(parts.rights);
  }

  /** Where a path that the model wrote leads. `isUnconfined` is for what runs outside the sandbox. */
  async locate(given: string, isUnconfined = this.#isFull): Promise<Located> {
    const { folders, commands, outer } = this.#parts;
    const named = resolve(this.#surroundings.place.cwd, withHome(given, folders.userHome));
    // On macOS every file of the user's has this second name, which is no link.
    const absolute = named.replace(/^\/System\/Volumes\/Data(?=\/)/i, '');
    const path = realPath('/', absolute);
    if (isUnconfined || folders.has(path)) return { path, onDisk: path, zone: 'shared' };
    if (isInside(commands.scratch, path)) return { path, onDisk: path, zone: 'read-only' };
    if (outer) return { path, onDisk: path, zone: 'private' };
    return (await this.#open()).locate(absolute, (await this.#working()) !== undefined);
  }

  /** What commands cannot change unasked. File tools ask about the same paths. */
  async protectedPaths(): Promise<readonly string[]> {
    if (this.#parts.outer) return [];
    this.#protectedPaths ??= this.#open().then((sandbox) => sandbox.protectedPaths());
    return this.#protectedPaths;
  }

  /** A yes to a host held for the last run only, and the user may have installed tools since. */
  async beginRun(): Promise<void> {
    this.hosts.forgetAnswers();
    this.#protectedPaths = undefined;
    await Promise.all([this.#opened?.renew(), this.#parts.outer?.forgetSessions()]);
    if (this.#isFull || this.#parts.outer || this.#whyNone) return;
    // While the model thinks. A failure is left for whoever needs the sandbox to find.
    const start = () => this.#open().then((sandbox) => sandbox.warmUp());
    clearTimeout(this.#warmUp);
    this.#warmUp = setTimeout(() => start().catch(() => undefined), WARM_UP_AFTER_MS).unref();
  }

  /** Nothing where the sandbox does not work, or under `full` unless the command must change nothing. */
  async executor(use: CommandUse = {}): Promise<Executor | undefined> {
    const { changesNothing, isJob } = use;
    // A job overlaps later commands, so it cannot share their layer of discarded writes.
    const session = isJob ? undefined : use.session;
    const { outer, rights } = this.#parts;
    if (this.#isFull && !changesNothing) return undefined;
    if (outer) return changesNothing ? (it) => outer.runWithoutChanges(it, session) : localExecutor;
    const sandbox = await this.#working();
    if (!sandbox) return undefined;
    return (given) => {
      const env = sandboxEnvironment(given.env, rights.policy.passEnv);
      const onOutput = (text: string) => given.onOutput(text.replace(JAVA_NOTICE, ''));
      const request = { ...given, env, onOutput };
      if (changesNothing) return sandbox.runWithoutChanges(request, session);
      return isJob ? sandbox.runJob(request) : sandbox.run(request);
    };
  }

  /** Whether a command that changes nothing can write, and otherwise has the rights of any other. */
  async canDiscardWrites(): Promise<boolean> {
    const sandbox = this.#parts.outer ?? (this.#isFull ? undefined : await this.#working());
    return (await sandbox?.canDiscardWrites()) ?? false;
  }

  /** Whether anything runs in the sandbox, such as a daemon that a command has left. */
  get isBusy(): boolean {
    return this.#opened?.isBusy ?? false;
  }

  /** Tries the sandbox. Whoever asks tells the user, so no warning follows. */
  async state(): Promise<SandboxState> {
    if (this.#isFull) return { state: 'off' };
    if (await this.executor()) return { state: 'on' };
    this.#warnings = this.#warnings.filter((it) => it !== this.#whyNone);
    return { state: 'unavailable', reason: this.#whyNone };
  }

  /** For the user: why there is no sandbox, what it has set aside, and jobs' addresses. */
  takeWarnings(): string[] {
    return this.#warnings.splice(0);
  }

  /** For the model, between steps. */
  notices(): string[] {
    return [...this.hosts.notices(), ...(this.#opened?.ports.takeNews() ?? [])];
  }

  /** For the model, with the result of a call. It may ask the user first. */
  async news(reviewer: Reviewer): Promise<string[]> {
    return (await this.#opened?.news(reviewer)) ?? [];
  }

  /** Waits a moment for a new job to listen on a port. */
  async awaitServer(job: number, signal: AbortSignal): Promise<void> {
    await this.#opened?.awaitServer(() => this.#parts.commands.isRunning(job), signal);
  }

  /** Tells the model, and if it is theirs to mend the user, how the sandbox got in a command's way. */
  async explain(
    command: string,
    start: { cwd: string; executor?: Executor },
    outcome: CommandOutcome,
  ): Promise<string> {
    const { cwd, executor } = start;
    const { env, rights, commands, folders, outer } = this.#parts;
    if (outer) return explainHostedOutcome(command, outcome);
    if (!executor) return '';
    const { forUser, forModel } = await explainOutcome(command, outcome, {
      home: folders.userHome,
      locate: (path) => this.locate(resolve(cwd, withHome(path, folders.userHome)), false),
      withheld: () => withheldVariables(env, rights.policy.passEnv),
      unconfinedJobs: commands.unconfinedJobs,
    });
    this.#warnings.push(...forUser);
    return [...forUser, ...forModel].join('\n');
  }

  /** Carries out a call that has passed the gate, safe from what runs in the sandbox. */
  async guard<T>(accesses: readonly Access[], pass: Pass, work: () => Promise<T>): Promise<T> {
    const sandbox = this.#opened;
    const command = accesses.find((access) => access.kind === 'command');
    const written = accesses.flatMap((it) => (it.kind === 'write' ? pass.pathOf(it.path) : []));
    // A read-only agent's later commands must see this change, and not what they wrote over it.
    if (!pass.changesNothing && (command || written.length > 0)) {
      await (sandbox ?? this.#parts.outer)?.forgetSessions();
    }
    if (command) {
      const isInside =
        !command.unsandboxed && !this.#whyNone && (!this.#isFull || pass.changesNothing);
      const done = sandbox && isInside ? sandbox.supervise(!pass.changesNothing, work) : work();
      return done.finally(async () => {
        this.#protectedPaths = undefined;
        // It may have installed something in the real home.
        if (command.unsandboxed) await sandbox?.renew();
      });
    }
    if (accesses.every(({ kind }) => kind === 'mcp')) return work();
    // A background job could swap a file for a link between the gate's look and the tool's.
    const checked = async () => {
      if (!(await pass.stillHolds())) {
        throw new Error('The path has changed since it was checked. Look at it again.');
      }
      if (!sandbox || written.length === 0) return work();
      if (pass.isApproved || this.#isFull) {
        this.#protectedPaths = undefined;
        return sandbox.monitor.exempt(work);
      }
      return written.some((it) => PART_OF_REPOSITORY.test(it))
        ? sandbox.monitor.during(work)
        : work();
    };
    return sandbox ? sandbox.whilePaused(checked) : checked();
  }

  async close(): Promise<void> {
    clearTimeout(this.#warmUp);
    await (await this.#opening?.catch(() => undefined))?.close();
  }

  get #isFull(): boolean {
    return this.#parts.rights.policy.permissions === 'full';
  }

  /** Nothing where the sandbox does not work. It is tried only once. */
  #working(): Promise<ProjectSandbox | undefined> {
    this.#trial ??= this.#open()
      .then((sandbox) => sandbox.start().then(() => sandbox))
      .catch((error) => {
        // Such a failure may pass, and must not cost the sandbox for good.
        if (!(error instanceof SandboxUnavailable)) {
          this.#trial = undefined;
          throw error;
        }
        this.#whyNone = `${messageOf(error)} ${WITHOUT}`;
        if (!this.#isFull) this.#warnings.push(this.#whyNone);
        return undefined;
      });
    return this.#trial;
  }

  #open(): Promise<ProjectSandbox> {
    const { env, folders, commands, unrecordable } = this.#parts;
    this.#opening ??= import('./project-sandbox.js').then(async ({ ProjectSandbox }) => {
      this.#opened = await ProjectSandbox.open({
        surroundings: { ...this.#surroundings, env },
        trustedEnv: this.#surroundings.env,
        folders,
        commands,
        unrecordable,
        network: this.hosts,
        warn: (text) => this.#warnings.push(text),
      });
      return this.#opened;
    });
    return this.#opening;
  }
}
