// The table that describes a protocol's methods, and the types that follow from it.
import type * as z from 'zod';
import { TenonError } from '../core/errors.js';

interface Signature {
  params: z.ZodType;
  result: z.ZodType;
}

export interface Method extends Signature {
  /** What the handler may tell the caller during a call, such as a command's output. */
  notifications?: Record<string, z.ZodType>;
  /** What the handler may ask the caller during a call, such as an approval. */
  questions?: Record<string, Signature>;
}

export type Methods = Record<string, Method>;

export type ParamsOf<M> = M extends Signature ? z.output<M['params']> : never;
export type ResultOf<M> = M extends Signature ? z.output<M['result']> : never;

export type NotificationsOf<M> = M extends { notifications: infer Table }
  ? { [Name in keyof Table]: z.output<Table[Name]> }
  : Record<never, never>;

export type QuestionsOf<M> = M extends { questions: infer Table } ? Table : Record<never, never>;

const MAX_ISSUES = 20;

/** Looks up a name that a peer sent, which may be `constructor` or `__proto__`. */
export function ownEntry<T>(table: Record<string, T> | undefined, name: string): T | undefined {
  return table && Object.hasOwn(table, name) ? table[name] : undefined;
}

/** Parses what a peer sent. `subject` names the value in the error, as in `The result of run`. */
export function validate(subject: string, schema: z.ZodType, value: unknown): unknown {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const issues = error.issues
    .slice(0, MAX_ISSUES)
    .map(({ path, message }) => `- ${path.length ? `${path.join('.')}: ` : ''}${message}`);
  throw new TenonError('failed', [`${subject} is not valid.`, ...issues].join('\n'));
}
