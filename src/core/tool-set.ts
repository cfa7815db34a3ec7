import * as z from 'zod';
import { TenonError } from './errors.js';
import type { ToolSpec } from './model.js';
import type { Processable } from './processable.js';
import { toJsonSchema } from './schema.js';
import { type Tool, tool } from './tool.js';

/** What needs no `tool({ … })` around it: it takes text, or has a schema for its input. */
export type Callable =
  | Processable<string, unknown>
  | (Processable<never, unknown> & { inputSchema: z.ZodType | undefined });

/** A tool keeps its own name. A `Processable` takes its key, or in a list its own name. */
export type ToolSet = Readonly<Record<string, Tool | Callable>> | readonly (Tool | Callable)[];

export function toTools(set: ToolSet = []): Tool[] {
  const tools = Object.entries(set).map(([key, entry]) => {
    if (isProcessable(entry)) return asTool(Array.isArray(set) ? entry.name : key, entry);
    if (typeof entry === 'object' && typeof entry?.call === 'function') return entry;
    const problem = 'Every entry of `tools` must be made with tool({ … }), or be a Processable.';
    throw new TenonError('usage', problem);
  });
  assertDistinct(tools);
  return tools;
}

/** Compares the shape, because the value may come from another copy of Tenon. */
export function isProcessable(value: unknown): value is Processable<never, unknown> {
  const { execute, stream } = Object(value);
  return typeof execute === 'function' && typeof stream === 'function';
}

/** The tools as a request lists them. */
export function listedSpecs(tools: readonly Tool[]): ToolSpec[] {
  return tools
    .filter((it) => !it.isUnlisted)
    .map(({ name, description, inputSchema }) => ({ name, description, inputSchema }));
}

export function assertDistinct(tools: readonly Tool[]): void {
  const twice = tools.find(({ name }, n) => tools.findIndex((it) => it.name === name) < n);
  if (twice) throw new TenonError('usage', `Two tools are named ${twice.name}.`);
}

function asTool(name: string, work: Callable): Tool {
  const { description = `Gives a task to ${work.name}, and returns its answer` } = work;
  const execute = work as Processable<unknown, unknown>;
  if ('inputSchema' in work && work.inputSchema) {
    // It parses its input itself, and a schema's transforms must not run twice.
    return tool({ name, description, inputSchema: toJsonSchema(work.inputSchema), execute });
  }
  const text = z.string().describe('All that it needs to know: it cannot see this conversation');
  const inputSchema = z.object({ input: text }).transform(({ input }) => input);
  return tool({ name, description, inputSchema, execute });
}
