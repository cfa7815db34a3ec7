// How the processes of a server reach one another. With SQLite there is only one.
import type { RelayEvent, RelayReport } from '../../api/relay.js';
import type { Channel } from '../../core/listeners.js';
import type { PlacedEvent } from '../../threads/watch-thread.js';
import type { Database } from '../data/database.js';

/** For whichever worker has a thread. A `connection` is that of a hybrid thread's client, to any server. */
export type ToWorker =
  | { type: 'restate' | 'displaced' }
  | { type: 'connected'; connection: string; client: string }
  | { type: 'disconnected'; connection: string }
  | { type: 'reported'; client: string; id: string; report: RelayReport };

/** For whichever servers have connections of a thread's clients. `epoch` is that of the worker's lease. */
export type ToServers =
  | { type: 'relayed'; connection: string; epoch: number; event: RelayEvent }
  | { type: 'roll-call' }
  | { type: 'present'; client: string };

export interface Job {
  id: string;
  threadId: string;
}

/**
 * It gets a job again if it throws, or its process ends. `lost` aborts
 * once another process may have the job.
 */
export type JobHandler = (job: Job, lost: AbortSignal) => Promise<void>;

export interface Queue {
  /** Within a transaction, which `nudge` is to follow. */
  add(trx: Database, job: Job): Promise<void>;
  nudge(): void;
  /** Gives the function that stops it taking jobs. */
  work(handler: JobHandler): () => Promise<void>;
}

/** Any message on a channel may be lost. The database is the truth. */
export interface Fabric {
  /** There may be other processes, on other machines. */
  isShared: boolean;
  queue: Queue;
  events: Channel<PlacedEvent>;
  /** A thread's inbox or log may have changed. */
  wakes: Channel;
  toWorker: Channel<ToWorker>;
  toServers: Channel<ToServers>;
  close(): Promise<void>;
}
