// State that the browser keeps, and that its tabs share.
import { useCallback, useMemo, useSyncExternalStore } from 'react';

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
