/** Gives each call of a prompt an id that the provider accepts, in the order of the prompt. */
export class CallIds {
  readonly #accepted: RegExp;
  readonly #taken = new Set<string>();
  readonly #assigned = new Map<string, string[]>();

  constructor(accepted: RegExp) {
    this.#accepted = accepted;
  }

  /** The result depends only on earlier calls, so an id never changes as the prompt grows. */
  forCall(id: string): string {
    let mapped = this.#accepted.test(id) ? id : digest(id);
    for (let salt = 0; this.#taken.has(mapped); salt++) mapped = digest(`${salt} ${id}`);
    this.#taken.add(mapped);
    this.#assigned.set(id, [...(this.#assigned.get(id) ?? []), mapped]);
    return mapped;
  }

  /** Results come in call order, which tells apart calls that share an id. */
  forResult(id: string): string {
    return this.#assigned.get(id)?.shift() ?? id;
  }
}

/** Nine letters and digits, from two FNV-style hashes: cheap enough to repeat for every request. */
export function digest(text: string): string {
  let low = 0x811c9dc5;
  let high = 0x9e3779b9;
  for (let index = 0; index < text.length; index++) {
    low = Math.imul(low ^ text.charCodeAt(index), 0x01000193);
    high = Math.imul(high ^ text.charCodeAt(index), 0x5bd1e995);
  }
  return ((high >>> 12) * 2 ** 32 + (low >>> 0)).toString(36).padStart(9, '0').slice(-9);
}

/** For a call that came without an id. Every provider accepts ids of this form. */
export function newCallId(): string {
  return digest(String(Math.random()));
}
