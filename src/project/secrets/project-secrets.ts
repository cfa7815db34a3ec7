import { statSync } from 'node:fs';
import { resolve, sep } from 'node:path';
import type { JsonObject } from '../../core/json.js';
import { Masker } from '../../core/masker.js';
import { readStart } from '../../workspace/files/read.js';
import { MAX_SECRET_FILE_BYTES, secretsIn } from './find-secrets.js';

/** File times are coarse, so a file this fresh could change again and keep its times. */
const FRESH_MS = 50;

/** Every secret that a project's files have held since it was opened. None is ever forgotten. */
export class ProjectSecrets {
  readonly #root: string;
  readonly #listFiles: () => Promise<readonly string[]>;
  /** By path, the state in which each file was last read. */
  readonly #versions = new Map<string, string>();
  readonly #secrets = new Map<string, readonly [string, string]>();
  #masker?: Masker;

  /** `listFiles` gives the paths of the secret files. `given` are secrets from elsewhere. */
  constructor(
    root: string,
    listFiles: () => Promise<readonly string[]>,
    given: readonly (readonly [name: string, value: string])[] = [],
  ) {
    this.#root = root;
    this.#listFiles = listFiles;
    for (const secret of given) this.#add(secret);
  }

  /** The same object until another secret is found. */
  get masker(): Masker {
    this.#masker ??= new Masker([...this.#secrets.values()]);
    return this.#masker;
  }

  /**
   * For a question about a call. The model knows what is in the call's input, and must not be able
   * to hide a part of a command from the user by first writing it into `.env`.
   */
  maskerExcept(input: JsonObject): Masker {
    const known = Object.values(input).map(String).join('\n');
    if (this.masker.text(known) === known) return this.masker;
    const isUnknown = (secret: readonly [string, string]) =>
      new Masker([secret]).text(known) === known;
    return new Masker([...this.#secrets.values()].filter(isUnknown));
  }

  /** Reads the files that are new or have changed. It never throws. */
  async refresh(): Promise<void> {
    let paths: readonly string[];
    try {
      paths = await this.#listFiles();
    } catch {
      paths = [...this.#versions.keys()];
    }
    for (const path of paths) {
      try {
        this.#read(resolve(this.#root, path));
      } catch {
        // The file is gone, or tools cannot read it either. The next refresh tries again.
      }
    }
  }

  #read(path: string): void {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile()) return;
    const version = [stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs].join();
    if (this.#versions.get(path) === version) return;
    const isFresh = Math.abs(Date.now() - stats.ctimeMs) < FRESH_MS;
    // Masking a password that is also a folder above the project would break every absolute path.
    const folders = this.#root.split(sep);
    for (const secret of secretsIn(path, readStart(path, MAX_SECRET_FILE_BYTES).bytes))
      if (!folders.includes(secret[1])) this.#add(secret);
    this.#versions.set(path, isFresh ? '' : version);
  }

  #add(secret: readonly [string, string]): void {
    const key = secret.join('=');
    if (this.#secrets.has(key)) return;
    this.#secrets.set(key, secret);
    this.#masker = undefined;
  }
}
