import type { Processable, Runnable } from '../core/processable.js';
import { nameOf } from '../core/steps.js';
import { Composite, type CompositeOptions } from './composite.js';

/** Immutable: `step` returns a new builder, so pipelines can share their first steps. */
export class PipelineBuilder<In, Out> {
  readonly #steps: readonly Runnable<never, unknown>[];

  constructor(steps: readonly Runnable<never, unknown>[]) {
    this.#steps = steps;
  }

  /** Adds a step that receives the previous step's output. */
  step<Next>(work: Runnable<Out, Next>): PipelineBuilder<In, Next> {
    return new PipelineBuilder([...this.#steps, work]);
  }

  build(options: CompositeOptions = {}): Processable<In, Out> {
    return new Composite('pipeline', options, async (input, run) => {
      let value: unknown = input;
      for (const [index, work] of this.#steps.entries()) {
        value = await run.step(`${index + 1}-${nameOf(work)}`, work, value as never);
      }
      return value as Out;
    });
  }
}

/** Runs steps in sequence. The pipeline's input type is inferred from the first step. */
export function pipeline(): { step<In, Out>(work: Runnable<In, Out>): PipelineBuilder<In, Out> };
export function pipeline<In>(): PipelineBuilder<In, In>;
export function pipeline(): object {
  return new PipelineBuilder([]);
}
