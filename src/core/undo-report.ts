// What the terminal and the notice to the model both read from a report.
import type { UndoReport } from './undo.js';

export function hasChanges({ files, git }: UndoReport): boolean {
  return files.length + git.length > 0;
}

/** Names the repository only if it is not the project's own. */
export function describeGitChange({ path, change }: UndoReport['git'][number]): string {
  return path === '.git' ? change : `${path}: ${change}`;
}
