import { useCallback, useEffect, useMemo, useState, useSyncExternalStore } from 'react';
import useSWR, { mutate, type SWRConfiguration, type SWRResponse } from 'swr';
import type { Arguments } from '../../src/api/connection.js';
import type { ReplyOf, RouteName } from '../../src/api/routes.js';
import { messageOf } from '../../src/core/errors.js';
import { client } from './session.js';

/** The reply of a route, shared by all who ask. With `null` it asks nothing. */
export function useReply<N extends RouteName>(
  name: N,
  given: Arguments<N> | null = {},
  options?: SWRConfiguration,
): SWRResponse<ReplyOf<N>, Error> {
  return useSWR(given && [name, given], () => client.request(name, given ?? {}), {
    dedupingInterval: 500,
    ...options,
  });
}

export function refresh(...names: RouteName[]): Promise<unknown> {
  return mutate((key) => Array.isArray(key) && names.includes(key[0]));
}

export interface Action {
  run(work: () => Promise<unknown>): Promise<void>;
  isBusy: boolean;
  problem: string | undefined;
}

/** For a button or a form that makes a request. */
export function useAction(): Action {
  const [state, setState] = useState<{ isBusy: boolean; problem?: string }>({ isBusy: false });
  async function run(work: () => Promise<unknown>): Promise<void> {
    setState({ isBusy: true });
    setState({ isBusy: false, problem: await work().then(() => undefined, messageOf) });
  }
  return { run, isBusy: state.isBusy, problem: state.problem };
}

const stored = new EventTarget();
addEventListener('storage', () => stored.dispatchEvent(new Event('change')));

/** What the browser had no room for still lasts as long as the page. */
const overflow = new Map<string, string>();

function onStored(listener: () => void): () => void {
  stored.addEventListener('change', listener);
  return () => stored.removeEventListener('change', listener);
}

function read(key: string): string | null {
  return overflow.get(key) ?? localStorage.getItem(key);
}

function store(key: string, value: unknown): void {
  overflow.delete(key);
  try {
    if (value === undefined) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify(value));
  } catch {
    overflow.set(key, JSON.stringify(value));
  }
  stored.dispatchEvent(new Event('change'));
}

export type Change<T> = (change: (value: T) => T | undefined) => void;

/** State that outlasts a reload. `initial` must keep its identity. */
export function useStored<T>(key: string, initial: T): [T, Change<T>] {
  const text = useSyncExternalStore(onStored, () => read(key));
  const value = useMemo<T>(() => (text === null ? initial : JSON.parse(text)), [text, initial]);
  const change = useCallback<Change<T>>(
    (next) => store(key, next(JSON.parse(read(key) ?? 'null') ?? initial)),
    [key, initial],
  );
  return [value, change];
}

export function useTitle(title: string | undefined): void {
  useEffect(() => {
    document.title = title ? `${title} · Tenon` : 'Tenon';
  }, [title]);
}
