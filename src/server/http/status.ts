import { ApiError } from '../../api/api-error.js';
import { codeOf, type ErrorCode } from '../../core/errors.js';

const STATUSES: Partial<Record<ErrorCode, number>> = { usage: 400, 'thread-busy': 409 };

/** The status for an error that the caller may see, or `undefined` for a failure of the server. */
export function httpStatusOf(error: unknown): number | undefined {
  return error instanceof ApiError ? error.status : STATUSES[codeOf(error)];
}
