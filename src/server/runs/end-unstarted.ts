import { stoppedError } from '../../core/errors.js';
import type { RunStarted } from '../../core/events.js';
import { finishedAs, UNCHECKED } from '../../core/outcome.js';
import { ROOT_PATH } from '../../core/paths.js';
import type { InboxItem } from '../../core/store.js';
import { NO_USAGE } from '../../core/usage.js';
import type { Database } from '../data/database.js';
import { type OwnedThread, saveStanding } from '../data/directory.js';
import type { Order } from '../data/slots.js';

/** Stores the start and the stop of a run that no worker has taken up, and that so has no holder. Its message goes on waiting. */
export async function endUnstarted(
  trx: Database,
  thread: OwnedThread,
  order: Order,
  lastSeq: number,
  inbox: readonly InboxItem[],
): Promise<void> {
  const { id: threadId } = thread;
  const message = inbox
    .filter((it) => it.kind === 'message')
    .find(({ id }) => order.kind === 'message' && id === order.messageId);
  // Without a message it is an aside, so that the task before it stays as it was.
  const started: RunStarted = message
    ? {
        type: 'run.started',
        agent: message.agent,
        messageId: message.id,
        settings: message.settings,
      }
    : { type: 'run.started', agent: thread.agent, isAside: true };
  const finished = finishedAs(
    { ok: false, error: stoppedError() },
    { text: '', usage: NO_USAGE, checks: UNCHECKED },
  );
  const time = new Date().toISOString();
  const rows = [started, finished].map((body, n) => {
    const seq = lastSeq + n + 1;
    return {
      thread_id: threadId,
      seq,
      body: JSON.stringify({ ...body, threadId, runId: order.runId, path: ROOT_PATH, seq, time }),
    };
  });
  await trx.insertInto('events').values(rows).execute();
  await trx
    .updateTable('threads')
    .set({ last_seq: lastSeq + 2, updated_at: time })
    .where('id', '=', threadId)
    .execute();
  await saveStanding(trx, threadId, 'stopped');
}
