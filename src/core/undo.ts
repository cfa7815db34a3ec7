export type UndoRequest = {
  direction: 'undo' | 'redo';
  /** Only this thread's runs. By default, those of every thread in the project. */
  threadId?: string;
  /** Reports what would happen, and changes nothing. */
  preview?: boolean;
  /** Undo also takes back files that the user changed too, or may have. Redo restores them. */
  force?: boolean;
};

/** A file, relative to the project's root, and why it was left as it is. */
export type LeftAlone = { path: string; reason: string; canForce?: boolean };

/** What an undo or a redo did. */
export type UndoReport = {
  /** The run whose changes these were. */
  threadId: string;
  runId: string;
  files: { path: string; action: 'restored' | 'removed' | 'recreated' }[];
  /** Files that someone else changed too. */
  conflicts: LeftAlone[];
  /** What the run changed, or may have, that was not recorded. */
  uncovered: LeftAlone[];
};
