import { TenonError } from '../core/errors.js';
import { Processable, type ProcessableOptions } from '../core/processable.js';
import type { Run } from '../core/run.js';

export interface CompositeOptions extends ProcessableOptions {
  /** Shown in events and errors. Defaults to the kind of composition, such as `pipeline`. */
  name?: string;
}

/** Wraps a function as a `Processable`. */
export class Composite<In, Out> extends Processable<In, Out> {
  constructor(
    kind: string,
    options: CompositeOptions,
    readonly execute: (input: In, run: Run) => Promise<Out>,
  ) {
    super(options.name ?? kind, options);
  }
}

export function assertCount(name: string, value: unknown, least: number): void {
  if (Number.isInteger(value) && Number(value) >= least) return;
  throw new TenonError('usage', `${name} must be a whole number from ${least} up, not ${value}.`);
}
