import { ApiError } from '../../api/api-error.js';
import { codeOf, type ErrorCode } from '../../core/errors.js';

const STATUSES: Partial<Record<ErrorCode, number>> = { usage: 400, 'thread-busy': 409 };

/** That of an error which the caller may be told of. Any other is the server's own failure. */
export function httpStatusOf(error: unknown): number | undefined {
  return error instanceof ApiError ? error.status : STATUSES[codeOf(error)];
}
