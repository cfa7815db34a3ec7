import type * as z from 'zod';
import { newId } from '../core/ids.js';
import { describeIssues } from '../core/schema.js';
import { ApiError } from './api-error.js';
import { id } from './schemas.js';

/** Parses part of a request, or throws a 400 that names it as `what`. */
export function validate<T>(what: string, schema: z.ZodType<T>, value: unknown): T {
  const { data, error } = schema.safeParse(value, {
    error: ({ input }) => (input === undefined ? 'is missing' : undefined),
  });
  if (!error) return data;
  throw new ApiError(
    400,
    'usage',
    `The ${what} is not right:\n${describeIssues(error).slice(0, 2_000)}`,
  );
}

/** The value of the `Idempotency-Key` header, or a new key for a request without one. */
export function idempotencyKey(header: string | undefined): string {
  return validate('Idempotency-Key', id, header ?? newId());
}
