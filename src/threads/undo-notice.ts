import type { UndoReport, UndoRequest } from '../core/undo.js';

const MAX_NAMED = 50;

/** Tells the model of an undo or a redo. Nothing, when no file changed. */
export function describeUndo(
  direction: UndoRequest['direction'],
  { files, conflicts, uncovered }: UndoReport,
): string | undefined {
  if (files.length === 0) return undefined;
  const left = [...conflicts, ...uncovered].map(({ path }) => path);
  return [
    direction === 'undo'
      ? 'The user undid the changes of one of your earlier runs. Do not make them again unless asked.'
      : 'The user restored the changes of yours that they had undone.',
    `Read these again before you rely on them: ${list(files.map((it) => `${it.path} (${it.action})`))}`,
    ...(left.length > 0 ? [`Left as they were: ${list(left)}`] : []),
  ].join('\n');
}

function list(names: readonly string[]): string {
  const more = names.length - MAX_NAMED;
  return names.slice(0, MAX_NAMED).join(', ') + (more > 0 ? ` and ${more} more` : '');
}
