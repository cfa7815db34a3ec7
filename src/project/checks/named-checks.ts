// Stores the checks that the model has named for a project, so that later runs use them too.
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { saveFile } from '../../workspace/files/write.js';
import { nameFor } from '../../workspace/sandbox/layout.js';
import type { Command } from './detect-checks.js';

/** A stored format. */
const Stored = z.object({
  version: z.literal(1),
  checks: z.array(z.object({ command: z.string(), folder: z.string() })),
});

export class NamedChecks {
  private readonly file: string;

  constructor(home: string, root: string) {
    this.file = join(home, 'checks', `${nameFor(root)}.json`);
  }

  list(): Command[] {
    if (!existsSync(this.file)) return [];
    try {
      return Stored.parse(JSON.parse(readFileSync(this.file, 'utf8').trim())).checks;
    } catch {
      throw new Error(
        `${this.file} is damaged. Delete it, and the model can name the checks again.`,
      );
    }
  }

  /** Replaces any named check of the same folder. */
  async save(check: Command): Promise<void> {
    const checks = [...this.list().filter(({ folder }) => folder !== check.folder), check];
    mkdirSync(dirname(this.file), { recursive: true, mode: 0o700 });
    await saveFile(this.file, Buffer.from(`${JSON.stringify({ version: 1, checks }, null, 2)}\n`));
  }
}
