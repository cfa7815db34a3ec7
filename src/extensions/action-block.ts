import * as z from 'zod';
import { abortable } from '../core/abort.js';
import { TenonError } from '../core/errors.js';
import { Processable, type ProcessableOptions } from '../core/processable.js';
import type { Run } from '../core/run.js';
import { describeIssues } from '../core/schema.js';
import { isStepError } from '../core/steps.js';
import { TOOL_NAME } from '../core/tool.js';
import { blockDeadline } from './block-deadline.js';
import type { Host } from './host/host.js';
import { lendHost } from './host/lend-host.js';

const DEFAULT_TIMEOUT_MS = 600_000;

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

export type AnyActionBlock = ActionBlock<never, unknown>;

/** A named piece of work that any agent, workflow or model can start. */
export function defineActionBlock<Out, In = object, Given = In>(
  options: ActionBlockOptions<In, Given, Out>,
): ActionBlock<Given, Out> {
  const {
    name,
    description,
    execute,
    inputSchema = z.object({}),
    timeoutMs = DEFAULT_TIMEOUT_MS,
  } = options;
  const refuse = (problem: string) => new TenonError('usage', `An action block needs ${problem}.`);
  if (typeof name !== 'string' || !TOOL_NAME.test(name)) {
    throw refuse('a name of up to 64 letters, digits, _ and -');
  }
  if (typeof description !== 'string') throw refuse('a description');
  if (typeof execute !== 'function') throw refuse('a function execute(input, host)');
  if (!(inputSchema instanceof z.ZodType)) throw refuse('an inputSchema from zod 4');
  if (!(timeoutMs > 0)) throw refuse('a timeoutMs above 0');
  return new Block(options, inputSchema as z.ZodType<In, Given>);
}

class Block<In, Given, Out> extends Processable<Given, Out> {
  readonly readOnly?: boolean;

  constructor(
    private readonly options: ActionBlockOptions<In, Given, Out>,
    readonly inputSchema: z.ZodType<In, Given>,
  ) {
    super(options.name, options);
    this.readOnly = options.readOnly;
  }

  async execute(given: Given, run: Run): Promise<Out> {
    const { execute, outputSchema, timeoutMs = DEFAULT_TIMEOUT_MS } = this.options;
    const input = await this.#parse('input', this.inputSchema, given ?? {});
    const signal = blockDeadline(this.name, timeoutMs, run);
    const work = (_input: undefined, own: Run) =>
      abortable(
        lendHost(own, (host) => execute(input, host)),
        signal,
      );
    // A step of its own, so that the deadline stops all that it has started.
    const result = await run.step(this.name, work, undefined, { signal }).catch((error) => {
      throw isStepError(error) && error.path.endsWith(`/${this.name}`) ? error.cause : error;
    });
    return outputSchema ? this.#parse('result', outputSchema, result) : result;
  }

  async #parse<T>(what: string, schema: z.ZodType<T>, value: unknown): Promise<T> {
    const parsed = await schema.safeParseAsync(value);
    if (parsed.success) return parsed.data;
    const problem = `The ${what} of ${this.name} does not match its schema`;
    const code = what === 'input' ? 'usage' : 'invalid-output';
    throw new TenonError(code, `${problem}:\n${describeIssues(parsed.error)}`);
  }
}
