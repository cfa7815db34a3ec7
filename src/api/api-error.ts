import { type ErrorCode, TenonError } from '../core/errors.js';

/** An error response of the API. */
export class ApiError extends TenonError {
  override name = 'ApiError';
  readonly status: number;
  /** The request may be sent again, as it is, after this long. */
  readonly retryAfterSeconds: number | undefined;

  constructor(status: number, code: ErrorCode, message: string, retryAfterSeconds?: number) {
    super(code, message);
    this.status = status;
    this.retryAfterSeconds = retryAfterSeconds;
  }
}
