import { createHash, timingSafeEqual } from 'node:crypto';

/** Whether an Authorization header has the token. The time it takes gives none of that away. */
export function bears(authorization: string, token: string): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(digest(authorization), digest(`Bearer ${token}`));
}
