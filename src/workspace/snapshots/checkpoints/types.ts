import type { BytePath } from '../byte-path.js';
import type { FileIndex, IndexEntry } from '../file-index.js';
import type { Git } from '../run-git.js';
import type { SnapshotStore } from '../store.js';

/** The repository that checkpoints are taken of, with its snapshot store. */
export interface CheckpointSource {
  folder: BytePath;
  store: SnapshotStore;
  index: FileIndex;
  /**
   * `git` runs on the store and `repository` on the repository. Both write objects to `scratch`.
   */
  git: Git;
  repository: Git;
  scratch: string;
}

/** Names are relative to the repository's folder. */
export interface FileDifferences {
  files: { name: string; entry: IndexEntry }[];
  removed: string[];
  /** Files that differ, but whose content is not stored. */
  omitted: string[];
}

export interface UnstagedFile {
  name: string;
  entry: IndexEntry;
  /** `MODE ID`, as git would commit the file. Absent if git ignores it. */
  treeEntry?: string;
}

/** Names are relative to the repository's folder. Files made by setup are in none of the lists. */
export interface UnstagedChanges {
  /** The id of the staged tree. */
  staged: string;
  files: UnstagedFile[];
  removed: string[];
  /** Files that cannot be included, although git does not ignore them. */
  missing: string[];
}
