import { codeOf, stoppedError } from '../../core/errors.js';
import type { RunStarted } from '../../core/events.js';
import { finishedAs, UNCHECKED } from '../../core/outcome.js';
import { ROOT_PATH } from '../../core/paths.js';
import { NO_USAGE } from '../../core/usage.js';
import { storeIn } from '../data/database.js';
import { type OwnedThread, saveStanding } from '../data/directory.js';
import type { Order, Situation } from '../data/slots.js';

/**
 * Stores the start and the stop of a run that no worker has taken up, and frees its slot. Its
 * message goes on waiting. Gives false if the thread is held, as it is for a pull request.
 */
export async function endUnstarted(
  { trx, inbox, last, save }: Situation,
  thread: OwnedThread,
  order: Order,
): Promise<boolean> {
  const store = storeIn(trx);
  const lease = await store.acquire(thread.id).catch((error) => {
    if (codeOf(error) !== 'thread-busy') throw error;
  });
  if (!lease) return false;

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
  const envelope = { threadId: thread.id, runId: order.runId, path: ROOT_PATH };
  const time = new Date().toISOString();
  const first = (last?.seq ?? 0) + 1;
  const events = [started, finished].map((body, n) => ({
    ...body,
    ...envelope,
    seq: first + n,
    time,
  }));
  // A failure rolls the lease back with the rest.
  await store.append(lease, events, []);
  await store.release(lease);
  await saveStanding(trx, thread.id, 'stopped');
  await save(undefined);
  return true;
}
