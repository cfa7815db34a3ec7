import type { Run } from './run.js';

/** A value that a path sets for itself, and for every step that starts below it afterwards. */
export interface Inherited<T> {
  get(run: Run): T | undefined;
  set(run: Run, value: T): void;
}

/** The value is stored under `name`, so that two copies of Tenon in one process share it. */
export function inherited<T>(name: string): Inherited<T> {
  return {
    get: (run) => run.inherited.values[name] as T | undefined,
    set(run, value) {
      run.inherited.values = { ...run.inherited.values, [name]: value };
    },
  };
}
