// Reads files as they were before some runs changed them.
import { readFileSync, statSync } from 'node:fs';
import { toByteString } from '../../workspace/byte-string.js';
import { childOf } from '../../workspace/snapshots/byte-path.js';
import { extract } from '../../workspace/snapshots/contents.js';
import type { SnapshotStore } from '../../workspace/snapshots/store.js';
import type { ChangeSet } from './change-set.js';

const MAX_BYTES = 200_000_000;

export interface Original {
  /** For a symbolic link, its target. */
  bytes: Buffer;
  mode: number;
  isLink: boolean;
}

/** Keyed by path relative to the root. `undefined` means that the file did not exist. */
export type Originals = ReadonlyMap<string, Original | undefined>;

/** Skips files whose earlier content is not recorded, and those beyond `MAX_BYTES` in total. */
export function readOriginals(
  store: SnapshotStore,
  { files }: ChangeSet,
  names: readonly string[],
): Promise<Originals> {
  const first = new Map(files.toReversed().map((change) => [change.path, change]));
  const wanted = names.flatMap((name) => {
    const change = first.get(childOf(store.root, toByteString(name)));
    const version = change?.before?.kind === 'folder' ? undefined : change?.before;
    return change && (!version || version.id) ? { name, path: change.path, version } : [];
  });
  return store.withTempFolder(async (folder) => {
    const fileOf = await extract(store, folder, wanted);
    const originals = new Map<string, Original | undefined>();
    let remainingBytes = MAX_BYTES;
    for (const { name, path, version } of wanted) {
      const file = version && fileOf(path, version);
      remainingBytes -= file ? statSync(file).size : 0;
      if (!version || !file) originals.set(name, undefined);
      else if (remainingBytes >= 0) {
        const { mode, kind } = version;
        originals.set(name, { bytes: readFileSync(file), mode, isLink: kind === 'link' });
      }
    }
    return originals;
  });
}
