import * as z from 'zod';
import { TenonError } from '../core/errors.js';
import type { Processable, ProcessableOptions } from '../core/processable.js';
import { TOOL_NAME } from '../core/tool.js';
import { ActionBlockBase } from './action-block-base.js';
import type { Host } from './host/host.js';
import { runWithHost } from './host/run-with-host.js';

export interface ActionBlockOptions<In, Given, Out> extends ProcessableOptions {
  /** Up to 64 letters, digits, `_` and `-`. */
  name: string;
  description: string;
  /** A zod object. Without it the block takes no parameters. */
  inputSchema?: z.ZodType<In, Given>;
  /** Checks the result. */
  outputSchema?: z.ZodType<Out>;
  /** Ten minutes by default. Waiting for a person does not count. */
  timeoutMs?: number;
  /** Says that it changes nothing, even without `host`, so that a model in a read-only mode may start it. */
  readOnly?: boolean;
  execute(input: In, host: Host): Out | Promise<Out>;
}

export type ActionBlock<In, Out> = Processable<In, Out> & {
  readonly inputSchema: z.ZodType;
  readonly readOnly?: boolean;
};

/** A named piece of work that any agent, workflow or model can start. */
export function defineActionBlock<Out, In = object, Given = In>(
  options: ActionBlockOptions<In, Given, Out>,
): ActionBlock<Given, Out> {
  const { name, description, execute, inputSchema = z.object({}), timeoutMs } = options;
  const refuse = (problem: string) => new TenonError('usage', `An action block needs ${problem}.`);
  if (typeof name !== 'string' || !TOOL_NAME.test(name)) {
    throw refuse('a name of up to 64 letters, digits, _ and -');
  }
  if (typeof description !== 'string') throw refuse('a description');
  if (typeof execute !== 'function') throw refuse('a function execute(input, host)');
  if (!(inputSchema instanceof z.ZodType)) throw refuse('an inputSchema from zod 4');
  if (timeoutMs !== undefined && !(timeoutMs > 0)) throw refuse('a timeoutMs above 0');
  return new ActionBlockBase({
    ...options,
    inputSchema: inputSchema as z.ZodType<In, Given>,
    execute: (input, run) => runWithHost(run, (host) => execute(input, host)),
  });
}
