import type { JsonObject } from './json.js';
import type { ContentPart, ToolCall } from './messages.js';
import type { Model, ModelReply, Prompt } from './model.js';
import type { Run } from './run.js';
import type { Tool } from './tool.js';
import type { ToolResult } from './tool-result.js';

// biome-ignore lint/suspicious/noConfusingVoidType: a hook that only observes returns nothing
type Maybe<T> = T | void | Promise<T | void>;

export interface RunSetup {
  system: string;
  tools: readonly Tool[];
}

/** A request that is about to be sent. */
export interface Inference {
  prompt: Prompt;
  model: Model;
  /** The model has just refused this prompt as too long. It is sent again if the log changes. */
  overflowed: boolean;
}

/**
 * Takes part in the loop. Each hook is optional, and returning nothing changes nothing.
 * Processors run in order, and each sees what the one before returned.
 */
export interface Processor {
  /** A processor with the name of a built-in one takes its place. */
  name: string;
  /** Once, as an agent's run starts. Return another system prompt, or other tools. */
  start?(setup: RunSetup & { model: Model }, run: Run): Maybe<Partial<RunSetup>>;
  /** @internal After every `start`, for a choice that depends on which tools are left. */
  arrangeTools?(setup: RunSetup & { model: Model }, run: Run): readonly Tool[];
  /** A user's message, before it is stored. Return content to replace it. */
  message?(content: ContentPart[], run: Run): Maybe<ContentPart[]>;
  /** Before each request. The prompt only grows: add to it with `run.notify` or `run.pin`. */
  beforeInference?(inference: Inference, run: Run): Maybe<void>;
  /** A reply, before it is stored. Return a reply to replace it. */
  afterInference?(reply: ModelReply, run: Run): Maybe<ModelReply>;
  /** Return other arguments, or a reason to deny the call. An exception denies it too. */
  beforeToolCall?(call: ToolCall, run: Run): Maybe<{ input: JsonObject } | { deny: string }>;
  /** A result, before it is stored. Return a result to replace it. */
  afterToolCall?(call: ToolCall, result: ToolResult, run: Run): Maybe<ToolResult>;
  /**
   * The model wants to stop. Return `continue` to tell it something and go on. With `keepsAnswer`,
   * a short next answer is added to this one, and does not replace it.
   */
  beforeFinish?(answer: string, run: Run): Maybe<{ continue: string; keepsAnswer?: boolean }>;
}

/** `builtIn` followed by `custom`, except that a custom one replaces its built-in namesake. */
export function mergeProcessors(
  builtIn: readonly Processor[],
  custom: readonly Processor[] = [],
): Processor[] {
  const merged = builtIn.map((own) => custom.find(({ name }) => name === own.name) ?? own);
  return [...merged, ...custom.filter((processor) => !merged.includes(processor))];
}
