import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { TenonError } from '../core/errors.js';
import { updateFile } from '../system/update-file.js';

/**
 * A JSON file in Tenon's home that maps a key, such as a project's root or a server's address, to a
 * value. This is a stored format.
 */
export class RecordFile<T> {
  readonly #name: string;
  readonly #schema: z.ZodType<T>;

  constructor(name: string, schema: z.ZodType<T>) {
    this.#name = name;
    this.#schema = schema;
  }

  read(home: string, key: string): T | undefined {
    return this.#readAll(join(home, this.#name))[key];
  }

  update(home: string, key: string, change: (value: T | undefined) => T): Promise<void> {
    const file = join(home, this.#name);
    return updateFile(file, () => {
      const all = this.#readAll(file);
      return `${JSON.stringify({ ...all, [key]: change(all[key]) }, null, 2)}\n`;
    });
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
