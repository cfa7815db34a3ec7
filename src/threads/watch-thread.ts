import { onAbort } from '../core/abort.js';
import { EventQueue } from '../core/event-queue.js';
import type { TenonEvent } from '../core/events.js';
import type { Channel } from '../core/listeners.js';
import type { Store } from '../core/store.js';

/** An event that is not stored may carry the `seq` of the stored event before it, to keep their order. */
export type OrderedEvent = TenonEvent & { afterSeq?: number };

/**
 * Every stored event after `after`, once and in order, whichever process wrote it, together with
 * the live events from `channel`. It listens from the moment it is called.
 */
export function watchThread(
  store: Store,
  channel: Channel<OrderedEvent>,
  threadId: string,
  { after, signal }: { after: number; signal: AbortSignal },
): AsyncIterable<TenonEvent> {
  const queue = new EventQueue();
  let lastSeq = after;
  let lastTask = Promise.resolve();
  /** The `seq` that ended each path's last reply, and under `''` the last run. Deltas from before it are stale. */
  const closed = new Map<string, number>([['', after]]);

  const deliver = ({ afterSeq = Number.POSITIVE_INFINITY, ...event }: OrderedEvent): void => {
    const { seq, type, path } = event;
    if (
      seq === undefined
        ? afterSeq < Math.max(closed.get('') ?? 0, closed.get(path) ?? 0)
        : seq <= lastSeq
    )
      return;
    lastSeq = seq ?? lastSeq;
    if (type === 'reply.finished') closed.set(path, lastSeq);
    if (type === 'run.paused' || type === 'run.finished') closed.set('', lastSeq);
    queue.push(event);
  };
  const catchUp = async (upTo = Number.POSITIVE_INFINITY): Promise<void> => {
    for (const event of await store.read(threadId, lastSeq)) if (event.seq <= upTo) deliver(event);
  };
  // One task at a time, so that a live event never overtakes stored ones that are being read.
  const enqueue = (task: () => Promise<void>): void => {
    lastTask = lastTask.then(task).catch((error: unknown) => queue.close(error));
  };

  const stopListening = channel.add(threadId, (event) =>
    enqueue(async () => {
      const before = event.seq === undefined ? (event.afterSeq ?? 0) : event.seq - 1;
      if (before > lastSeq) await catchUp(before);
      deliver(event);
    }),
  );
  const stopWaking = store.subscribe(threadId, () => enqueue(() => catchUp()));
  enqueue(() => catchUp());
  onAbort(signal, () => {
    stopListening();
    stopWaking();
    queue.close();
  });
  return queue;
}
