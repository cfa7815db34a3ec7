import { appendFileSync, closeSync, fstatSync, mkdirSync, openSync, readSync } from 'node:fs';
import { dirname } from 'node:path';
import * as z from 'zod';
import { tryParse } from '../../../models/json-text.js';

/** Only this much of the file's end is read, so that a long history never slows startup. */
const READ_BYTES = 2_000_000;
const MAX_ENTRY = 100_000;

/** One line of history.jsonl. This is a stored format. */
const entry = z.object({ project: z.string(), text: z.string() });

/**
 * The prompts that the user has typed in one project. Several processes may append to the file at
 * once.
 */
export class PromptHistory {
  readonly #file: string;
  readonly #project: string;

  constructor(file: string, project: string) {
    this.#file = file;
    this.#project = project;
  }

  /**
   * Returns the prompts, latest first and without duplicates. Skips lines that a crash truncated.
   */
  read(): string[] {
    const entries = this.#tail()
      .split('\n')
      .flatMap((line) => (line && entry.safeParse(tryParse(line)).data) || []);
    const own = entries.filter(({ project }) => project === this.#project);
    return [...new Set(own.map(({ text }) => text).reverse())];
  }

  add(text: string): void {
    if (!text.trim() || text.length > MAX_ENTRY) return;
    mkdirSync(dirname(this.#file), { recursive: true, mode: 0o700 });
    // The newline goes first, so that an entry is never appended to a truncated one.
    const line = `\n${JSON.stringify({ project: this.#project, text })}`;
    appendFileSync(this.#file, line, { mode: 0o600 });
  }

  #tail(): string {
    let file: number | undefined;
    try {
      file = openSync(this.#file, 'r');
      const { size } = fstatSync(file);
      const bytes = Buffer.alloc(Math.min(size, READ_BYTES));
      readSync(file, bytes, { position: size - bytes.length });
      return bytes.toString();
    } catch {
      return '';
    } finally {
      if (file !== undefined) closeSync(file);
    }
  }
}
