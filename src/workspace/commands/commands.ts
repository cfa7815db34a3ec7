import { within } from '../../core/abort.js';
import { asData } from '../../core/as-data.js';
import { preview } from '../../core/clip.js';
import { asCommandsSee, isFolder } from '../paths.js';
import { ripgrepFolders } from '../ripgrep.js';
import { commandEnvironment } from './environment.js';
import type { Execution, Executor } from './executor.js';
import { LiveOutput } from './live-output.js';
import { localExecutor } from './local-executor.js';
import { Output } from './output.js';
import { Scratch } from './scratch.js';

export const MAX_JOBS = 16;
/** Linux refuses an argument of more than 128 KiB. */
const MAX_COMMAND_BYTES = 120_000;
const RESULT_CHARACTERS = 16_000;
const NOTICE_CHARACTERS = 4_000;
/** Children that outlive their shell by more than this become a background job. */
const DRAIN_MS = 200;

interface StartOptions {
  cwd: string;
  /** Where this process finds `cwd`, if a sandbox has it elsewhere. */
  cwdOnDisk?: string;
  /** Variables for this command alone. */
  env?: NodeJS.ProcessEnv;
  /** By default, the command runs outside any sandbox. */
  executor?: Executor;
  /** The agent that gets the notices if the command becomes a background job. */
  owner?: string;
  /** The most characters of output to return. The default suits a model. */
  maxOutput?: number;
  /** The job's name in notices. By default, the command itself. */
  title?: string;
  /** Rewrites each chunk of output before it is stored or shown. */
  filter?(text: string): string;
}

interface RunOptions extends StartOptions {
  timeoutMs: number;
  /** The time spent waiting for the user so far, which does not count towards the timeout. */
  waitedMs?(): number;
  signal: AbortSignal;
  onOutput(text: string): void;
}

export type CommandOutcome = { output: string; isCut?: boolean } & (
  | { status: 'timed-out' | 'interrupted' }
  /** `survivors` is the job that its remaining children became, if there was room for one. */
  | { status: 'exited'; exitCode: number; survivors?: number | 'stopped' }
);

type OwnerTest = (owner: string | undefined) => boolean;

/** A command that is running, or whose end has not been reported to the model yet. */
interface Job {
  command: string;
  owner?: string;
  execution: Execution;
  isSandboxed: boolean;
  /** Returns the output since the previous call. */
  takeOutput(limit: number): string;
  /** Whether the last result of `takeOutput` was truncated. */
  isCut?: boolean;
  role: 'foreground' | 'background' | 'survivors';
  exitCode?: number;
  hasEnded: boolean;
}

/** The shell commands of one thread: runs them, and keeps track of those that go on running. */
export class Commands {
  readonly #env: NodeJS.ProcessEnv;
  readonly #scratch = new Scratch();
  readonly #jobs = new Set<Job>();
  readonly #jobIds = new Set<number>();
  readonly #watchers = new Set<() => void>();
  #isClosed = false;

  /** A private folder for output that is too long to show. */
  readonly scratch = this.#scratch.path;

  constructor(env: NodeJS.ProcessEnv) {
    this.#env = commandEnvironment(env);
  }

  /** Runs a command until its shell exits, its time is up or `signal` aborts. */
  async run(command: string, options: RunOptions): Promise<CommandOutcome> {
    if (options.signal.aborted) return { status: 'interrupted', output: '' };
    const live = new LiveOutput(options.onOutput);
    const job = await this.#launch(command, options, live);
    const { exited, ended, id } = job.execution;

    const exitCode = await waitForExit(exited, options);
    const unfinished = options.signal.aborted ? 'interrupted' : 'timed-out';
    let survivors: number | 'stopped' | undefined;
    if (exitCode !== undefined) {
      await within(ended, DRAIN_MS);
      if (!job.hasEnded) survivors = this.#background().length < MAX_JOBS ? id : 'stopped';
    }
    if (survivors === id) this.#keep(job, 'survivors');
    else await this.#end(job);

    live.close();
    const output = job.takeOutput(options.maxOutput ?? RESULT_CHARACTERS);
    const printed = { output, ...(job.isCut && options.maxOutput && { isCut: true }) };
    if (exitCode === undefined) return { status: unfinished, ...printed };
    return { status: 'exited', exitCode, survivors, ...printed };
  }

  /** Starts a background job, which lives until it ends or is stopped, and returns its id. */
  async start(command: string, options: StartOptions): Promise<number> {
    const running = this.#background();
    if (running.length >= MAX_JOBS) {
      const list = running.map((job) => `\n${title(job)}`).join('');
      throw new Error(`${MAX_JOBS} jobs are running already. Stop one with \`kill ID\`:${list}`);
    }
    const job = await this.#launch(command, options);
    this.#keep(job, 'background');
    return job.execution.id;
  }

  /** Creates the scratch folder if needed, and returns its path. */
  scratchFolder(): string {
    return this.#scratch.create();
  }

  /** A new path in the scratch folder, which keeps only the newest files. */
  scratchFile(): string {
    return this.#scratch.nextFile();
  }

  /** Whether `id` is, or once was, a background job. */
  hasJob(id: number): boolean {
    return this.#jobIds.has(id);
  }

  /** The ids of the background jobs that are running. */
  get runningJobs(): number[] {
    return this.#background().map(({ execution }) => execution.id);
  }

  get hasRunningJob(): boolean {
    return this.#background().length > 0;
  }

  isRunning(id: number): boolean {
    return this.runningJobs.includes(id);
  }

  /** The running jobs that are in no sandbox. */
  get unsandboxedJobs(): number[] {
    return this.#background().flatMap((job) => (job.isSandboxed ? [] : job.execution.id));
  }

  /** Ends a background job, and returns its last output. */
  async stop(id: number): Promise<string> {
    // A sandbox that has started again gives out the same ids again.
    const job = [...this.#jobs].findLast(({ execution }) => execution.id === id);
    if (!job) return '';
    await this.#end(job);
    return job.takeOutput(RESULT_CHARACTERS);
  }

  /**
   * The new output and the end of each background job, each reported once. The model takes a notice
   * for Tenon's own words, so output is marked as data.
   */
  notices(about: 'all' | 'ended', isOwn: OwnerTest): string[] {
    return this.#jobsOf(isOwn).flatMap((job) => {
      if (about === 'ended' && !job.hasEnded) return [];
      const output = job.takeOutput(NOTICE_CHARACTERS);
      if (!job.hasEnded) return output ? [`${title(job)} printed ${asData(output)}`] : [];
      this.#jobs.delete(job);
      return [endNotice(job) + (output && ` Its last output ${asData(output)}`)];
    });
  }

  /** True once a job that passes `isOwn` has an unreported end. False if `signal` aborts first. */
  whenJobEnds(isOwn: OwnerTest, signal: AbortSignal): Promise<boolean> {
    return new Promise((resolve) => {
      const check = (): void => {
        if (!signal.aborted && !this.#jobsOf(isOwn).some((job) => job.hasEnded)) return;
        this.#watchers.delete(check);
        signal.removeEventListener('abort', check);
        resolve(!signal.aborted);
      };
      this.#watchers.add(check);
      signal.addEventListener('abort', check);
      check();
    });
  }

  /** Ends every command and removes the scratch folder. Returns a line for each unreported job end. */
  async close(): Promise<string[]> {
    const unreported = [...this.#jobs].filter(
      (job) => !this.#isClosed && job.role !== 'foreground',
    );
    const endings = unreported.map(endNotice);
    this.#isClosed = true;
    await Promise.all([...this.#jobs].map((job) => this.#end(job)));
    this.#scratch.remove();
    return endings;
  }

  async #launch(command: string, options: StartOptions, live?: LiveOutput): Promise<Job> {
    if (this.#isClosed) throw new Error('The project is closed, so no command can start.');
    const { cwd, owner, executor = localExecutor } = options;
    const PATH = [this.#env.PATH ?? '/usr/bin:/bin', ...(await ripgrepFolders())].join(':');
    const env = { ...this.#env, PATH, ...options.env };
    checkRunnable(command, options.cwdOnDisk ?? cwd);
    let output = new Output(this.#scratch, options.maxOutput);
    const onOutput = (piece: string) => {
      const text = options.filter?.(piece) ?? piece;
      if (!text) return;
      output.add(text);
      live?.add(text);
    };
    const takeOutput = (limit: number) => {
      const text = output.show(limit);
      job.isCut = output.isCut;
      output = new Output(this.#scratch);
      return text;
    };
    const execution = await executor({ command, cwd, env, onOutput });
    const isSandboxed = options.executor !== undefined;
    const job: Job = {
      command: options.title ?? command,
      owner,
      execution,
      isSandboxed,
      takeOutput,
      role: 'foreground',
      hasEnded: false,
    };
    execution.exited.then((exitCode) => Object.assign(job, { exitCode }));
    execution.ended.then(() => {
      job.hasEnded = true;
      for (const check of this.#watchers) check();
    });
    this.#jobs.add(job);
    if (this.#isClosed) await this.#end(job);
    return job;
  }

  async #end(job: Job): Promise<void> {
    await job.execution.stop();
    this.#jobs.delete(job);
  }

  #keep(job: Job, role: 'background' | 'survivors'): void {
    job.role = role;
    this.#jobIds.add(job.execution.id);
  }

  #jobsOf(isOwn: OwnerTest): Job[] {
    return [...this.#jobs].filter((job) => job.role !== 'foreground' && isOwn(job.owner));
  }

  #background(): Job[] {
    return [...this.#jobs].filter((job) => job.role !== 'foreground' && !job.hasEnded);
  }
}

function title(job: Job): string {
  return `Job ${job.execution.id} (${preview(job.command, 80)})`;
}

function endNotice(job: Job): string {
  if (!job.hasEnded) return `${title(job)} was stopped when Tenon exited.`;
  // The exit code of a shell says nothing of the children that outlived it.
  return `${title(job)} ${job.role === 'background' ? `exited with code ${job.exitCode}` : 'ended'}.`;
}

function checkRunnable(command: string, cwd: string): void {
  if (command.includes('\0')) throw new Error('A command cannot contain a NUL character.');
  if (Buffer.byteLength(command) > MAX_COMMAND_BYTES) {
    throw new Error(`The command is over ${MAX_COMMAND_BYTES} bytes. Put it in a script file.`);
  }
  if (!isFolder(cwd)) {
    throw new Error(`There is no folder ${asCommandsSee(cwd)} to run the command in.`);
  }
}

async function waitForExit(
  exited: Promise<number>,
  options: RunOptions,
): Promise<number | undefined> {
  const { timeoutMs, signal, waitedMs = () => 0 } = options;
  const start = performance.now();
  for (let left = timeoutMs; left > 0 && !signal.aborted; ) {
    const exitCode = await within(exited, left, signal);
    if (exitCode !== undefined) return exitCode;
    left = timeoutMs + waitedMs() - (performance.now() - start);
  }
  return undefined;
}
