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
