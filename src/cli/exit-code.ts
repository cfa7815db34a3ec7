import type { ErrorCode } from '../core/errors.js';

export const EXIT = { done: 0, failed: 1, usage: 2, limit: 3, unproven: 3, stopped: 130 } as const;

export function exitCodeOf(code: ErrorCode): number {
  return code === 'usage' || code === 'limit' || code === 'stopped' ? EXIT[code] : EXIT.failed;
}
