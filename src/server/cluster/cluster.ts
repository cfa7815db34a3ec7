// How the processes of a server reach one another. With SQLite there is only one.
import type { RelayEvent } from '../../api/relay.js';
import type { Channel } from '../../core/listeners.js';
import type { RpcMessage } from '../../rpc/channel.js';
import type { OrderedEvent } from '../../threads/watch-thread.js';
import type { Database } from '../data/database.js';

/** A message for the worker that holds a thread's job. A `connection` links a hybrid thread's client to any server. */
export type ToWorker =
  | { type: 'restate' | 'displaced' }
  | { type: 'connected'; connection: string; client: string }
  | { type: 'disconnected'; connection: string }
  | { type: 'reported'; client: string; id: string; report: RpcMessage };

/** A message for the servers that a thread's clients are connected to. `epoch` is the epoch of the worker's lease. */
export type ToServers =
  | { type: 'relayed'; connection: string; epoch: number; event: RelayEvent }
  | { type: 'roll-call' }
  | { type: 'present'; client: string };

/** What a process does in its cluster. */
export interface Roles {
  servesHttp: boolean;
  /** How many jobs it runs at once, which may be 0. */
  concurrency: number;
}

/** Tells a worker to claim a thread's job. The job itself is in the `runs` table. pg-boss stores this. */
export interface QueueEntry {
  id: string;
  threadId: string;
}

/**
 * An entry is delivered again if its handler throws, or its process ends. `lost` aborts once
 * another process may have received the entry.
 */
export type EntryHandler = (entry: QueueEntry, lost: AbortSignal) => Promise<void>;

export interface Queue {
  /** Call `notifyWorkers` once the transaction has committed. */
  add(trx: Database, entry: QueueEntry): Promise<void>;
  notifyWorkers(): void;
  /** Returns the function that stops the deliveries. */
  subscribe(handler: EntryHandler): () => Promise<void>;
}

/** The queue and the channels between processes. A channel may lose any message, so state is kept in the database. */
export interface Cluster {
  /** How long other processes have to answer a message. */
  replyMs: number;
  queue: Queue;
  events: Channel<OrderedEvent>;
  /** A thread's inbox or log may have changed. */
  wakes: Channel;
  toWorker: Channel<ToWorker>;
  toServers: Channel<ToServers>;
  close(): Promise<void>;
}
