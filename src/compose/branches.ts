// Types and helpers for `parallel`, `router` and the parallel steps of a workflow.

import { TenonError } from '../core/errors.js';
import type { Runnable } from '../core/processable.js';

/** Steps by key, all of which take the input `In`. */
export type Branches<In> = Record<string, Runnable<In, unknown>>;

type InputSignature<Work> = Work extends { _input?: infer Take; name: string; execute: unknown }
  ? NonNullable<Take>
  : Work;

/** The input type of `Work`. Inside a pipeline it is `Given`, the previous step's output. */
export type InputOf<Work, Given> = [Given] extends [never]
  ? InputSignature<Work> extends (input: infer In, ...rest: never) => unknown
    ? In
    : never
  : Given;

export type OutputOf<Work> = Work extends { execute(...args: never): Promise<infer Out> }
  ? Out
  : Work extends (...args: never) => infer Out
    ? Awaited<Out>
    : never;

/**
 * Runs the tasks concurrently. The first failure aborts the other tasks, and is thrown once they
 * have all ended.
 */
export async function allOrAbort<T>(
  starts: readonly ((signal: AbortSignal) => Promise<T>)[],
): Promise<T[]> {
  const controller = new AbortController();
  const failures: unknown[] = [];
  const results = await Promise.all(
    starts.map((start) =>
      start(controller.signal).catch((error: unknown) => {
        failures.push(error);
        controller.abort(new TenonError('stopped', 'A step beside it failed.'));
      }),
    ),
  );
  if (failures.length > 0) throw failures[0];
  return results as T[];
}
