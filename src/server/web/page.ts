// Serves the built web app.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { type Context, Hono } from 'hono';
import { getMimeType } from 'hono/utils/mime';
import { ownFolder } from '../../system/own-package.js';

/** Whatever a model or a repository has written, the page can run and fetch nothing from elsewhere. */
const SECURITY_HEADERS = {
  'content-security-policy':
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'cross-origin-opener-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  'x-dns-prefetch-control': 'off',
};

export function pageRoutes(): Hono {
  const folder = join(ownFolder(), 'dist', 'web');
  const files = new Map<string, { plain: Buffer; zipped: Buffer }>();

  function send(c: Context, name: string, cache: string): Response | Promise<Response> {
    if (!files.has(name) && readdirSync(folder).includes(name)) {
      const plain = readFileSync(join(folder, name));
      files.set(name, { plain, zipped: gzipSync(plain) });
    }
    const file = files.get(name);
    if (!file) return c.notFound();
    const isZipped = /\bgzip\b/.test(c.req.header('accept-encoding') ?? '');
    const about = {
      'content-type': getMimeType(name) ?? '',
      'cache-control': cache,
      vary: 'accept-encoding',
    };
    const headers = {
      ...SECURITY_HEADERS,
      ...about,
      ...(isZipped && { 'content-encoding': 'gzip' }),
    };
    return new Response(new Uint8Array(isZipped ? file.zipped : file.plain), { headers });
  }

  return new Hono()
    .on('GET', ['/', '/threads/*', '/settings/*'], (c) => send(c, 'index.html', 'no-cache'))
    .get('/assets/:name', (c) => send(c, c.req.param('name'), 'max-age=31536000, immutable'));
}
