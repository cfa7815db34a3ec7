import type { UndoReport, UndoRequest } from '../../core/undo.js';
import type { Line } from './terminal.js';

/** `run` names whose changes they were. `prefix` is what comes before `undo` where the user types it. */
export function describeUndo(
  { direction, preview, force }: UndoRequest,
  { files, conflicts, uncovered }: UndoReport,
  { run, prefix }: { run: string; prefix: string },
): Line[] {
  const verb = preview ? `Would ${direction}` : direction === 'undo' ? 'Undid' : 'Redid';
  const canForce = conflicts.length > 0 || uncovered.some((it) => it.canForce);
  const aboutForce = `\`${prefix}undo --force\` takes back what you changed too. \`${prefix}redo\` reverses it.`;
  return [
    [files.length === 0 ? `No file to ${direction} in ${run}:` : `${verb} ${run}:`, 'bold'],
    ...files.map(({ path, action }): Line => [`  ${action.padEnd(11)} ${path}`]),
    ...conflicts.map(({ path, reason }): Line => [`  conflict    ${path}: ${reason}`, 'red']),
    ...uncovered.map(({ path, reason }): Line => {
      return [`  not covered ${path === '.' ? '' : `${path}: `}${reason}`, 'yellow'];
    }),
    ...(canForce && direction === 'undo' && !force ? [[aboutForce, 'dim'] as Line] : []),
  ];
}
