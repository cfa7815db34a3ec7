import * as z from 'zod';
import { TenonError } from '../core/errors.js';
import { RecordFile } from './record-file.js';

/** Tokens are stored by server address, so that a token is never sent to another server. */
const LOGINS = new RecordFile('logins.json', z.object({ token: z.string().optional() }));

/** Normalises a server's address. The default scheme is https, or http for loopback. */
export function serverUrl(typed: string): string {
  const text = typed.trim();
  const scheme = /^(localhost|127\.0\.0\.1|\[::1\])(:|\/|$)/.test(text) ? 'http' : 'https';
  const address = text.includes('://') ? text : `${scheme}://${text}`;
  const url = URL.canParse(address) ? new URL(address) : undefined;
  // The error does not quote the text, which may be a token pasted in the wrong place.
  if (
    !url ||
    !/^https?:$/.test(url.protocol) ||
    url.username ||
    url.search ||
    text.startsWith('tenon_')
  ) {
    throw new TenonError('usage', "A server's address must be such as https://tenon.example.com.");
  }
  return url.origin + url.pathname.replace(/(\/v1)?\/*$/, '');
}

export function tokenFor(home: string, url: string): string | undefined {
  return LOGINS.read(home, url)?.token;
}

export function saveToken(home: string, url: string, token: string | undefined): Promise<void> {
  return LOGINS.update(home, url, () => ({ token }));
}
