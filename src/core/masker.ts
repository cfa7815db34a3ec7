/** A line of a secret, such as a private key's, is masked by itself if it is this long. */
const MIN_LINE = 16;

/** Replaces secrets, as they are and as programs commonly encode them, by their names. */
export class Masker {
  /** Longest first, so that one that holds another is masked whole. */
  readonly #forms: [form: string, name: string][];

  constructor(secrets: readonly (readonly [name: string, value: string])[] = []) {
    this.#forms = secrets
      .flatMap(([name, value]) => formsOf(value).map((form): [string, string] => [form, name]))
      .sort(([a], [b]) => b.length - a.length);
  }

  get isEmpty(): boolean {
    return this.#forms.length === 0;
  }

  /** The forms that these bytes hold. */
  find(bytes: { includes(form: string): boolean }): [form: string, name: string][] {
    return this.#forms.filter(([form]) => bytes.includes(form));
  }

  text(text: string): string {
    return this.#forms.reduce(
      (masked, [form, name]) => masked.replaceAll(form, () => `[secret ${name}]`),
      text,
    );
  }

  /** Every string in a JSON value. */
  value<T>(value: T): T {
    if (this.isEmpty || value === undefined) return value;
    return JSON.parse(
      JSON.stringify(value, (_key, it) => (typeof it === 'string' ? this.text(it) : it)),
    );
  }

  /** For text that comes in pieces: whatever could be the start of a secret waits for the next. */
  stream(write: (text: string) => void): { push(text: string): void; end(): void } {
    let held = '';
    const release = (length: number): void => {
      if (length > 0) write(this.text(held.slice(0, length)));
      held = held.slice(length);
    };
    return {
      push: (text) => {
        held += text;
        release(this.#safeLength(held));
      },
      end: () => release(held.length),
    };
  }

  /** The longest start of a text that no secret, whole or begun, reaches beyond. */
  #safeLength(text: string): number {
    let length = text.length;
    for (let at = length - 1; at >= 0 && length - at <= (this.#forms[0]?.[0].length ?? 0); at--) {
      const crosses = ([form]: [string, string]): boolean =>
        form[0] === text[at] &&
        at + form.length > length &&
        form.startsWith(text.slice(at, at + form.length));
      if (this.#forms.some(crosses)) length = at;
    }
    return length;
  }
}

function formsOf(value: string): string[] {
  const secret = value.trim();
  const lines = secret
    .split(/\r?\n/)
    .filter((line) => line.length >= MIN_LINE && !line.startsWith('-----'));
  // The last characters of Base64 depend on what follows.
  const bytes = Array.from(new TextEncoder().encode(secret), (it) => String.fromCharCode(it));
  const base64 = btoa(bytes.join('')).slice(0, 4 * Math.floor(bytes.length / 3));
  return [
    ...new Set([
      secret,
      base64,
      encodeURIComponent(secret),
      JSON.stringify(secret).slice(1, -1),
      ...lines,
    ]),
  ];
}
