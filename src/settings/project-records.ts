import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { TenonError } from '../core/errors.js';

// They outlast the ten seconds after which the lock of a killed process goes stale.
const RETRIES = { retries: 150, minTimeout: 10, maxTimeout: 100, randomize: true };

/** A JSON file in Tenon's home with a value for each project's root. It is a stored format. */
export class ProjectRecords<T> {
  readonly #name: string;
  readonly #schema: z.ZodType<T>;

  constructor(name: string, schema: z.ZodType<T>) {
    this.#name = name;
    this.#schema = schema;
  }

  read(home: string, root: string): T | undefined {
    return this.#readAll(join(home, this.#name))[root];
  }

  /** Several Tenons may save at once, and readers see the old file or the new but never a part. */
  async update(home: string, root: string, change: (value: T | undefined) => T): Promise<void> {
    const { default: lockfile } = await import('proper-lockfile');
    const file = join(home, this.#name);
    mkdirSync(home, { recursive: true, mode: 0o700 });
    const unlock = await lockfile.lock(file, { realpath: false, retries: RETRIES });
    try {
      const all = this.#readAll(file);
      const text = JSON.stringify({ ...all, [root]: change(all[root]) }, null, 2);
      writeFileSync(`${file}.new`, `${text}\n`, { mode: 0o600, flush: true });
      renameSync(`${file}.new`, file);
    } finally {
      await unlock();
    }
  }

  #readAll(file: string): Record<string, T> {
    if (!existsSync(file)) return {};
    try {
      const text = new TextDecoder().decode(readFileSync(file));
      return z.record(z.string(), this.#schema).parse(JSON.parse(text));
    } catch (cause) {
      const fix = 'Mend it, or delete it to be asked again.';
      throw new TenonError('usage', `${file} is not the JSON that Tenon saved. ${fix}`, { cause });
    }
  }
}
