import { TenonError } from '../core/errors.js';
import type { Runnable } from '../core/steps.js';

/** Keyed steps that all take `In`. */
export type Branches<In> = Record<string, Runnable<In, unknown>>;

type Taker<Work> = Work extends { _input?: infer Take; name: string; execute: unknown }
  ? NonNullable<Take>
  : Work;

/** What all of these take. In a pipeline that is `Given`, the output of the step before. */
export type InputOf<Work, Given> = [Given] extends [never]
  ? Taker<Work> extends (input: infer In, ...rest: never) => unknown
    ? In
    : never
  : Given;

export type OutputOf<Work> = Work extends { execute(...args: never): Promise<infer Out> }
  ? Out
  : Work extends (...args: never) => infer Out
    ? Awaited<Out>
    : never;

/** Runs all at once. The first failure stops the others, and is thrown once they have ended. */
export async function allOrNone<T>(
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
