import { join } from 'node:path';
import { FolderIndex } from '../../workspace/files/folder-index.js';
import { listFolder } from '../../workspace/files/folders.js';
import { isInside } from '../../workspace/paths.js';
import type { Folders } from '../confinement/folders.js';
import { isSecretFile } from '../gate/secrets.js';
import type { Surroundings } from '../surroundings.js';

/** Between commands, the next scan waits this many times as long as the last one took. */
const SCAN_INTERVAL_FACTOR = 50;

/** Knows which files of the project and the added folders may hold secrets. */
export class SecretFiles {
  readonly #surroundings: Surroundings;
  readonly #index: FolderIndex;
  /** Files that a call has named, and those at the top, which are known without a search. */
  readonly #named = new Set<string>();
  /** When the index is next due. Not before the first call, so that no launch waits for it. */
  #due = Number.POSITIVE_INFINITY;

  constructor(surroundings: Surroundings, folders: Folders) {
    this.#surroundings = surroundings;
    this.#index = new FolderIndex(
      // A whole home is too much to search, and its usual secrets are hidden.
      () => folders.all.filter((folder) => !isInside(folder, folders.userHome)),
      (name) => isSecretFile(name) || name === 'config',
      (folder) => folder === surroundings.home,
    );
  }

  /** A call is about to touch these paths. If it `mayChangeAny`, the next list is made afresh. */
  noteCall(paths: readonly string[], mayChangeAny: boolean): void {
    for (const path of paths.filter(isSecretFile)) this.#named.add(path);
    if (mayChangeAny || this.#due === Number.POSITIVE_INFINITY) this.#due = 0;
  }

  readonly list = async (): Promise<string[]> => {
    if (this.#due === Number.POSITIVE_INFINITY) return this.#atTop();
    const began = performance.now();
    if (began >= this.#due) {
      await this.#index.refresh('sources');
      this.#due = began + SCAN_INTERVAL_FACTOR * (performance.now() - began);
    }
    // On a busy machine the next scan may be far off, and a running command may have made `.env`.
    return [...this.#atTop(), ...this.#index.noted.filter(isSecretFile)];
  };

  close(): void {
    this.#index.close();
  }

  #atTop(): string[] {
    const { root, cwd } = this.#surroundings.place;
    const paths = [root, cwd].flatMap((it) => listFolder(it).map((name) => join(it, name)));
    for (const path of paths.filter(isSecretFile)) this.#named.add(path);
    return [...this.#named];
  }
}
