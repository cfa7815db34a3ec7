import { createHash } from 'node:crypto';
import { toByteString } from '../../workspace/byte-string.js';
import { lstatIfPresent } from '../../workspace/files/folders.js';
import { isWithin, relativeTo, toFsPath } from '../../workspace/snapshots/byte-path.js';
import type { FileIndex } from '../../workspace/snapshots/file-index.js';
import type { SnapshotStore } from '../../workspace/snapshots/store.js';
import { isByProduct, isProse } from '../checks/file-kinds.js';

/** Texts that are the same whenever the project's files are. */
export interface Fingerprints {
  /** Of all that a program may read. It is the same in any process, and on any machine. */
  code: string;
  /** Also of prose, and of the folders of dependencies and build output, as far as they show it. */
  all: string;
}

/** Of the files as the index has them, but for those named in `except`. The caller holds the store's lock. */
export function fingerprintsOf(
  { root }: SnapshotStore,
  index: FileIndex,
  except: readonly string[],
): Fingerprints {
  const skipped = new Set(except.map(toByteString));
  const [code, rest]: [string[], string[]] = [[], []];
  for (const [path, { kind, id, mode, time }] of index.entries()) {
    if (kind === 'folder' || /\/\.git(\/|$)/.test(path) || !isWithin(root, path)) continue;
    const name = relativeTo(root, path);
    if (isByProduct(name) || kind === 'excluded' || skipped.has(name)) continue;
    if (kind === 'generated') {
      const { ino, mtimeMs } = lstatIfPresent(toFsPath(path)) ?? {};
      rest.push(`${name}\0${ino} ${mtimeMs}`);
    } else (isProse(name) ? rest : code).push(`${name}\0${id ?? time} ${mode & 0o100}`);
  }
  const digestOf = (lines: string[]) =>
    createHash('sha1').update(lines.sort().join('\0')).digest('hex');
  const ofCode = digestOf(code);
  return { code: ofCode, all: digestOf([ofCode, ...rest]) };
}
