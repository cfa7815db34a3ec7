import { TenonError } from './errors.js';
import type { StepRecord } from './folds/progress.js';
import { lastId, parentPath } from './paths.js';
import type { Scope } from './scope.js';
import type { Runnable, StepOptions, Steps } from './steps.js';
import { toText } from './to-text.js';
import { Turns } from './turns.js';

export interface KeyedStep extends StepOptions {
  /** Its id starts with this. */
  name: string;
  /** What it is asked to do. */
  key: unknown;
  isCall?: boolean;
  /** It goes on with the conversation of the thread's other steps that give the same name here. */
  conversation?: string;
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
  #count = 0;
  readonly #turns = new Turns();

  constructor(scope: Scope, steps: Steps) {
    this.#scope = scope;
    this.#steps = steps;
    for (const record of scope.state.progress.steps.values()) {
      const { key } = record.started;
      if (key === undefined || parentPath(record.path) !== scope.path) continue;
      this.#count++;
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
    const { claimed } = this.#scope;
    const lock = `conversation ${step.conversation}`;
    if (claimed.has(lock)) {
      throw new TenonError(
        'thread-busy',
        `${step.name} is still at work on this thread's last call.`,
      );
    }
    if (step.conversation !== undefined) claimed.add(lock);
    try {
      return await this.#steps.run(id, work, input, { ...step, key });
    } finally {
      claimed.delete(lock);
    }
  }

  /** No step of another task has had it, so its conversation is new. */
  #freeId(name: string): string {
    const id = `${name}~${this.#scope.state.progress.startSeq}.${++this.#count}`;
    return this.#steps.recordOf(id) ? this.#freeId(name) : id;
  }
}

async function digest(value: unknown): Promise<string> {
  const hash = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(toText(value)));
  return btoa(String.fromCharCode(...new Uint8Array(hash, 0, 15)));
}
