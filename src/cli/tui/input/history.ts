import { appendFileSync, closeSync, fstatSync, mkdirSync, openSync, readSync } from 'node:fs';
import { dirname } from 'node:path';
import * as z from 'zod';
import { tryParse } from '../../../models/json-text.js';

/** Only the end of the file is read, so a long history never slows the start. */
const READ_BYTES = 2_000_000;
const MAX_ENTRY = 100_000;

/** One on each line. This is a stored format. */
const entry = z.object({ project: z.string(), text: z.string() });

/** What the user has typed in one project. Several Tenons may add to the file at once. */
export class History {
  readonly #file: string;
  readonly #project: string;

  constructor(file: string, project: string) {
    this.#file = file;
    this.#project = project;
  }

  /** Latest first, each once. A line that a crash cut short is passed over. */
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
    // The break comes first, so that no entry is ever joined to one that was cut short.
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
