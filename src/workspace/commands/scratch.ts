import { randomUUID } from 'node:crypto';
import { mkdirSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { cleanUpAtExit } from '../../system/process-watchdog.js';

const MAX_FILES = 32;

/** A private temporary folder. It exists only once it is needed. */
export class Scratch {
  readonly path = join(realpathSync.native(tmpdir()), `tenon-${randomUUID().slice(0, 13)}`);
  #files = 0;
  #isRemoved = false;
  #unwatch?: () => void;

  create(): string {
    if (this.#isRemoved) throw new Error('The scratch folder has been removed.');
    this.#unwatch ??= cleanUpAtExit(this.path);
    mkdirSync(this.path, { recursive: true, mode: 0o700 });
    return this.path;
  }

  /** The path for a new file. Only the newest `MAX_FILES` are kept. */
  nextFile(): string {
    this.create();
    this.#files += 1;
    rmSync(this.#file(this.#files - MAX_FILES), { force: true });
    return this.#file(this.#files);
  }

  remove(): void {
    this.#isRemoved = true;
    try {
      rmSync(this.path, { recursive: true, force: true });
      this.#unwatch?.();
    } catch {
      // A command left a read-only folder in it. The watchdog removes it by force at exit.
    }
  }

  #file(number: number): string {
    return join(this.path, `output-${number}.txt`);
  }
}
