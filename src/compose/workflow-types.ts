import type { Run } from '../core/run.js';

/** `data` is merged into the context of later steps. A failure stops the workflow. */
export type StepResult<Data = object> = { success: boolean; data?: Data; error?: unknown };

type Execute<Context> = (ctx: Context, run: Run) => StepResult | Promise<StepResult>;

interface Common<Context> {
  /** Names the step in events and errors. A resumed run finds the finished steps by their ids. */
  id: string;
  /** Return `false` to skip the step. */
  when?: (ctx: Context) => boolean | Promise<boolean>;
  /** Repeats the step while this is true. Each round sees the data of the earlier rounds. */
  while?: (ctx: Context & Record<string, unknown>) => boolean | Promise<boolean>;
  /** The most rounds that `while` may run, 10 by default. Needing more is an error. */
  max?: number;
  /** How many more times to try after a failure. None by default. */
  retries?: number;
  /** The wait before the first retry, 1,000 by default. It doubles each time, up to a minute. */
  retryDelayMs?: number;
}

/** A step has either `execute`, or `parallel` steps that all start with the same context. */
export type WorkflowStep<Context> = Common<Context> &
  (
    | { execute: Execute<Context>; parallel?: never }
    | { parallel: readonly WorkflowStep<Context>[]; execute?: never }
  );

type Flat<T> = { [Key in keyof T]: T[Key] } & {};

type Intersection<Union> = (Union extends unknown ? (it: Union) => void : never) extends (
  it: infer All,
) => void
  ? All
  : never;

/**
 * The data type of the results that can succeed. If one of them has no data, the data of the others
 * becomes optional.
 */
type DataIn<Result> = Result extends { success: false }
  ? never
  : Result extends { data: infer Data extends object }
    ? Data
    : Result extends { data?: infer Data extends object }
      ? Partial<Data>
      : unknown;

type OwnData<Step> = Step extends { execute: (...args: never) => infer Result }
  ? DataIn<Awaited<Result>>
  : Step extends { parallel: readonly (infer Branch)[] }
    ? Intersection<DataOf<Branch>>
    : unknown;

type DataOf<Step> = Step extends { when: unknown } | { while: unknown }
  ? Partial<OwnData<Step>>
  : OwnData<Step>;

/** The type of `{ ...context, ...data }`, distributed over the union `Data`. */
type Merge<Context, Data> = Data extends unknown
  ? Flat<
      Omit<Data, keyof Context> & {
        [Key in keyof Context]: Key extends keyof Data
          ? Data extends Record<Key, unknown>
            ? Data[Key]
            : Context[Key] | Required<Data>[Key]
          : Context[Key];
      }
    >
  : never;

/** The context's type after `Steps` have run. */
export type ContextAfter<Context, Steps extends readonly unknown[]> = Steps extends readonly [
  infer First,
  ...infer Rest,
]
  ? ContextAfter<Merge<Context, DataOf<First>>, Rest>
  : Context;
