// Changes several files, all or none. A kill half way cannot be taken back here; undo covers that.
import { existsSync, readFileSync, rmdirSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { messageOf } from '../../core/errors.js';
import { asFileError, FileError, hasCode } from './file-error.js';
import { isInstalled } from './hard-links.js';
import { statFile } from './read.js';
import { copyFile, createFolder, refuseReadOnly, saveFile, temporaryBeside } from './write.js';

/** All paths are real. Nothing may be at `to`, nor at the `path` of a save without `before`. */
export type FileChange =
  | { action: 'save'; path: string; before?: Buffer; after: Buffer }
  | { action: 'move'; path: string; to: string }
  | { action: 'remove'; path: string };

/** Makes the changes. If one fails, those before it are taken back. */
export async function changeFiles(changes: readonly FileChange[]): Promise<void> {
  const transaction = new Transaction();
  for (const change of withRemovalsLast(changes)) {
    try {
      await transaction.apply(change);
    } catch (error) {
      const failure = asFileError(error, change.path) ?? error;
      const stuck = await transaction.rollBack();
      if (stuck.length > 0) {
        const causes = [failure, ...stuck].map(messageOf).join(' ');
        throw new Error(`Only some files were changed, and could not be put back. ${causes}`);
      }
      if (!(failure instanceof FileError)) throw failure;
      throw new FileError(failure.path, failure.problem, `No file was changed. ${failure.advice}`);
    }
  }
  await transaction.commit();
}

/** So that a kill among the other changes leaves no removed file, such as `.env`, under a temporary name. */
function withRemovalsLast(changes: readonly FileChange[]): FileChange[] {
  const filled = new Set(
    changes.flatMap((it) => (it.action === 'remove' ? [] : it.action === 'move' ? it.to : it.path)),
  );
  const canWait = ({ action, path }: FileChange) => action === 'remove' && !filled.has(path);
  return [...changes.filter((it) => !canWait(it)), ...changes.filter(canWait)];
}

class Transaction {
  readonly #reversals: (() => unknown)[] = [];
  /** Removed files wait under temporary names, so that they can return with all their attributes. */
  readonly #setAside: string[] = [];

  apply(change: FileChange): Promise<void> {
    switch (change.action) {
      case 'save':
        return this.#save(change.path, change.before, change.after);
      case 'move':
        return this.#move(change.path, change.to);
      case 'remove':
        return this.#remove(change.path);
    }
  }

  async commit(): Promise<void> {
    for (const path of this.#setAside) await rm(path, { force: true });
  }

  /** Returns the errors of what could not be taken back. */
  async rollBack(): Promise<unknown[]> {
    const errors: unknown[] = [];
    for (const reverse of this.#reversals.toReversed()) {
      try {
        await reverse();
      } catch (error) {
        errors.push(asFileError(error) ?? error);
      }
    }
    return errors;
  }

  async #save(path: string, before: Buffer | undefined, after: Buffer): Promise<void> {
    if (!before) await this.#makeRoomFor(path);
    else if (!readFileSync(path).equals(before)) {
      throw new FileError(path, 'changed meanwhile, or is a hard link to another of the files');
    }
    await saveFile(path, after);
    this.#reversals.push(() => (before ? saveFile(path, before) : rm(path)));
  }

  async #move(path: string, to: string): Promise<void> {
    refuseReadOnly(path, statFile(path));
    await this.#makeRoomFor(to);
    try {
      // An installed file may be a hard link into a shared store, which a later edit would reach.
      if (!isInstalled(path)) return await this.#rename(path, to);
    } catch (error) {
      if (!hasCode(error, 'EXDEV')) throw asFileError(error, to) ?? error;
    }
    this.#reversals.push(() => rm(to, { force: true }));
    copyFile(path, to);
    await this.#remove(path);
  }

  async #remove(path: string): Promise<void> {
    refuseReadOnly(path, statFile(path));
    const aside = temporaryBeside(path);
    await this.#rename(path, aside);
    this.#setAside.push(aside);
  }

  async #rename(from: string, to: string): Promise<void> {
    await rename(from, to);
    this.#reversals.push(() => rename(to, from));
  }

  async #makeRoomFor(path: string): Promise<void> {
    if (existsSync(path)) throw new FileError(path, 'already exists');
    const missing: string[] = [];
    for (let it = dirname(path); !existsSync(it); it = dirname(it)) missing.push(it);
    this.#reversals.push(() => {
      for (const folder of missing.filter((it) => existsSync(it))) rmdirSync(folder);
    });
    await createFolder(dirname(path));
  }
}
