import type * as z from 'zod';
import type { Json, JsonObject } from '../../core/json.js';
import type { Model } from '../../core/model.js';
import type { Processable } from '../../core/processable.js';
import type { Project } from '../../core/project.js';
import type { Run } from '../../core/run.js';
import type { RunEvents } from '../../core/run-events.js';
import type { Runnable } from '../../core/steps.js';
import type { AgentInput } from '../../core/user-input.js';

/**
 * What a code agent or an action block can do. Each call passes the gate and is stored, so a
 * resumed run gets the same result without doing it again. A refusal or a failure throws.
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
  /** The user's later messages, and the ends of children. */
  events: RunEvents;
  /** For `createCoder` and the coder's processors. */
  readonly project: Project;
  /** For the loop's parts, `step` and `signal`. */
  readonly run: Run;
}

interface GenerateOptions {
  /** An `llm_role` of the agent's manifest. */
  role?: string;
  system?: string;
}

export interface HostLlm {
  /** One question, which sees no earlier one. With a `schema`, the answer is a value of it. */
  generate<Out = string>(
    prompt: AgentInput,
    options?: GenerateOptions & { schema?: z.ZodType<Out> },
  ): Promise<Out>;
  /** The model of a role, or the agent's own, to give to an `Agent`. */
  model(role?: string): Model;
}

/** Paths are absolute, or relative to the starting folder. */
export interface HostFs {
  /** All of a UTF-8 file, with `\n` for each line ending. */
  read(path: string): Promise<string>;
  /** Creates or replaces a file. One that exists keeps its line endings. */
  write(path: string, content: string): Promise<void>;
  /** Replaces text that occurs once. */
  edit(path: string, oldText: string, newText: string): Promise<void>;
  exists(path: string): Promise<boolean>;
  /** Paths, with a slash after a folder's. `recursive` gives every file that git does not ignore. */
  list(path?: string, options?: { recursive?: boolean }): Promise<string[]>;
  createDirectory(path: string): Promise<void>;
}

export type CommandResult = {
  /** Null when it timed out, or was interrupted before the run was resumed. */
  exitCode: number | null;
  /** Stdout and stderr together. */
  output: string;
  /** The output was too long, and lacks its middle. */
  isCut: boolean;
};

export interface HostTerminal {
  /** A text is a line for bash. A list is a program and its arguments, which no shell expands. */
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
  /** The latest first, and 50 by default. */
  log(options?: { range?: string; count?: number }): Promise<GitCommit[]>;
  /** Commits these paths and no others, and gives the commit's id. */
  commit(message: string, paths: readonly string[]): Promise<string>;
  /** Any other git command. It gives the output, and throws unless git succeeds. */
  run(...args: string[]): Promise<string>;
}

export interface HostChat {
  /** Shows the user a status message. */
  send(text: string): Promise<void>;
  /** Gives the user's answer, or nothing when nobody is there or they give none. */
  ask(question: string, options?: { choices?: string[] }): Promise<string | undefined>;
  /** What the user and the thread's agents have said, up to and with the present message. */
  history(): { role: 'user' | 'assistant'; text: string }[];
}

/** JSON that outlives the thread. All of a project's agents and action blocks share it. */
export interface HostMemory {
  get<T = Json>(key: string): Promise<T | undefined>;
  set(key: string, value: unknown): Promise<void>;
  delete(key: string): Promise<void>;
}

export type ActionBlockResult<Out> =
  | { success: true; result: Out; error?: undefined }
  | { success: false; result?: undefined; error: string };

export type ActionBlockInfo = { name: string; description: string; inputSchema: JsonObject };

export type Job = {
  id: number;
  title: string;
  /** All that an agent needs to know to do it. */
  task: string;
};

export interface HostActionBlocks {
  list(): Promise<ActionBlockInfo[]>;
  /** Runs a block to its end. Its failure is a result, and only a stop of the run throws. */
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

/** An agent is a name that `--agent` takes, or any `Processable` or function. */
export interface HostChildren {
  /** Waits for its answer. */
  run(agent: string, task: AgentInput): Promise<string>;
  run<In, Out>(agent: Runnable<In, Out>, input: In): Promise<Out>;
  /** Gives its id at once. Its end arrives in `host.events`. */
  start(agent: string, task: AgentInput, id?: string): string;
  start<In>(agent: Runnable<In, unknown>, input: In, id?: string): string;
  /** How many have not ended yet. */
  readonly running: number;
  stop(): Promise<void>;
}
