import { TenonError } from '../core/errors.js';
import type { Processable, Runnable } from '../core/processable.js';
import { assertCount, Composite, type CompositeOptions } from './composite.js';

interface LoopOptions<Out> extends CompositeOptions {
  /** Called after each round, counting from 1. Return `true` to end the loop with that output. */
  until(output: Out, round: number): boolean | Promise<boolean>;
  /** The most rounds to run. If `until` is still false, the run fails with the code `limit`. */
  max: number;
}

/** Runs a step repeatedly, passing each round's output to the next round. */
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
      // On resume, a stored next round means that `until` already returned false for this round.
      if (!run.hasStep(String(round + 1)) && (await until(output, round))) return output;
      value = output;
    }
    throw new TenonError('limit', `The loop did not meet its condition in ${max} rounds.`);
  });
}
