import type { Run } from './run.js';

/** The part of a run on whose behalf the present code is running. */
export interface Ambient {
  run: Run;
  /** Of the tool call that it is carrying out. */
  callId?: string;
}

/** What the core needs of Node's `AsyncLocalStorage`. */
interface Storage {
  getStore(): Ambient | undefined;
  run<T>(ambient: Ambient | undefined, work: () => T): T;
}

// Global, because a user's code may import another copy of Tenon than the one that runs it.
const KEY: unique symbol = Symbol.for('tenon.ambient');
const shared = globalThis as { [KEY]?: Storage };

/** From here on, whatever `work` starts with `process` or `stream` joins `run`. */
export function enterAmbient<T>(create: () => Storage, run: Run, work: () => T): T {
  shared[KEY] ??= create();
  return shared[KEY].run({ run }, work);
}

/** Keeps the ambient up to date. Outside `enterAmbient` it does nothing, and costs nothing. */
export function followAmbient<T>(next: Ambient | undefined, work: () => T): T {
  const storage = shared[KEY];
  return storage?.getStore() ? storage.run(next, work) : work();
}

export function ambient(): Ambient | undefined {
  return shared[KEY]?.getStore();
}
