import { TenonError } from '../core/errors.js';
import type { Processable } from '../core/processable.js';
import type { Runnable } from '../core/steps.js';
import { assertCount, Composite, type CompositeOptions } from './composite.js';

interface LoopOptions<Out> extends CompositeOptions {
  /** Asked after each round, which counts from 1. `true` ends the loop with that output. */
  until(output: Out, round: number): boolean | Promise<boolean>;
  /** When this many rounds have not satisfied `until`, the run ends with the code `limit`. */
  max: number;
}

/** Runs a step again and again, each time on its own last output. */
export function loop<In, Out extends In>(
  work: Runnable<In, Out>,
  options: LoopOptions<Out>,
): Processable<In, Out> {
  const { max, until } = options;
  assertCount('max', max, 1);
  return new Composite('loop', options, async (input: In, run) => {
    let value = input;
    for (let round = 1; round <= max; round++) {
      const output = await run.step(String(round), work, value);
      // A round that has begun shows what `until` said before the run was resumed.
      if (!run.hasStep(String(round + 1)) && (await until(output, round))) return output;
      value = output;
    }
    throw new TenonError('limit', `The loop did not meet its condition in ${max} rounds.`);
  });
}
