import { TenonError } from './errors.js';
import type { StepRecord } from './folds/progress.js';
import { lastId, parentPath } from './paths.js';
import type { Scope } from './scope.js';
import type { Runnable, StepOptions, Steps } from './steps.js';
import { toText } from './to-text.js';
import { Turns } from './turns.js';

export interface KeyedStep extends StepOptions {
  /** Its id is this, or else this and a count. */
  name: string;
  /** What it is asked to do. */
  key: unknown;
  isCall?: boolean;
}

/**
 * Steps of code that names none. Code that runs things at once may ask for them in another order
 * when it is resumed, so each is known by what it was asked, and not by its place in line.
 */
export class KeyedSteps {
  readonly #scope: Scope;
  readonly #steps: Steps;
  /** Those from before the resume that have not been asked for again, by key. */
  readonly #earlier = new Map<string, StepRecord[]>();
  readonly #counts = new Map<string, number>();
  readonly #turns = new Turns();

  constructor(scope: Scope, steps: Steps) {
    this.#scope = scope;
    this.#steps = steps;
    for (const record of scope.state.progress.steps.values()) {
      const { key } = record.started;
      if (key === undefined || parentPath(record.path) !== scope.path) continue;
      this.#earlier.set(key, [...(this.#earlier.get(key) ?? []), record]);
    }
  }

  async run<In, Out>(step: KeyedStep, work: Runnable<In, Out>, input: In): Promise<Out> {
    const key = await this.#turns.take(() => digest([step.name, step.key]));
    const record = this.#earlier.get(key)?.shift();
    const error = record?.finished?.error;
    // Code that caught a failure must take the same turn again. Only a new attempt tries anew.
    const { since } = this.#scope.state.progress.attemptAt(this.#scope.path);
    if (record && error && error.code !== 'stopped' && record.started.seq > since) {
      throw new TenonError(error.code, error.message);
    }
    const id = record ? lastId(record.path) : this.#freeId(step.name);
    return this.#steps.run(id, work, input, { ...step, key });
  }

  #freeId(name: string): string {
    for (let count = (this.#counts.get(name) ?? 0) + 1; ; count++) {
      const id = count === 1 ? name : `${name}-${count}`;
      if (this.#steps.recordOf(id) || this.#steps.isTaken(id)) continue;
      this.#counts.set(name, count);
      return id;
    }
  }
}

async function digest(value: unknown): Promise<string> {
  const hash = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(toText(value)));
  return btoa(String.fromCharCode(...new Uint8Array(hash, 0, 15)));
}
