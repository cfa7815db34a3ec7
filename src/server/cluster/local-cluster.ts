import { Listeners } from '../../core/listeners.js';
import type { Cluster, EntryHandler, QueueEntry } from './cluster.js';

const RETRY_MS = 5_000;

/** For a server that is one process. `unfinished` are the entries that the previous process left. */
export function localCluster(unfinished: readonly QueueEntry[]): Cluster {
  const entries = [...unfinished];
  let handler: EntryHandler | undefined;
  function deliverAll(): void {
    for (const entry of handler ? entries.splice(0) : []) {
      handler?.(entry, new AbortController().signal).catch(() => {
        setTimeout(() => deliverAgain(entry), RETRY_MS).unref();
      });
    }
  }
  /** A job whose handler threw would otherwise keep its slot until the server starts again. */
  function deliverAgain(entry: QueueEntry): void {
    entries.push(entry);
    deliverAll();
  }
  return {
    replyMs: 0,
    queue: {
      add: async (_trx, entry) => void entries.push(entry),
      notifyWorkers: deliverAll,
      subscribe(given) {
        handler = given;
        deliverAll();
        return async () => {
          handler = undefined;
        };
      },
    },
    events: new Listeners(),
    wakes: new Listeners(),
    toWorker: new Listeners(),
    toServers: new Listeners(),
    close: async () => undefined,
  };
}
