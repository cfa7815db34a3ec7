/** What kind of failure it is, for programs. The message is for people. */
export type ErrorCode =
  /** A wrong argument or setting, or no model set up. Trying again cannot help. */
  | 'usage'
  /** The provider failed or refused, after any retries. */
  | 'model'
  /** The request is larger than the model's window. */
  | 'context-overflow'
  /** The run used up its steps or its budget, or went in circles. */
  | 'limit'
  | 'stopped'
  /** The final answer never matched the `outputSchema`. */
  | 'invalid-output'
  /** The run changed files, and its checks failed, timed out or were denied. */
  | 'checks'
  /** Another process holds the thread. */
  | 'thread-busy'
  | 'store'
  /** Anything else, such as an exception in a processor. */
  | 'failed';

const BRAND = Symbol.for('tenon.error');

/** A failure whose message says what happened, to what, and what to do next. */
export class TenonError extends Error {
  override name = 'TenonError';
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
    Object.defineProperty(this, BRAND, { value: true });
  }

  /** A user's code may import another copy of Tenon than the one that runs it. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    // biome-ignore lint/complexity/noThisInStatic: for a subclass, `this` is that class
    const { prototype } = this;
    if (prototype === TenonError.prototype) return BRAND in Object(value);
    return Object.prototype.isPrototypeOf.call(prototype, Object(value));
  }
}

export function codeOf(error: unknown): ErrorCode {
  return error instanceof TenonError ? error.code : 'failed';
}

export function messageOf(error: unknown): string {
  const { message } = Object(error);
  if (typeof message === 'string') return message;
  try {
    return typeof error === 'object' ? JSON.stringify(error) : String(error);
  } catch {
    return 'An unknown error.';
  }
}

export function stoppedError(): TenonError {
  return new TenonError('stopped', 'The run was stopped.');
}
