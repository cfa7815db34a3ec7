import { createHash } from 'node:crypto';
import { relative } from 'node:path';
import type { Memo } from '../core/tool-result.js';

const PREFIX = 'file:';
const MAX_CACHED_BYTES = 2 * 1024 * 1024;
const MAX_CACHED_FILES = 64;

/** The version of each file that the model last saw, so that it cannot erase a later one. */
export class FileVersions {
  readonly #root: string;
  #hashes = new Map<string, string>();
  /** Content by hash, oldest first. It serves only to show what has changed since. */
  readonly #cache = new Map<string, Buffer>();
  #cachedBytes = 0;

  constructor(root: string) {
    this.#root = root;
  }

  restore(memo: Memo): void {
    this.#hashes = new Map(Object.entries(memo).filter(([key]) => key.startsWith(PREFIX)));
  }

  /** Notes that the model knows this content, and gives the memo entry that says so. */
  record(path: string, bytes: Buffer): Memo {
    const hash = hashOf(bytes);
    this.#hashes.set(this.#key(path), hash);
    this.#keep(hash, bytes);
    return { [this.#key(path)]: hash };
  }

  compare(path: string, bytes: Buffer): 'unseen' | 'same' | 'changed' {
    const hash = this.#hashes.get(this.#key(path));
    if (hash === undefined) return 'unseen';
    return hash === hashOf(bytes) ? 'same' : 'changed';
  }

  /** The content that the model saw, while it is still at hand. */
  lastSeen(path: string): Buffer | undefined {
    return this.#cache.get(this.#hashes.get(this.#key(path)) ?? '');
  }

  #key(path: string): string {
    return PREFIX + relative(this.#root, path);
  }

  #keep(hash: string, bytes: Buffer): void {
    if (bytes.length > MAX_CACHED_BYTES / 4 || this.#cache.has(hash)) return;
    this.#cache.set(hash, bytes);
    this.#cachedBytes += bytes.length;
    for (const [oldest, { length }] of this.#cache) {
      if (this.#cachedBytes <= MAX_CACHED_BYTES && this.#cache.size <= MAX_CACHED_FILES) return;
      this.#cache.delete(oldest);
      this.#cachedBytes -= length;
    }
  }
}

function hashOf(bytes: Buffer): string {
  return createHash('sha256').update(bytes).digest('hex').slice(0, 16);
}
