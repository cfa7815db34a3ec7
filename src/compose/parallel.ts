import type { Processable } from '../core/processable.js';
import { allOrAbort, type Branches, type InputOf, type OutputOf } from './branches.js';
import { Composite, type CompositeOptions } from './composite.js';

type Outputs<All> = { -readonly [Key in keyof All]: OutputOf<All[Key]> };

/**
 * Runs all branches on the same input, and returns their outputs by key. A failure stops the other
 * branches.
 */
export function parallel<All extends object, In = never>(
  branches: All & Branches<NoInfer<In>>,
  options: CompositeOptions = {},
): Processable<InputOf<All[keyof All], In>, Outputs<All>> {
  const entries = Object.entries<Branches<In>[string]>(branches);
  return new Composite('parallel', options, async (input, run) => {
    const outputs = await allOrAbort(
      entries.map(([key, work]) => async (signal) => {
        return [key, await run.step(key, work, input as In, { signal })] as const;
      }),
    );
    return Object.fromEntries(outputs) as Outputs<All>;
  });
}
