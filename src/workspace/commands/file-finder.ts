import { type Dirent, readdirSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { isPresent } from '../files/folders.js';
import { isFolder, realPath } from '../paths.js';

const MAX_ENTRIES = 100_000;
/** These folders are huge, and hold other people's published files, or nothing that is readable. */
const NOT_SEARCHED = /\/(node_modules|site-packages|\.git\/(.*\/)?objects)$/s;

/** Finds out which files a command would reach. It throws rather than look at too many. */
export class FileFinder {
  #entriesLeft = MAX_ENTRIES;

  /** Expands a glob of `*` and `?`. It may return more paths than the shell would, but never fewer. */
  expand(folder: string, pattern: string): string[] {
    let paths = [''];
    for (const [index, segment] of pattern.split('/').entries()) {
      const parents = index === 0 ? paths : paths.map((path) => `${path}/`);
      paths = parents.flatMap((parent) => {
        if (!/[*?]/.test(segment)) return [parent + segment];
        const names = this.#list(followPath(folder, parent)).map((entry) => entry.name);
        // Before version 5.2, bash lets `.*` match the parent folder.
        return ['..', ...names].filter(matcher(segment)).map((name) => parent + name);
      });
      paths = paths.filter((path) => isPresent(isAbsolute(path) ? path : `${folder}/${path}`));
    }
    return paths;
  }

  /** Every file below a folder. Links are not followed. */
  *filesBelow(folder: string): Generator<string> {
    for (const entry of this.#list(folder)) {
      const path = join(folder, entry.name);
      if (entry.isFile()) yield path;
      if (entry.isDirectory() && !NOT_SEARCHED.test(path)) yield* this.filesBelow(path);
    }
  }

  #list(folder: string): Dirent[] {
    const entries = isFolder(folder) ? readdirSync(folder, { withFileTypes: true }) : [];
    this.#entriesLeft -= entries.length;
    if (this.#entriesLeft < 0) throw new Error(`it reaches over ${MAX_ENTRIES} files`);
    return entries;
  }
}

function matcher(segment: string): (name: string) => boolean {
  // How much `?` matches depends on the locale, so it counts as `*`.
  const pieces = segment.split(/[*?]+/);
  if (pieces.length > 4) throw new Error('its pattern has too many wildcards');
  const escaped = pieces.map((piece) => piece.replace(/[^\w]/g, '\\$&'));
  const regex = new RegExp(
    `^${segment.startsWith('.') ? '' : '(?!\\.)'}${escaped.join('.*')}$`,
    's',
  );
  return (name) => regex.test(name);
}

/** The real path as the kernel finds it, for which `link/..` is the parent of the link's target. */
export function followPath(folder: string, path: string): string {
  return path.split('/').reduce(realPath, isAbsolute(path) ? '/' : folder);
}
