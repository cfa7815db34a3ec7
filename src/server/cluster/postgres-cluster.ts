import { within } from '../../core/abort.js';
import { TenonError } from '../../core/errors.js';
import type { OrderedEvent } from '../../threads/watch-thread.js';
import type { Database } from '../data/database.js';
import type { Log } from '../log.js';
import type { Cluster, Roles, ToServers, ToWorker } from './cluster.js';
import { PostgresBus } from './postgres-bus.js';
import { PostgresQueue } from './postgres-queue.js';

/** A larger stored event is not sent. Its watchers are woken, and read it from the log. */
const MAX_EVENT = 50_000;
const LISTEN_MS = 60_000;

export async function postgresCluster(
  url: string,
  db: Database,
  { servesHttp, concurrency }: Roles,
  log: Log,
): Promise<Cluster> {
  const bus = new PostgresBus(url, db);
  const events = bus.channel<OrderedEvent>('tenon_events', servesHttp);
  const wakes = bus.channel<void>('tenon_wakes', true);
  const newEntries = bus.channel<void>('tenon_jobs', concurrency > 0);
  const toWorker = bus.channel<ToWorker>('tenon_to_worker', concurrency > 0);
  const toServers = bus.channel<ToServers>('tenon_to_servers', servesHttp);
  const queue = await PostgresQueue.open({ url, concurrency, newEntries, log });
  const close = () => queue.close().finally(() => bus.close());
  const listening = bus.start(() => {
    for (const threadId of wakes.listeners.threadIds) wakes.listeners.notify(threadId, undefined);
  });
  if (
    !(await within(
      listening.then(() => true),
      LISTEN_MS,
    ))
  ) {
    await close();
    throw new TenonError(
      'store',
      'Postgres does not accept LISTEN. Connect to the primary, and not through a pool of transactions.',
    );
  }
  return {
    replyMs: 400,
    queue,
    wakes,
    toWorker,
    toServers,
    events: {
      add: events.add,
      notify: (threadId, event) =>
        event.seq && JSON.stringify(event).length > MAX_EVENT
          ? wakes.notify(threadId, undefined)
          : events.notify(threadId, event),
    },
    close,
  };
}
