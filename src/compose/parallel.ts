import type { Processable } from '../core/processable.js';
import { allOrNone, type Branches, type InputOf, type OutputOf } from './branches.js';
import { Composite, type CompositeOptions } from './composite.js';

type Outputs<All> = { -readonly [Key in keyof All]: OutputOf<All[Key]> };

/** Gives every branch the same input, and their outputs by key. A failure stops the others. */
export function parallel<All extends object, In = never>(
  branches: All & Branches<NoInfer<In>>,
  options: CompositeOptions = {},
): Processable<InputOf<All[keyof All], In>, Outputs<All>> {
  const entries = Object.entries<Branches<In>[string]>(branches);
  return new Composite('parallel', options, async (input, run) => {
    const outputs = await allOrNone(
      entries.map(([key, work]) => async (signal) => {
        return [key, await run.step(key, work, input as In, { signal })] as const;
      }),
    );
    return Object.fromEntries(outputs) as Outputs<All>;
  });
}
