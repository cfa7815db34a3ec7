import { createHash, randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';

/** A tool as a server lists it. Only the name must be valid. */
export const listedTool = z.object({
  name: z.string().min(1),
  description: z.string().optional().catch(undefined),
  inputSchema: z.unknown().optional(),
  annotations: z.object({ readOnlyHint: z.boolean().optional() }).optional().catch(undefined),
});

export type ListedTool = z.infer<typeof listedTool>;

/**
 * Caches one server's tool list on disk. Without the cache, the next start waits for the server.
 */
export class ToolCache {
  readonly #file: string;

  /** Only a hash of `identity` is stored, since it may hold a token. */
  constructor(folder: string, identity: unknown) {
    const digest = createHash('sha256').update(JSON.stringify(identity)).digest('hex');
    this.#file = join(folder, `${digest.slice(0, 32)}.json`);
  }

  read(): ListedTool[] | undefined {
    try {
      return z.array(listedTool).parse(JSON.parse(readFileSync(this.#file, 'utf8')));
    } catch {
      return undefined;
    }
  }

  write(tools: readonly ListedTool[]): void {
    const draft = `${this.#file}.${randomUUID()}`;
    try {
      mkdirSync(dirname(draft), { recursive: true, mode: 0o700 });
      writeFileSync(draft, JSON.stringify(tools), { mode: 0o600 });
      renameSync(draft, this.#file);
    } catch {
      // The next start waits for the server again.
    }
  }
}
