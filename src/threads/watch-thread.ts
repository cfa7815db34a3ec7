import { onAbort } from '../core/abort.js';
import { EventQueue } from '../core/event-queue.js';
import type { TenonEvent } from '../core/events.js';
import type { Channel } from '../core/listeners.js';
import type { Store } from '../core/store.js';

/** A live event may say which stored one it follows, so that it can be put in its place. */
export type PlacedEvent = TenonEvent & { afterSeq?: number };

/**
 * Every stored event after `after`, once and in order, whichever process wrote it, together with
 * the live events that `heard` has. It listens from the moment it is called.
 */
export function watchThread(
  store: Store,
  heard: Channel<PlacedEvent>,
  threadId: string,
  { after, signal }: { after: number; signal: AbortSignal },
): AsyncIterable<TenonEvent> {
  const queue = new EventQueue();
  let lastSeq = after;
  let turn = Promise.resolve();
  /** The `seq` that ended each path's last reply, and under `''` the last run. Deltas from before it are stale. */
  const closed = new Map<string, number>([['', after]]);

  const deliver = ({ afterSeq = Number.POSITIVE_INFINITY, ...event }: PlacedEvent): void => {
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
  // One step at a time, so that a live event never overtakes stored ones that are being read.
  const inTurn = (step: () => Promise<void>): void => {
    turn = turn.then(step).catch((error: unknown) => queue.close(error));
  };

  const stopHearing = heard.add(threadId, (event) =>
    inTurn(async () => {
      const before = event.seq === undefined ? (event.afterSeq ?? 0) : event.seq - 1;
      if (before > lastSeq) await catchUp(before);
      deliver(event);
    }),
  );
  const stopWaking = store.subscribe(threadId, () => inTurn(() => catchUp()));
  inTurn(() => catchUp());
  onAbort(signal, () => {
    stopHearing();
    stopWaking();
    queue.close();
  });
  return queue;
}
