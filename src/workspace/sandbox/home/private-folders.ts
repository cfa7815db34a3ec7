import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { clearPathFor } from '../../files/untrusted.js';
import { isInside } from '../../paths.js';
import { digestOf, type PrivateHome, storeOf } from '../layout.js';

/** The folder of the layer that stands in for one of the home's `folders`. */
export function privateFolderFor(home: PrivateHome, folder: string): string {
  const path = join(storeOf(home, folder), 'files');
  mkdirSync(path, { recursive: true });
  return path;
}

/**
 * Returns where a path of the private home is stored, after creating its parent folders and removing
 * any links among them. Undefined if the path is outside the private home.
 */
export function preparePath(home: PrivateHome, path: string): string | undefined {
  const folder = home.folders.findLast((it) => isInside(it, path) && it !== path);
  return folder && clearPathFor(privateFolderFor(home, folder), relative(folder, path), 'file');
}

/**
 * Puts the copies of the user's settings into a private home, while nothing runs in it. What a
 * command has changed in one, as with `git config --global`, stays until the user changes theirs.
 */
export function installSettings(home: PrivateHome): void {
  const record = join(home.layer, 'copied');
  const earlier = new Set(existsSync(record) ? readFileSync(record, 'utf8').split('\0') : []);
  const lines = Object.entries(home.files).map(([path, text]) => lineFor(path, text));
  for (const line of earlier) {
    const kept =
      line && !lines.includes(line) && preparePath(home, line.slice(line.indexOf(' ') + 1));
    if (kept) rmSync(kept, { force: true });
  }
  for (const [path, text] of Object.entries(home.files)) {
    const kept = preparePath(home, path);
    if (!kept || (earlier.has(lineFor(path, text)) && existsSync(kept))) continue;
    rmSync(kept, { force: true });
    writeFileSync(kept, text, { flag: 'wx' });
  }
  writeFileSync(record, lines.join('\0'));
}

function lineFor(path: string, text: string): string {
  return `${digestOf(text)} ${path}`;
}
