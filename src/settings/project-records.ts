import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { TenonError } from '../core/errors.js';
import { updateFile } from '../system/update-file.js';

/** A JSON file in Tenon's home with a value for each project's root, or each server. It is a stored format. */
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

  update(home: string, root: string, change: (value: T | undefined) => T): Promise<void> {
    const file = join(home, this.#name);
    return updateFile(file, () => {
      const all = this.#readAll(file);
      return `${JSON.stringify({ ...all, [root]: change(all[root]) }, null, 2)}\n`;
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
