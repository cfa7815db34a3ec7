import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { unescapePath } from '../files/escaped-path.js';
import { hasCode } from '../files/file-error.js';
import type { FileState, UntrustedDisk } from './untrusted-disk.js';

/** Moves files to where git will not use them, and writes replacements. It deletes nothing. */
export class Quarantine {
  constructor(
    private readonly disk: UntrustedDisk,
    private readonly folder: string,
  ) {}

  /** Returns the new path of the file or folder. */
  moveAway(path: string): string {
    this.#prepare(path);
    const name = `${basename(path)
      .replace(/[^\w.-]/g, '_')
      .slice(0, 100)}.blocked-${unique()}`;
    try {
      fs.mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      move(path, join(this.folder, name));
      return join(this.folder, name);
    } catch {
      // Fall back to renaming it in place. Git and the guard both ignore a `.sample` file.
      const beside = join(dirname(path), `${name}.sample`);
      fs.renameSync(unescapePath(path), unescapePath(beside));
      return beside;
    }
  }

  /** Replaces a file atomically. Does nothing if the state has no content. */
  write(path: string, { type, content, mode }: FileState): void {
    if (!content) return;
    this.#prepare(path);
    const temporary = unescapePath(join(dirname(path), `.tenon-${unique()}.sample`));
    if (type === 'link') fs.symlinkSync(content, temporary);
    else {
      fs.writeFileSync(temporary, content, { flag: 'wx', mode: 0o600 });
      fs.chmodSync(temporary, mode & 0o777);
    }
    fs.renameSync(temporary, unescapePath(path));
  }

  /** Restores the content that the user was shown if possible, since `keptAt` may have changed. */
  restoreFile(path: string, state: FileState, keptAt: string): void {
    this.#prepare(path);
    if (this.disk.read(path)) this.moveAway(path);
    if (state.content) this.write(path, state);
    else move(keptAt, path);
  }

  #prepare(path: string): void {
    // If a parent folder became a link, the path could lead to any of the user's files.
    if (!this.disk.isReal(dirname(path)))
      throw new Error(`Could not change ${path}: its folder is gone, or has become a link.`);
    this.disk.regainAccess(dirname(path));
    // Moving a folder rewrites its `..` entry, which needs write access to it.
    if (this.disk.read(path)?.type === 'folder') this.disk.regainAccess(path);
  }
}

function unique(): string {
  return randomBytes(6).toString('hex');
}

/** Between file systems, only files and links can be moved. */
function move(source: string, target: string): void {
  const [from, to] = [unescapePath(source), unescapePath(target)];
  try {
    fs.renameSync(from, to);
  } catch (error) {
    if (!hasCode(error, 'EXDEV')) throw error;
    const stats = fs.lstatSync(from);
    if (stats.isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(from, 'buffer'), to);
    else if (stats.isFile()) fs.copyFileSync(from, to, fs.constants.COPYFILE_EXCL);
    else throw error;
    fs.unlinkSync(from);
  }
}
