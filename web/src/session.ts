// Signing in and out, and the page's shared API client.
import { clear } from 'idb-keyval';
import { useSyncExternalStore } from 'react';
import { TenonClient } from '../../src/api/client.js';
import { messageOf } from '../../src/core/errors.js';

/** The localStorage key for one half of the session token. The other half is in a cookie. */
const KEY = 'tenon-session';
const HEADER = 'x-tenon-session';

const listeners = new Set<() => void>();
let isConnected = true;

function changed(): void {
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

addEventListener('storage', changed);

export const client = new TenonClient({
  url: location.origin,
  patienceMs: Number.POSITIVE_INFINITY,
  async fetch(address, init) {
    const session = localStorage.getItem(KEY) ?? '';
    const response = await fetch(address, {
      ...init,
      headers: { ...init?.headers, [HEADER]: session },
    });
    if (response.status === 401 && session === localStorage.getItem(KEY)) {
      localStorage.removeItem(KEY);
      changed();
    }
    return response;
  },
  onConnection(problem) {
    isConnected = problem === undefined;
    changed();
  },
});

export function useIsSignedIn(): boolean {
  return useSyncExternalStore(subscribe, () => localStorage.getItem(KEY) !== null);
}

export function useIsConnected(): boolean {
  return useSyncExternalStore(subscribe, () => isConnected);
}

export async function signIn(token: string): Promise<void> {
  const response = await fetch('/session', {
    method: 'POST',
    headers: { [HEADER]: '' },
    body: JSON.stringify({ token }),
  });
  const { session, user, error } = await response.json();
  if (error) throw new Error(error.message);
  const last = localStorage.getItem('user');
  if (last !== user) await forgetDrafts();
  localStorage.setItem('user', user);
  localStorage.setItem(KEY, session);
  // Reload, because the page has cached the previous user's data.
  if (last && last !== user) location.reload();
  changed();
}

/**
 * Signs in with the code in the URL's hash, if there is one. Returns an error message on failure.
 */
export async function signInFromLink(): Promise<string | undefined> {
  const code = location.hash.slice(1);
  if (!/^[\w-]{32}$/.test(code)) return undefined;
  history.replaceState(null, '', location.pathname);
  return signIn(code).then(
    () => undefined,
    (error) =>
      error instanceof TypeError
        ? messageOf(error)
        : 'That link no longer works. Open the one that tenon web printed last.',
  );
}

// Pasting a sign-in link into an open tab changes only the hash, and does not reload the page.
addEventListener('hashchange', () => void signInFromLink());

/** Clears all that the browser has stored, since the next user may be someone else. */
async function forgetDrafts(): Promise<void> {
  localStorage.clear();
  await clear().catch(() => undefined);
}

export async function signOut(): Promise<void> {
  await forgetDrafts();
  await fetch('/session', { method: 'DELETE', headers: { [HEADER]: '' } }).catch(() => undefined);
  location.assign('/');
}
