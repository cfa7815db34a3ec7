import type { Run } from '../core/run.js';

/** `data` is merged into the context of later steps. A failure stops the workflow. */
export type StepResult<Data = object> = { success: boolean; data?: Data; error?: unknown };

type Execute<Context> = (ctx: Context, run: Run) => StepResult | Promise<StepResult>;

interface Common<Context> {
  /** Names it in events and errors, and tells a resumed run that it has finished. */
  id: string;
  /** `false` skips it. */
  when?: (ctx: Context) => boolean | Promise<boolean>;
  /** Runs it for as long as this holds, each time with the data of the time before. */
  while?: (ctx: Context & Record<string, unknown>) => boolean | Promise<boolean>;
  /** How many times `while` may run it, 10 by default. One more is an error. */
  max?: number;
  /** How many more times to try after a failure. None by default. */
  retries?: number;
  /** The wait before the first retry, which then doubles up to a minute. 1,000 by default. */
  retryDelayMs?: number;
}

/** It either has `execute`, or has `parallel` steps that all start with the same context. */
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

/** The data of the results that can be a success. One without data makes the others' optional. */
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

/** As `{ ...context, ...data }`, for each data that a step may give. */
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

/** The context that these steps leave. */
export type After<Context, Steps extends readonly unknown[]> = Steps extends readonly [
  infer First,
  ...infer Rest,
]
  ? After<Merge<Context, DataOf<First>>, Rest>
  : Context;
