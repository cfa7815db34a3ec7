/** How long stopped work may take to end its commands and store their partial output. */
export const STOP_GRACE_MS = 5_000;

/** A timer that is set for longer fires at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Node warns of a leak at the eleventh listener of a signal, and a run may have 1,000 children. */
const listenersOf = new WeakMap<AbortSignal, Set<() => void>>();

/** Settles as `work` does, unless `signal` aborts and `work` is still busy `graceMs` later. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal, graceMs = 0): Promise<T> {
  return new Promise((resolve, reject) => {
    let timer: ReturnType<typeof setTimeout> | undefined;
    const stopListening = onAbort(signal, () => {
      timer = setTimeout(() => reject(signal.reason), graceMs);
    });
    work.then(resolve, reject).finally(() => {
      stopListening();
      clearTimeout(timer);
    });
  });
}

/** Calls `listener` when `signal` aborts, or now if it has. Returns the way to stop listening. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (signal?.aborted) listener();
  if (!signal || signal.aborted) return () => undefined;
  const listeners = listenersOf.get(signal) ?? new Set();
  if (!listenersOf.has(signal)) {
    listenersOf.set(signal, listeners);
    signal.addEventListener('abort', () => listeners.forEach((each) => void each()));
  }
  const entry = (): void => listener();
  listeners.add(entry);
  return () => void listeners.delete(entry);
}

/** Settles as `promise` does, or with undefined when the time runs out or `signal` aborts first. */
export function within<T>(
  promise: Promise<T>,
  ms: number,
  signal?: AbortSignal,
): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const cleanUp = () => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', giveUp);
    };
    const giveUp = () => {
      cleanUp();
      resolve(undefined);
    };
    const timer = setTimeout(giveUp, signal?.aborted ? 0 : Math.min(ms, LONGEST_TIMER_MS));
    signal?.addEventListener('abort', giveUp);
    promise.then(resolve, reject).finally(cleanUp);
  });
}

/** Waits, and rejects when `signal` aborts. Browsers have no `timers/promises`. */
export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  await within(new Promise(() => undefined), ms, signal);
  signal?.throwIfAborted();
}

/**
 * Gives `work` a signal that aborts with `outer`, or with `reason` after `ms`. Within
 * `AbortSignal.any`, Node may collect an `AbortSignal.timeout` before it fires.
 */
export async function withDeadline<T>(
  { ms, reason, signal: outer }: { ms: number; reason: string; signal?: AbortSignal },
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(new Error(reason)), ms);
  try {
    return await work(outer ? AbortSignal.any([outer, controller.signal]) : controller.signal);
  } finally {
    clearTimeout(timer);
  }
}
