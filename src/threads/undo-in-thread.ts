import { preview } from '../core/clip.js';
import { messageIn, type StoredEvent } from '../core/events.js';
import { textOf } from '../core/messages.js';
import type { Project } from '../core/project.js';
import { type LogSource, readWithoutImages } from '../core/read-log.js';
import type { UndoReport, UndoRequest } from '../core/undo.js';
import { describeGitChange, hasChanges } from '../core/undo-report.js';
import { someOf } from '../core/wording.js';

const MAX_NAMED = 50;
const MAX_TASK = 100;

/** Access to the threads whose runs made the changes. */
interface ThreadAccess extends LogSource {
  /** Returns `undefined` if the thread was erased, or is in another store. */
  find(threadId: string): Promise<{ title?: string } | undefined>;
  whileIdle<T>(threadId: string, work: () => Promise<T>): Promise<T>;
  tell(threadId: string, text: string): Promise<void>;
}

/** Undoes or redoes a run unless its thread is running, and tells that thread's model. */
export async function undoInThread(
  project: Pick<Project, 'undo'>,
  request: UndoRequest,
  threads: ThreadAccess,
): Promise<UndoReport | undefined> {
  const planned = await project.undo({ ...request, preview: true });
  if (!planned) return undefined;
  const { threadId, runId } = planned;
  // Another run may end in the meantime, and must not be taken for this one.
  const apply = async () =>
    request.preview ? planned : project.undo({ ...request, threadId, runId });
  const thread = await threads.find(threadId);
  if (!thread) return apply();
  const task = taskOf(await readWithoutImages(threads, threadId), runId) || thread.title;
  // A preview is refused too, so that nobody answers questions about an undo that cannot happen.
  return threads.whileIdle(threadId, async () => {
    const report = await apply();
    if (report && !request.preview && hasChanges(report))
      await threads.tell(threadId, noticeOf(request.direction, report));
    return report && task ? { ...report, task } : report;
  });
}

/** The start of the message that began a run. For a resume, that is the message of the original run. */
function taskOf(log: readonly StoredEvent[], runId: string): string {
  const starts = log.filter((event) => event.type === 'run.started');
  const origin = starts
    .slice(0, starts.findIndex((it) => it.runId === runId) + 1)
    .findLast(({ messageId, isResume, isAside }) => messageId || !(isResume || isAside));
  if (!origin) return '';
  const message = log
    .filter((event) => origin.messageId || event.runId === origin.runId)
    .map(messageIn)
    .find((it) => it && (!origin.messageId || it.id === origin.messageId));
  return preview(textOf(message?.content ?? []), MAX_TASK);
}

/** What the model is told of an undo or a redo. */
function noticeOf(
  direction: UndoRequest['direction'],
  { files, git, conflicts, uncovered, leftInPlace = [] }: UndoReport,
): string {
  const changed = new Set(files.map(({ path }) => path));
  const left = [...conflicts, ...uncovered].filter(({ path }) => !changed.has(path));
  const list = (lead: string, names: string[]): string[] =>
    names.length > 0 ? [`${lead}: ${someOf(names, MAX_NAMED)}`] : [];
  return [
    direction === 'undo'
      ? 'The user undid the changes of one of your earlier runs. Do not make them again unless asked.'
      : 'The user restored the changes of yours that they had undone.',
    ...list(
      'Read these again before you rely on them',
      files.map(({ path, action }) => {
        return `${path} (${action === 'marked' ? 'has conflict markers' : action})`;
      }),
    ),
    ...list('Changed in git', git.map(describeGitChange)),
    ...list('Left as they were', [...new Set(left.map(({ path }) => path)), ...leftInPlace]),
  ].join('\n');
}
