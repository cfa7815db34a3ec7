/** What the core needs of Node's `AsyncLocalStorage`, which browsers do not have. */
interface Storage<Value> {
  getStore(): Value | undefined;
  run<T>(value: Value | undefined, work: () => T): T;
}

/** A value that follows the code through its asynchronous calls. */
export class AsyncContext<Value> {
  // The storage is global, because a user's code may import another copy of Tenon than the one
  // that runs it.
  readonly #globals = globalThis as Record<symbol, Storage<Value> | undefined>;
  readonly #key: symbol;

  constructor(name: string) {
    this.#key = Symbol.for(name);
  }

  get(): Value | undefined {
    return this.#globals[this.#key]?.getStore();
  }

  /** Sets the value for `work`, and for all that it starts. */
  enter<T>(createStorage: () => Storage<Value>, value: Value, work: () => T): T {
    const storage = this.#globals[this.#key] ?? createStorage();
    this.#globals[this.#key] = storage;
    return storage.run(value, work);
  }

  /** Replaces the value for `work`. Outside `enter` it only calls `work`, and costs nothing. */
  update<T>(value: Value | undefined, work: () => T): T {
    const storage = this.#globals[this.#key];
    return storage?.getStore() ? storage.run(value, work) : work();
  }
}
