import type * as z from 'zod';
import { TenonError } from '../core/errors.js';
import { Processable, type ProcessableOptions } from '../core/processable.js';
import type { Run } from '../core/run.js';
import { describeIssues } from '../core/schema.js';
import { type AnyStep, assertValid, runStep } from './workflow-step.js';
import type { ContextAfter, WorkflowStep } from './workflow-types.js';

interface WorkflowOptions<In, Given, Steps> extends ProcessableOptions {
  name: string;
  /** Validates the input, and types the first step's context. */
  inputSchema?: z.ZodType<In, Given>;
  steps: Steps;
}

/** Named steps that share a context. The context starts as the input and ends as the output. */
export interface Workflow<In, Out> extends Processable<In, Out> {
  readonly inputSchema: z.ZodType | undefined;
  /**
   * Returns a workflow with one more step. Chained calls are typed at any length, while the `steps`
   * list is typed only up to ten.
   */
  step<Step>(step: Step & WorkflowStep<Out>): Workflow<In, ContextAfter<Out, [Step]>>;
}

class AnyWorkflow extends Processable<unknown, object> {
  readonly inputSchema: z.ZodType<object> | undefined;
  readonly #options: WorkflowOptions<object, unknown, readonly AnyStep[]>;

  constructor(options: WorkflowOptions<object, unknown, readonly AnyStep[]>) {
    super(options.name, options);
    assertValid(options.steps);
    this.inputSchema = options.inputSchema;
    this.#options = options;
  }

  step(step: AnyStep): AnyWorkflow {
    return new AnyWorkflow({ ...this.#options, steps: [...this.#options.steps, step] });
  }

  async execute(input: unknown, run: Run): Promise<object> {
    let context = await this.#contextFor(input);
    // Store the parsed input, so that schema defaults such as a new id are the same on resume.
    if (this.inputSchema) context = await run.step('(input)', (parsed) => parsed, context);
    for (const step of this.#options.steps) {
      context = { ...context, ...(await runStep(step, context, run)) };
    }
    return context;
  }

  async #contextFor(input: unknown = {}): Promise<object> {
    const isKeyed = typeof input === 'object' && !Array.isArray(input);
    if (!this.inputSchema) return isKeyed ? { ...input } : { input };
    const parsed = await this.inputSchema.safeParseAsync(input);
    if (parsed.success) return parsed.data;
    const issues = describeIssues(parsed.error);
    throw new TenonError(
      'usage',
      `The input of ${this.name} does not match its schema:\n${issues}`,
    );
  }
}

type Next<Step, In, Before extends unknown[]> = Step &
  WorkflowStep<NoInfer<ContextAfter<In, Before>>>;

// TypeScript needs one type parameter per position to infer along a list. Steps after the tenth see
// only the data of the first ten.
type WorkflowConstructor = new <
  In extends object = object,
  Given = In,
  S1 = unknown,
  S2 = unknown,
  S3 = unknown,
  S4 = unknown,
  S5 = unknown,
  S6 = unknown,
  S7 = unknown,
  S8 = unknown,
  S9 = unknown,
  S10 = unknown,
>(
  options: WorkflowOptions<
    In,
    Given,
    readonly [
      Next<S1, In, []>?,
      Next<S2, In, [S1]>?,
      Next<S3, In, [S1, S2]>?,
      Next<S4, In, [S1, S2, S3]>?,
      Next<S5, In, [S1, S2, S3, S4]>?,
      Next<S6, In, [S1, S2, S3, S4, S5]>?,
      Next<S7, In, [S1, S2, S3, S4, S5, S6]>?,
      Next<S8, In, [S1, S2, S3, S4, S5, S6, S7]>?,
      Next<S9, In, [S1, S2, S3, S4, S5, S6, S7, S8]>?,
      Next<S10, In, [S1, S2, S3, S4, S5, S6, S7, S8, S9]>?,
      ...Next<unknown, In, [S1, S2, S3, S4, S5, S6, S7, S8, S9, S10]>[],
    ]
  >,
) => Workflow<Given, ContextAfter<In, [S1, S2, S3, S4, S5, S6, S7, S8, S9, S10]>>;

/** `new Workflow({ name, steps })`. With a store, it resumes and never reruns a finished step. */
export const Workflow = AnyWorkflow as unknown as WorkflowConstructor;
