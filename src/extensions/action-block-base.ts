import type * as z from 'zod';
import { abortable } from '../core/abort.js';
import { TenonError } from '../core/errors.js';
import { Processable, type ProcessableOptions } from '../core/processable.js';
import type { Run } from '../core/run.js';
import { describeIssues } from '../core/schema.js';
import { isStepError } from '../core/steps.js';
import { blockDeadline } from './block-deadline.js';

const DEFAULT_TIMEOUT_MS = 600_000;

interface BlockOptions<In, Given, Out> extends ProcessableOptions {
  name: string;
  inputSchema: z.ZodType<In, Given>;
  outputSchema?: z.ZodType<Out>;
  timeoutMs?: number;
  readOnly?: boolean;
  execute(input: In, run: Run): Promise<Out>;
}

/** An action block, built in or the user's: work with a checked input and a deadline. */
export class ActionBlockBase<In, Given, Out> extends Processable<Given, Out> {
  readonly inputSchema: z.ZodType<In, Given>;
  readonly readOnly?: boolean;

  constructor(private readonly options: BlockOptions<In, Given, Out>) {
    super(options.name, options);
    this.inputSchema = options.inputSchema;
    this.readOnly = options.readOnly;
  }

  async execute(given: Given, run: Run): Promise<Out> {
    const { execute, outputSchema, timeoutMs = DEFAULT_TIMEOUT_MS } = this.options;
    const input = await this.#parse('input', this.inputSchema, given ?? {});
    const signal = blockDeadline(this.name, timeoutMs, run);
    const work = (_input: undefined, own: Run) => abortable(execute(input, own), signal);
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
