// A browser holds its token as two halves: one in an HttpOnly cookie, and one that the page sends as a header.
// A script cannot read the first. Another site, or another port of this host, which gets the cookie too, lacks the second.
import { randomBytes } from 'node:crypto';
import type { HttpBindings } from '@hono/node-server';
import { type Context, Hono } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import * as z from 'zod';
import { ApiError } from '../../api/api-error.js';
import type { Database } from '../data/database.js';
import { authenticate } from '../data/tokens.js';
import { readBody } from '../http/read-request.js';

const HEADER = 'x-tenon-session';
const COOKIE = { httpOnly: true, sameSite: 'Strict', path: '/', maxAge: 90 * 86_400 } as const;

const body = z.strictObject({ token: z.string().trim().max(200) });

/** Short-lived codes that replace the token in a sign-in link, because browsers record links. */
export class SignInCodes {
  readonly #codes = new Map<string, { token: string; isOnce: boolean }>();

  /** A code is valid until this process ends or, with `isOnce`, until its first use. */
  issue(token: string, isOnce: boolean): string {
    const code = randomBytes(24).toString('base64url');
    this.#codes.set(code, { token, isOnce });
    return code;
  }

  redeem(code: string): string | undefined {
    const found = this.#codes.get(code);
    if (found?.isOnce) this.#codes.delete(code);
    return found?.token;
  }
}

export function signInRoutes(db: Database, codes: SignInCodes): Hono<{ Bindings: HttpBindings }> {
  return new Hono<{ Bindings: HttpBindings }>()
    .use('/session', async (c, next) => {
      // Prevents cross-site request forgery: a form cannot send this header, and CORS stops other origins.
      if (c.req.header(HEADER) === undefined)
        throw new ApiError(403, 'usage', 'Only the web app signs in here.');
      c.header('cache-control', 'no-store');
      await next();
    })
    .post('/session', async (c) => {
      const given = ((await readBody(c.env.incoming, { body })) as z.infer<typeof body>).token;
      const token = codes.redeem(given) ?? given;
      const caller = await authenticate(db, token);
      if (!caller) throw new ApiError(401, 'usage', 'This token is unknown, or was revoked.');
      const key = randomBytes(Buffer.byteLength(token));
      const secure = c.req.header('origin')?.startsWith('https:');
      setCookie(c, cookieName(c), xor(Buffer.from(token), key).toString('base64url'), {
        ...COOKIE,
        secure,
      });
      return c.json({ session: key.toString('base64url'), user: caller.id });
    })
    .delete('/session', (c) => {
      deleteCookie(c, cookieName(c), { path: '/' });
      return c.body(null, 204);
    });
}

/** The token of a request from the web app. */
export function tokenOfSession(c: Context): string | undefined {
  const [cookie, key] = [getCookie(c, cookieName(c)), c.req.header(HEADER)];
  if (!cookie || !key) return undefined;
  return xor(Buffer.from(cookie, 'base64url'), Buffer.from(key, 'base64url')).toString();
}

/** Includes the port, because browsers share a host's cookies among all its ports. */
function cookieName(c: Context): string {
  return `tenon${new URL(c.req.url).port}`;
}

function xor(bytes: Buffer, key: Buffer): Buffer {
  return Buffer.from(bytes.map((byte, n) => byte ^ (key[n] ?? 0)));
}
