// Treats a recorded build folder, such as CMake's `build/`, as one thing instead of hundreds.
import {
  type BytePath,
  childOf,
  isWithin,
  parentOf,
  selfAndAncestors,
} from '../../workspace/snapshots/byte-path.js';
import { guessByMarker } from '../../workspace/snapshots/omissions.js';
import { changeChains, isSameVersion } from '../../workspace/snapshots/version.js';
import type { ChangeSet, RecordedFileChange } from './change-set.js';
import type { PlanContext } from './plan-context.js';

/**
 * The outermost folders around these changes that a tool has marked as its own. One that also holds
 * sources, as after `cmake .`, or a file that a file tool wrote, does not count.
 */
export function findBuildFolders(
  { store, current }: PlanContext,
  { files }: ChangeSet,
): BytePath[] {
  const foldersOf = (changes: readonly RecordedFileChange[]) =>
    new Set(changes.flatMap(({ path }) => [...selfAndAncestors(parentOf(path))]));
  const edited = foldersOf(files.filter(({ by }) => by === 'tool'));
  const marked = [...foldersOf(files.filter(({ repository }) => !repository))].filter((folder) => {
    if (edited.has(folder) || isWithin(folder, store.root)) return false;
    const names = current.namesIn(folder);
    return !names.has('CMakeLists.txt') && guessByMarker([...names]) !== undefined;
  });
  return marked.filter((folder) => !marked.some((it) => isWithin(it, parentOf(folder))));
}

/**
 * Makes each build folder that the run created go whole or stay whole. It goes if the agent
 * certainly created it, and nothing but the agent's commands seems to have written there.
 */
export async function settleBuildFolders(
  context: PlanContext,
  changeSet: ChangeSet,
  folders: readonly BytePath[],
): Promise<ChangeSet> {
  const settled = new Map<RecordedFileChange, RecordedFileChange>();
  for (const folder of folders) {
    const inside = changeSet.files.filter(({ path }) => isWithin(folder, path));
    const creation = inside.find(({ path }) => path === folder);
    if (!creation || creation.before || inside.some(({ repository }) => repository)) continue;
    const goes =
      !creation.doubt &&
      inside.every(({ doubt = 'command' }) => doubt === 'command') &&
      (await holdsOnly(context, inside));
    for (const change of inside)
      settled.set(change, { ...change, doubt: goes ? undefined : (change.doubt ?? 'command') });
  }
  return { ...changeSet, files: changeSet.files.map((it) => settled.get(it) ?? it) };
}

/** Whether nothing was added or edited in a new folder, either between these changes or since. */
async function holdsOnly(
  { current }: PlanContext,
  changes: readonly RecordedFileChange[],
): Promise<boolean> {
  const chains = changeChains(changes);
  for (const [path, [change, later]] of chains) {
    if (later || change?.before || !isSameVersion(await current.at(path), change?.after))
      return false;
    const names = change?.after?.kind === 'folder' ? [...current.namesIn(path)] : [];
    if (!names.every((name) => chains.has(childOf(path, name)))) return false;
  }
  return true;
}
