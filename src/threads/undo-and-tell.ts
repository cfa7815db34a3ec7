import type { Project } from '../core/project.js';
import type { UndoReport, UndoRequest } from '../core/undo.js';
import { someOf } from '../core/wording.js';

/** Where the threads are whose runs made the changes. */
interface Owners {
  has(threadId: string): Promise<boolean>;
  whileIdle<T>(threadId: string, work: () => Promise<T>): Promise<T>;
  tell(threadId: string, text: string): Promise<void>;
}

/** Undoes or redoes a run unless its thread is running, and tells that thread's model. */
export async function undoAndTell(
  project: Project,
  request: UndoRequest,
  owners: Owners,
): Promise<UndoReport | undefined> {
  const preview = await project.undo({ ...request, preview: true });
  if (!preview || request.preview) return preview;
  const { threadId } = preview;
  // The thread may have been erased, or be kept elsewhere.
  if (!(await owners.has(threadId))) return project.undo(request);
  return owners.whileIdle(threadId, async () => {
    const report = await project.undo({ ...request, threadId });
    const text = report && describeUndo(request.direction, report);
    if (text) await owners.tell(threadId, text);
    return report;
  });
}

const MAX_NAMED = 50;

/** Tells the model of an undo or a redo. Nothing, when no file changed. */
function describeUndo(
  direction: UndoRequest['direction'],
  { files, conflicts, uncovered }: UndoReport,
): string | undefined {
  if (files.length === 0) return undefined;
  const changed = files.map(({ path, action }) => `${path} (${action})`);
  const left = [...conflicts, ...uncovered].map(({ path }) => path);
  return [
    direction === 'undo'
      ? 'The user undid the changes of one of your earlier runs. Do not make them again unless asked.'
      : 'The user restored the changes of yours that they had undone.',
    `Read these again before you rely on them: ${someOf(changed, MAX_NAMED)}`,
    ...(left.length > 0 ? [`Left as they were: ${someOf(left, MAX_NAMED)}`] : []),
  ].join('\n');
}
