// Lets `search` find in a notebook the lines that `read_file` shows. ripgrep reads only files, so
// each notebook's text is copied to a temporary folder.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readContent } from '../../workspace/edit/read-content.js';
import { MEGABYTE } from '../../workspace/files/read.js';
import type { Found, SearchScope } from '../../workspace/ripgrep.js';

/** Notebooks past this many bytes in all are searched as JSON. */
const MAX_BYTES = 256 * MEGABYTE;

export class NotebookTexts {
  /** By the path of a copy, that of its notebook. */
  readonly #notebooks = new Map<string, string>();
  #folder?: string;

  async add(paths: readonly string[], signal: AbortSignal): Promise<void> {
    let room = MAX_BYTES;
    for (const [index, path] of paths.entries()) {
      if (room <= 0 || signal.aborted) return;
      const content = await readContent(path).catch(() => undefined);
      if (!content) continue;
      room -= content.bytes.length;
      this.#folder ??= await mkdtemp(join(tmpdir(), 'tenon-search-'));
      const copy = join(this.#folder, String(index));
      await writeFile(copy, content.text);
      this.#notebooks.set(copy, path);
    }
  }

  /** Runs `find` in the scope, and replaces what it finds in a notebook by what is in its text. */
  async find<T extends { path: string }>(
    scope: SearchScope,
    find: (scope: SearchScope) => Promise<Found<T>>,
  ): Promise<Found<T>> {
    const found = await find(scope);
    if (!this.#folder) return found;
    const inCopies = await find({ folder: this.#folder, env: scope.env, signal: scope.signal });
    const copied = new Set(this.#notebooks.values());
    const items = [
      ...found.items.filter(({ path }) => !copied.has(path)),
      ...inCopies.items.map((it) => ({
        ...it,
        copy: it.path,
        path: this.#notebooks.get(it.path) ?? it.path,
      })),
    ].sort((a, b) => (a.path === b.path ? 0 : a.path < b.path ? -1 : 1));
    return { ...found, items, truncated: found.truncated || inCopies.truncated };
  }

  async remove(): Promise<void> {
    if (this.#folder) await rm(this.#folder, { recursive: true, force: true });
  }
}
