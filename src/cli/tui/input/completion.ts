import { type Choice, Choices, matching } from './choices.js';
import type { Field } from './field.js';

/** The list of files is read again when it is older than this. */
const FRESH_MS = 5_000;

export interface Sources {
  /** Each label and value is a command with its slash. */
  commands(): Choice<string>[];
  files(): Promise<string[]>;
  /** The files have arrived. */
  onChange(): void;
}

export type Offer = { typed: string; isCommand: boolean; choices: Choices<string> };

/** What could finish the `/command` or the `@file` before the cursor. */
export class Completion {
  readonly #sources: Sources;
  #files: Choice<string>[] = [];
  #readAt = 0;

  constructor(sources: Sources) {
    this.#sources = sources;
  }

  offerFor({ shown, beforeCursor }: Field): Offer | undefined {
    const isCommand = /^\/\S*$/.test(shown) && beforeCursor === shown;
    const typed = isCommand ? shown : /(?<=^|[\s(])@[^\s@]*$/.exec(beforeCursor.slice(-500))?.[0];
    if (!typed) return undefined;
    const found = isCommand ? this.#commandsLike(typed) : this.#filesLike(typed.slice(1));
    const exactFirst = found.sort((a, b) => Number(b.value === typed) - Number(a.value === typed));
    return found.length > 0 ? { typed, isCommand, choices: new Choices(exactFirst) } : undefined;
  }

  /** Enter runs the first of these, so a mere likeness is not enough. */
  #commandsLike(typed: string): Choice<string>[] {
    return this.#sources.commands().filter(({ value }) => value.startsWith(typed.toLowerCase()));
  }

  #filesLike(query: string): Choice<string>[] {
    if (Date.now() - this.#readAt > FRESH_MS && (query === '' || this.#readAt === 0)) {
      this.#readAt = Date.now();
      this.#read().catch(() => undefined);
    }
    const wanted = query.toLowerCase();
    const isNamedSo = ({ label }: Choice<string>): number =>
      Number(label.toLowerCase().startsWith(wanted, label.lastIndexOf('/') + 1));
    return matching(this.#files, query).sort((a, b) => isNamedSo(b) - isNamedSo(a));
  }

  async #read(): Promise<void> {
    const paths = (await this.#sources.files()).sort((a, b) => a.length - b.length);
    this.#files = paths.map((path) => {
      return { label: path, value: /[\s@]|[,.;:!?)]$/.test(path) ? `@"${path}"` : `@${path}` };
    });
    this.#sources.onChange();
  }
}
