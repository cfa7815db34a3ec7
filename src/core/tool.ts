import * as z from 'zod';
import { abortable, onAbort } from './abort.js';
import { TenonError } from './errors.js';
import type { JsonObject } from './json.js';
import type { ToolSpec } from './model.js';
import type { CallHooks } from './project.js';
import type { Run } from './run.js';
import { parseArguments, toJsonSchema } from './schema.js';
import { type ToolResult, textResult } from './tool-result.js';

const NAME = /^[a-zA-Z_][\w-]{0,63}$/;
const DEFAULT_TIMEOUT_MS = 600_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface ToolContext extends CallHooks {
  callId: string;
  run: Run;
}

/** Something the model can call. Make one with `tool`. */
export interface Tool extends ToolSpec {
  /** It changes nothing, so it may run beside others, and again after a crash. */
  readOnly: boolean;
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
  /** A string goes to the model as it is, and anything else as JSON. */
  execute(input: InputOf<Schema>, context: ToolContext): Out | Promise<Out>;
  /** Says that it changes nothing, so that it may run beside others, and again after a crash. */
  readOnly?: boolean;
  /** Ten minutes by default. Then `context.signal` aborts, and the model is told. */
  timeoutMs?: number;
  /** Builds the result yourself, to give the model an image or an interface some detail. */
  toResult?(output: Out): ToolResult;
}

/** Defines a tool. The type of `execute`'s input is inferred from a zod schema. */
export function tool<Schema extends z.ZodType | JsonObject, Out>(
  options: ToolOptions<Schema, Out>,
): Tool {
  const { name, description, readOnly = false, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  if (typeof name !== 'string' || !NAME.test(name)) {
    const rule = 'up to 64 letters, digits, _ and -, starting with a letter or _';
    throw new TenonError('usage', `"${name}" cannot name a tool. Use ${rule}.`);
  }
  const { validator, inputSchema } = readSchema(name, options.inputSchema);
  return {
    name,
    description,
    inputSchema,
    readOnly,
    async call(input, context) {
      const parsed = (await parseArguments(name, validator, input)) as InputOf<Schema>;
      const output = await withDeadline(name, timeoutMs, context, async (timed) =>
        options.execute(parsed, timed),
      );
      return options.toResult ? options.toResult(output) : textResult(serialise(output));
    },
  };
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
async function withDeadline<T>(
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
  const approve: ToolContext['approve'] = async (request) => {
    signal.throwIfAborted();
    clearTimeout(clock);
    const answer = await context.approve(request);
    clearTimeout(clock);
    clock = startClock();
    return answer;
  };
  try {
    return await abortable(work({ ...context, signal, approve }), signal);
  } finally {
    clearTimeout(clock);
    stopListening();
  }
}

function serialise(output: unknown): string {
  if (typeof output === 'string') return output;
  const plain = (_key: string, value: unknown): unknown => {
    if (value instanceof Map) return Object.fromEntries(value);
    if (value instanceof Set) return [...value];
    return typeof value === 'bigint' ? String(value) : value;
  };
  return JSON.stringify(output, plain) ?? 'Done.';
}
