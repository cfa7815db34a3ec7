import * as z from 'zod';
import { abortable, LONGEST_TIMER_MS, onAbort } from './abort.js';
import type { Spellings } from './arguments.js';
import { TenonError } from './errors.js';
import type { JsonObject } from './json.js';
import type { ToolSpec } from './model.js';
import type { Processable } from './processable.js';
import type { CallHooks } from './project.js';
import type { Run } from './run.js';
import { parseArguments, toJsonSchema } from './schema.js';
import { toText } from './to-text.js';
import type { ToolDisplay } from './tool-display.js';
import { type ToolResult, textResult, unfinishedResult } from './tool-result.js';

/** What every provider takes. */
export const TOOL_NAME = /^[a-zA-Z_][\w-]{0,63}$/;
const DEFAULT_TIMEOUT_MS = 600_000;

const READ_ONLY = 'This call did not run: this mode cannot change anything.';

export interface ToolContext extends CallHooks {
  callId: string;
  run: Run;
  /** @internal The call had begun before a crash or a pause. */
  isRepeat?: boolean;
}

/** Something the model can call. Make one with `tool`. */
export interface Tool extends ToolSpec {
  /** The tool changes nothing, so its calls may run in parallel, and again after a crash. */
  readOnly: boolean;
  /** The tool's work is a step, so its calls may run in parallel, and are resumed after a crash. */
  isStep?: boolean;
  /** How people see its calls. */
  display?: ToolDisplay;
  /** @internal Other names for the tool, which the model is not told of. */
  aliases?: readonly string[];
  /** @internal Other names for its arguments, which the model is not told of. */
  spellings?: Spellings;
  /** @internal Tenon supplies the tool. A program's own tool of the same name replaces it. */
  isBuiltIn?: boolean;
  /** @internal Requests leave the tool out, to save tokens. A call to it still runs. */
  isUnlisted?: boolean;
  /** @internal The id of the step in which a sub-agent does a call's work. */
  stepIdOf?(callId: string): string;
  /**
   * @internal The call to another tool that a call stands for, if any. The loop then
   * makes that call instead, so that guards and the log see what really runs.
   */
  forward?(input: JsonObject, run: Run): Promise<{ tool: Tool; input: JsonObject } | undefined>;
  /**
   * @internal The tool's work continues on another machine. After a crash, the call is sent again
   * to fetch its result.
   */
  canRejoin?: boolean;
  /**
   * Called when a run starts, so that the tool can restart its own `run.children.interrupted()`.
   */
  resume?(run: Run): Promise<void>;
  /** The message of an exception goes to the model. */
  call(input: JsonObject, context: ToolContext): Promise<ToolResult>;
}

type InputOf<Schema> = Schema extends z.ZodType ? z.output<Schema> : JsonObject;

export interface ToolOptions<Schema, Out> {
  /** Up to 64 letters, digits, `_` and `-`. */
  name: string;
  description: string;
  /** A zod object, or the JSON Schema of an object. Arguments are checked against it. */
  inputSchema: Schema;
  /**
   * A function, or a `Processable` that takes the input. A string goes to the model as it is, and
   * anything else as JSON.
   */
  execute:
    | ((input: InputOf<Schema>, context: ToolContext) => Out | Promise<Out>)
    | Processable<InputOf<Schema>, Out>;
  /** The call waits for `onApproval` or, with a store, for an answer from any process. */
  needsApproval?: boolean | ((input: InputOf<Schema>) => boolean | Promise<boolean>);
  /** Says that it changes nothing, so that it may run beside others, and again after a crash. */
  readOnly?: boolean;
  /** Says that the model may call it many times for the same result, as when it polls a status. */
  isPolled?: boolean;
  /** Says that `execute` does all its work through `run.step`, as a `Processable` does. */
  isStep?: boolean;
  /** Ten minutes by default, and none for a `Processable`. Then `context.signal` aborts, and the model is told. */
  timeoutMs?: number;
  /** How people see a call. By default, they see the tool's name and its first text argument. */
  display?: ToolDisplay;
  /** Builds the result yourself, to give the model an image or an interface some detail. */
  toResult?(output: Out): ToolResult;
}

/** Defines a tool. The type of `execute`'s input is inferred from a zod schema. */
export function tool<Schema extends z.ZodType | JsonObject, Out>(
  options: ToolOptions<Schema, Out>,
): Tool {
  const { name, description, execute, needsApproval, readOnly = false } = options;
  const { isStep = typeof execute !== 'function' } = options;
  const { timeoutMs = isStep ? LONGEST_TIMER_MS : DEFAULT_TIMEOUT_MS } = options;
  if (typeof name !== 'string' || !TOOL_NAME.test(name)) {
    const rule = 'up to 64 letters, digits, _ and -, starting with a letter or _';
    throw new TenonError('usage', `"${name}" cannot name a tool. Use ${rule}.`);
  }
  const { validator, inputSchema } = readSchema(name, options.inputSchema);
  return {
    name,
    description,
    inputSchema,
    readOnly,
    isStep,
    display: options.display,
    async call(input, context) {
      const { run, callId } = context;
      if (run.isReadOnly && !readOnly && !isStep) return unfinishedResult('denied', READ_ONLY);
      const parsed = (await parseArguments(name, validator, input)) as InputOf<Schema>;
      const id = `${name}-${callId}`;
      const asks =
        typeof needsApproval === 'function' ? await needsApproval(parsed) : needsApproval;
      // A step that has begun was approved before the crash.
      const refusal = asks && !run.hasStep(id) && (await refusalOf(name, input, context));
      if (refusal) return unfinishedResult('denied', refusal);
      const output = await withTimeLimit(name, timeoutMs, context, async (timed) =>
        typeof execute === 'function'
          ? execute(parsed, timed)
          : run.step(id, execute, parsed, timed),
      );
      const result = options.toResult?.(output) ?? textResult(toText(output) ?? 'Done.');
      return options.isPolled && !result.isError ? { ...result, isWait: true } : result;
    },
  };
}

async function refusalOf(
  name: string,
  input: JsonObject,
  { run, callId }: ToolContext,
): Promise<string | undefined> {
  const subject = JSON.stringify(input);
  const request = { action: `Call ${name}`, subject, reason: 'This tool needs approval.' };
  const answer = await run.approve(callId, request, { mayWait: true });
  switch (answer.decision) {
    case 'allow':
    case 'always':
      return undefined;
    case 'deny':
      return `This call did not run: the user denied it. ${answer.reason ?? ''}`.trimEnd();
    default:
      return 'This call did not run: it needs approval, and nobody is here to give it.';
  }
}

function readSchema(
  name: string,
  schema: z.ZodType | JsonObject,
): { validator: z.ZodType; inputSchema: JsonObject } {
  const inputSchema = schema instanceof z.ZodType ? toJsonSchema(schema) : schema;
  if (inputSchema?.type !== 'object') {
    const fix = 'Use z.object({ … }) from zod 4, or a JSON Schema with "type": "object".';
    throw new TenonError('usage', `The inputSchema of ${name} must describe an object. ${fix}`);
  }
  const validator = schema instanceof z.ZodType ? schema : z.fromJSONSchema(schema);
  return { validator, inputSchema };
}

/** The time that a person takes to answer does not count: the clock starts again after it. */
async function withTimeLimit<T>(
  name: string,
  timeoutMs: number,
  context: ToolContext,
  work: (context: ToolContext) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const { signal } = controller;
  const stopListening = onAbort(context.signal, () => controller.abort(context.signal.reason));
  const expired = `${name} did not finish within ${timeoutMs / 1000} s. Its outcome is unknown.`;
  const startClock = (): ReturnType<typeof setTimeout> =>
    setTimeout(() => controller.abort(new Error(expired)), Math.min(timeoutMs, LONGEST_TIMER_MS));
  let clock = startClock();
  let questions = 0;
  let isOver = false;
  const approve: ToolContext['approve'] = async (request) => {
    signal.throwIfAborted();
    clearTimeout(clock);
    questions++;
    try {
      return await context.approve(request);
    } finally {
      questions--;
      // The call may have ended without this answer.
      if (questions === 0 && !isOver) clock = startClock();
    }
  };
  try {
    return await abortable(work({ ...context, signal, approve }), signal);
  } finally {
    isOver = true;
    clearTimeout(clock);
    stopListening();
  }
}
