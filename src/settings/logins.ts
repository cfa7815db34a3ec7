import * as z from 'zod';
import { TenonError } from '../core/errors.js';
import { ProjectRecords } from './project-records.js';

/** A token for each server's address, so that none is ever sent to another server. */
const LOGINS = new ProjectRecords('logins.json', z.object({ token: z.string().optional() }));

/** One spelling for each server. Without a scheme it is https, unless it is this machine. */
export function serverUrl(typed: string): string {
  const text = typed.trim();
  const scheme = /^(localhost|127\.0\.0\.1|\[::1\])(:|\/|$)/.test(text) ? 'http' : 'https';
  const address = text.includes('://') ? text : `${scheme}://${text}`;
  const url = URL.canParse(address) ? new URL(address) : undefined;
  // The text is not quoted, since it may be a token in the wrong place.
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
