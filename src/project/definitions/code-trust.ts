import { createHash } from 'node:crypto';
import { basename, join, relative } from 'node:path';
import { FileError } from '../../workspace/files/file-error.js';
import { filesBelow } from '../../workspace/files/folders.js';
import { formatSize, MEGABYTE, readStart } from '../../workspace/files/read.js';
import { isInside, realPath } from '../../workspace/paths.js';
import { type Found, findAgents, findModules, folderOf, type Homes } from './find.js';

const MAX_FILES = 5_000;
const MAX_BYTES = 50 * MEGABYTE;

/** What installing or running the code leaves behind. It must not end the trust. */
const LEFT_BEHIND =
  /^(package-lock\.json|pnpm-lock\.yaml|(yarn|bun)\.lock|\.DS_Store|.*\.(log|db|sqlite3?)(-\w+)?)$/;

/** What the user has trusted of one project. */
export interface Trust {
  /** They have trusted it at some time, with its settings as they are now. */
  isProjectTrusted: boolean;
  /** By the path of each folder of code, its fingerprint at that time. */
  code: Readonly<Record<string, string>>;
}

/** The folder that is trusted as one, relative to the project. Action blocks may share code. */
export function unitOf({ file }: Found): string {
  return file.startsWith('.tenon/actions/') ? '.tenon/actions' : folderOf(file);
}

/** Every folder of the project's code, with its fingerprint. One that has none is left out. */
export function codeOf(homes: Homes): Record<string, string> {
  const agents = findAgents(homes).filter(({ path }) => !/\.md$/i.test(path));
  const all = [...agents, ...findModules(homes, 'actions'), ...findModules(homes, 'tools')];
  const units = new Set(all.filter(({ isUsers }) => !isUsers).map(unitOf));
  return Object.fromEntries(
    [...units].flatMap((unit) => {
      try {
        return [[unit, fingerprintOf(homes.root, unit)]];
      } catch {
        // Whoever loads it reports why.
        return [];
      }
    }),
  );
}

/** Changes with any file of the folder. Throws for code that could change after this look. */
export function fingerprintOf(root: string, unit: string): string {
  const folder = join(root, unit);
  const guarded = realPath(root, '.tenon');
  const assertGuarded = (real: string): true => {
    if (isInside(guarded, real)) return true;
    throw new FileError(
      folder,
      'has a link that leads out of .tenon, where the agent could change it',
    );
  };
  const mayEnter = (real: string) => basename(real) !== 'node_modules' && assertGuarded(real);
  const files = filesBelow(folder, mayEnter).filter((path) => !LEFT_BEHIND.test(basename(path)));
  const hash = createHash('sha256');
  let room = MAX_BYTES;
  for (const path of files) {
    assertGuarded(realPath(root, path));
    const { bytes, size } = readStart(path, room);
    room -= size;
    if (room < 0 || files.length > MAX_FILES) {
      throw new FileError(folder, `has over ${MAX_FILES} files, or over ${formatSize(MAX_BYTES)}`);
    }
    hash.update(`${relative(folder, path)}\0${size}\0`).update(bytes);
  }
  return hash.digest('hex');
}
