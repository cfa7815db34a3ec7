import { createHash, timingSafeEqual } from 'node:crypto';

/** Whether an Authorization header holds this bearer token. The comparison takes constant time. */
export function hasBearerToken(authorization: string, token: string): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(digest(authorization), digest(`Bearer ${token}`));
}
