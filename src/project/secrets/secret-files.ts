import { join } from 'node:path';
import { FolderIndex } from '../../workspace/files/folder-index.js';
import { listFolder } from '../../workspace/files/folders.js';
import { isInside } from '../../workspace/paths.js';
import type { ProjectEnvironment } from '../environment.js';
import { isSecretFile } from '../gate/secrets.js';
import type { Folders } from '../sandbox/folders.js';

/** Between commands, the next scan waits this many times as long as the last one took. */
const SCAN_INTERVAL_FACTOR = 50;

/** Knows which files of the project and the added folders may hold secrets. */
export class SecretFiles {
  readonly #environment: ProjectEnvironment;
  readonly #index: FolderIndex;
  /**
   * Secret files known without a scan: those that a call named, and those in the root or the cwd.
   */
  readonly #named = new Set<string>();
  /**
   * When the next scan is due. Infinite until the first tool call, so that start-up never waits.
   */
  #nextScanAt = Number.POSITIVE_INFINITY;

  constructor(environment: ProjectEnvironment, folders: Folders) {
    this.#environment = environment;
    this.#index = new FolderIndex(
      // Do not scan a whole home folder: it is too large, and the sandbox hides its usual secrets.
      () => folders.all.filter((folder) => !isInside(folder, folders.userHome)),
      (name) => isSecretFile(name) || name === 'config',
      (folder) => folder === environment.home,
    );
  }

  /**
   * Notes the paths that a call is about to touch. `mayChangeAny` forces a scan at the next `list`.
   */
  noteCall(paths: readonly string[], mayChangeAny: boolean): void {
    for (const path of paths.filter(isSecretFile)) this.#named.add(path);
    if (mayChangeAny || this.#nextScanAt === Number.POSITIVE_INFINITY) this.#nextScanAt = 0;
  }

  readonly list = async (): Promise<string[]> => {
    if (this.#nextScanAt === Number.POSITIVE_INFINITY) return this.#listWithoutScan();
    const began = performance.now();
    if (began >= this.#nextScanAt) {
      await this.#index.refresh('sources');
      this.#nextScanAt = began + SCAN_INTERVAL_FACTOR * (performance.now() - began);
    }
    // Always list the top folders: a running command may have created `.env` since the last scan.
    return [...this.#listWithoutScan(), ...this.#index.noted.filter(isSecretFile)];
  };

  close(): void {
    this.#index.close();
  }

  #listWithoutScan(): string[] {
    const { root, cwd } = this.#environment.place;
    const paths = [root, cwd].flatMap((it) => listFolder(it).map((name) => join(it, name)));
    for (const path of paths.filter(isSecretFile)) this.#named.add(path);
    return [...this.#named];
  }
}
