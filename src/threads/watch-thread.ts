import { onAbort } from '../core/abort.js';
import { EventQueue } from '../core/event-queue.js';
import type { TenonEvent } from '../core/events.js';
import type { Listeners } from '../core/listeners.js';
import type { Store } from '../core/store.js';
import type { LiveProgress } from './live-progress.js';

/**
 * Every stored event after `after`, once and in order, whichever process wrote it, together with
 * the live events of this process. It listens from the moment it is called.
 */
export function watchThread(
  store: Store,
  local: Listeners<TenonEvent>,
  threadId: string,
  { after, signal, live }: { after: number; signal: AbortSignal; live?: LiveProgress },
): AsyncIterable<TenonEvent> {
  const queue = new EventQueue();
  let lastSeq = after;
  let turn = Promise.resolve();

  const deliver = (event: TenonEvent): void => {
    if (event.seq !== undefined && event.seq <= lastSeq) return;
    lastSeq = event.seq ?? lastSeq;
    queue.push(event);
  };
  const catchUp = async (): Promise<void> => {
    for (const event of await store.read(threadId, lastSeq)) deliver(event);
  };
  // One step at a time, so that a live event never overtakes stored ones that are being read.
  const inTurn = (step: () => Promise<void>): void => {
    turn = turn.then(step).catch((error: unknown) => queue.close(error));
  };

  const stopLocal = local.add(threadId, (event) =>
    inTurn(async () => {
      if ((event.seq ?? 0) > lastSeq + 1) await catchUp();
      deliver(event);
    }),
  );
  const stopRemote = store.subscribe(threadId, () => inTurn(catchUp));
  const restated = live?.restate();
  inTurn(async () => {
    if (!restated) return catchUp();
    // Whatever is later is on its way from this process, in order with the deltas.
    for (const event of await store.read(threadId, lastSeq))
      if (event.seq <= restated.afterSeq) deliver(event);
    restated.events.forEach(deliver);
  });
  onAbort(signal, () => {
    stopLocal();
    stopRemote();
    queue.close();
  });
  return queue;
}
