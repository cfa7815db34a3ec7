import type * as z from 'zod';
import type { Json, JsonObject } from '../../core/json.js';
import type { Model } from '../../core/model.js';
import type { Processable, Runnable } from '../../core/processable.js';
import type { Project } from '../../core/project.js';
import type { Run } from '../../core/run.js';
import type { RunEvents } from '../../core/run-events.js';
import type { AgentInput } from '../../core/user-input.js';

/**
 * The API of a code agent or an action block. Each call passes the gate and is stored, so a resumed
 * run gets the same result without repeating the call. A denied or failed call throws.
 */
export interface Host {
  llm: HostLlm;
  fs: HostFs;
  terminal: HostTerminal;
  git: HostGit;
  chat: HostChat;
  memory: HostMemory;
  actionBlocks: HostActionBlocks;
  children: HostChildren;
  /** Delivers the user's later messages, and an event for each child that ends. */
  events: RunEvents;
  /** Pass this to `createCoder` and the coder's processors. */
  readonly project: Project;
  /** The current run: use its `step` and `signal`, or pass it to the loop's classes. */
  readonly run: Run;
}

interface GenerateOptions {
  /** An `llm_role` of the agent's manifest. */
  role?: string;
  system?: string;
}

export interface HostLlm {
  /** Makes one request, without earlier messages. With a `schema`, returns a validated value. */
  generate<Out = string>(
    prompt: AgentInput,
    options?: GenerateOptions & { schema?: z.ZodType<Out> },
  ): Promise<Out>;
  /** Returns the model of a role, or the agent's default model, to pass to an `Agent`. */
  model(role?: string): Model;
}

/** Paths are absolute, or relative to the starting folder. */
export interface HostFs {
  /** Reads a whole UTF-8 file, with line endings converted to `\n`. */
  read(path: string): Promise<string>;
  /** Creates or replaces a file. An existing file keeps its style of line endings. */
  write(path: string, content: string): Promise<void>;
  /** Replaces `oldText`, which must occur exactly once. */
  edit(path: string, oldText: string, newText: string): Promise<void>;
  exists(path: string): Promise<boolean>;
  /**
   * Lists paths. A folder's path ends in `/`. `recursive` lists every file that git does not
   * ignore.
   */
  list(path?: string, options?: { recursive?: boolean }): Promise<string[]>;
  createDirectory(path: string): Promise<void>;
}

export type CommandResult = {
  /** Null if the command timed out, or was interrupted before the run was resumed. */
  exitCode: number | null;
  /** Stdout and stderr together. */
  output: string;
  /** True if the output was too long and its middle was removed. */
  isCut: boolean;
};

export interface HostTerminal {
  /** A string runs in bash. An array is a program and its arguments, without shell expansion. */
  run(
    command: string | readonly string[],
    options?: { cwd?: string; timeoutSeconds?: number; unsandboxed?: boolean },
  ): Promise<CommandResult>;
}

export type GitStatus = {
  /** Absent on a detached head. */
  branch?: string;
  /** `status` is git's two letters, such as `??` or ` M`. Paths are from the repository's root. */
  files: { path: string; status: string }[];
};

type GitCommit = { id: string; author: string; date: string; subject: string };

export interface HostGit {
  status(): Promise<GitStatus>;
  /** Unstaged changes and untracked files, or the staged changes. */
  diff(options?: { paths?: string[]; staged?: boolean }): Promise<string>;
  /** Lists commits, newest first. `count` is 50 by default. */
  log(options?: { range?: string; count?: number }): Promise<GitCommit[]>;
  /** Commits only these paths, and returns the commit's id. */
  commit(message: string, paths: readonly string[]): Promise<string>;
  /** Runs any other git command and returns its output. Throws if git fails. */
  run(...args: string[]): Promise<string>;
}

export interface HostChat {
  /** Shows the user a status message. */
  send(text: string): Promise<void>;
  /** Returns the user's answer, or `undefined` if nobody is there or the user gives no answer. */
  ask(question: string, options?: { choices?: string[] }): Promise<string | undefined>;
  /** The messages of the user and the thread's agents, up to and including the current one. */
  history(): { role: 'user' | 'assistant'; text: string }[];
}

/** JSON that outlives the thread. All of a project's agents and action blocks share it. */
export interface HostMemory {
  get<T = Json>(key: string): Promise<T | undefined>;
  set(key: string, value: unknown): Promise<void>;
  delete(key: string): Promise<void>;
}

export type AnyActionBlock = Processable<never, unknown> & {
  readonly inputSchema: z.ZodType;
  readonly readOnly?: boolean;
};

export type ActionBlockResult<Out> =
  | { success: true; result: Out; error?: undefined }
  | { success: false; result?: undefined; error: string };

export type ActionBlockInfo = { name: string; description: string; inputSchema: JsonObject };

export type Job = {
  id: number;
  title: string;
  /** A complete task description, to pass to an agent. */
  task: string;
};

export interface HostActionBlocks {
  list(): Promise<ActionBlockInfo[]>;
  /**
   * Runs a block and waits for it. A failure is returned. This throws only if the run is stopped.
   */
  start(
    name: 'create-plan-for-given-task',
    params: { task: string },
  ): Promise<ActionBlockResult<{ planId: string; steps: string[] }>>;
  start(
    name: 'create-jobs-from-plan',
    params: { planId: string },
  ): Promise<ActionBlockResult<{ jobs: Job[] }>>;
  start<In, Out>(block: Processable<In, Out>, params: In): Promise<ActionBlockResult<Out>>;
  start<Out = unknown>(name: string, params?: object): Promise<ActionBlockResult<Out>>;
}

/** Runs child agents. `agent` is a name that `--agent` accepts, a `Processable` or a function. */
export interface HostChildren {
  /** Runs a child and waits for its answer. */
  run(agent: string, task: AgentInput): Promise<string>;
  run<In, Out>(agent: Runnable<In, Out>, input: In): Promise<Out>;
  /** Starts a child and returns its id at once. `host.events` reports when the child ends. */
  start(agent: string, task: AgentInput, id?: string): string;
  start<In>(agent: Runnable<In, unknown>, input: In, id?: string): string;
  /** The number of children that are still running. */
  readonly running: number;
  stop(): Promise<void>;
}
