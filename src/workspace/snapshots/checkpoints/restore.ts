import { type BytePath, childOf, isWithin, parentOf, selfAndAncestors } from '../byte-path.js';
import { extract, storeBytes } from '../contents.js';
import { DraftRepository } from '../draft-repository.js';
import { applyChanges, CurrentFiles } from '../restore.js';
import { toList } from '../run-git.js';
import type { SnapshotStore } from '../store.js';
import { type Change, isSameVersion, type Version } from '../version.js';
import { parseManifest } from './manifest.js';

const FOLDER: Version = { kind: 'folder', mode: 0o755 };

/**
 * Restores a checkpoint into a new repository in which its staged tree is checked out. The store
 * must be able to read the checkpoint's objects. Returns whether a file outside `.git` changed.
 */
export async function restoreCheckpoint(
  store: SnapshotStore,
  folder: BytePath,
  manifestId: string,
): Promise<boolean> {
  const manifest = parseManifest(await store.git(['cat-file', 'blob', manifestId]));
  const current = new CurrentFiles(store);
  const wanted = new Map<BytePath, Version | undefined>();
  const remove = (path: BytePath): void => {
    wanted.set(path, undefined);
    for (const name of current.namesIn(path)) remove(childOf(path, name));
  };
  for (const name of manifest.removed) remove(childOf(folder, name));
  for (const { name, ...version } of manifest.files) {
    const path = childOf(folder, name);
    remove(path);
    wanted.set(path, version);
    for (const parent of selfAndAncestors(parentOf(path))) {
      if (parent === folder) break;
      if ((await current.at(parent))?.kind !== 'folder') wanted.set(parent, FOLDER);
    }
  }

  const gitFolder = childOf(folder, '.git');
  if (manifest.shallow.length > 0) {
    const id = storeBytes(store, Buffer.from(toList(manifest.shallow)));
    wanted.set(childOf(gitFolder, 'shallow'), { kind: 'file', id, mode: 0o644 });
  }
  await store.withTempFolder(async (temporary) => {
    // No refs means that the agent had deleted `.git`. The new git folder is left as it is.
    if (manifest.refs.length === 0) return;
    const draft = new DraftRepository(store, gitFolder, temporary);
    await draft.setRefs(new Map(manifest.refs), 'Restored');
    for (const [path, version] of await draft.refVersions()) wanted.set(path, version);
  });

  const changes: Change[] = [];
  for (const [path, after] of wanted) {
    const before = await current.at(path);
    if (!isSameVersion(before, after)) changes.push({ path, before, after });
  }
  await store.withTempFolder(async (temporary) => {
    const contents = changes.map(({ path, after }) => ({ path, version: after }));
    applyChanges(changes, current, await extract(store, temporary, contents));
  });
  return changes.some(({ path }) => !isWithin(gitFolder, path));
}
