/** Runs work one piece at a time, in the order given. A failure holds up no later piece. */
export class Mutex {
  #last: Promise<unknown> = Promise.resolve();

  runExclusive<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#last.then(work);
    this.#last = result.catch(() => undefined);
    return result;
  }

  /** Settles when all the work given so far has. */
  get done(): Promise<unknown> {
    return this.#last;
  }
}

/** One mutex for each key, kept only while it has work. */
export class KeyedMutex {
  readonly #lastByKey = new Map<string, Promise<unknown>>();

  /** Runs `work` once all earlier work on any of these keys has ended. */
  runExclusive<T>(keys: readonly string[], work: () => Promise<T>): Promise<T> {
    const result = Promise.all(keys.map((key) => this.#lastByKey.get(key))).then(work);
    const forget = (): void => {
      for (const key of keys) if (this.#lastByKey.get(key) === ended) this.#lastByKey.delete(key);
    };
    const ended: Promise<unknown> = result.then(forget, forget);
    for (const key of keys) this.#lastByKey.set(key, ended);
    return result;
  }
}
