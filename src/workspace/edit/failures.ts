const MAX_FAILURES = 20;

/** The parts of one change that failed, to be reported in one error. */
export class Failures {
  readonly #messages: string[] = [];

  get count(): number {
    return this.#messages.length;
  }

  /** No more should be looked for, since explaining each takes time and tokens. */
  get isFull(): boolean {
    return this.count >= MAX_FAILURES;
  }

  add(message: string): void {
    this.#messages.push(message);
  }

  toError(note = ''): Error {
    const rest = this.isFull && 'Whatever follows these was not checked.';
    return new Error([...this.#messages, rest, note].filter(Boolean).join('\n'));
  }
}
