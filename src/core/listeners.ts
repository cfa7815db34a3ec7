/** Listeners that may be in other processes too. */
export type Channel<T = void> = Pick<Listeners<T>, 'add' | 'notify'>;

/** Callbacks grouped by thread. */
export class Listeners<T = void> {
  readonly #byThread = new Map<string, Set<(value: T) => void>>();

  /** Returns the function that removes the listener. */
  add(threadId: string, listener: (value: T) => void): () => void {
    const listeners = this.#byThread.get(threadId) ?? new Set();
    this.#byThread.set(threadId, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.#byThread.delete(threadId);
    };
  }

  get threadIds(): string[] {
    return [...this.#byThread.keys()];
  }

  notify(threadId: string, value: T): void {
    for (const listener of this.#byThread.get(threadId) ?? []) listener(value);
  }
}
