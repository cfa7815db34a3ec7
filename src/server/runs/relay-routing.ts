// Routes relay messages within a cluster: a hybrid thread's client connects to any server, and its run may
// be on any worker.
import { setTimeout as sleep } from 'node:timers/promises';
import type { RelayEvent } from '../../api/relay.js';
import { newId } from '../../core/ids.js';
import type { Cluster } from '../cluster/cluster.js';
import type { OwnedThread } from '../data/threads.js';
import type { Relay } from './relay.js';

/** The server ends each connection after this. The client reconnects, and lost messages are sent again. */
export const CONNECTION_MS = 15_000;

/** On a server: announces a client's connection to the thread's worker, and passes on the worker's events. */
export function connectClient(
  cluster: Cluster,
  thread: OwnedThread,
  client: string,
  send: (event: RelayEvent) => void,
): { hasWorkerReplied(): boolean; close(): void } {
  const connection = newId();
  let [epoch, hasWorkerReplied] = [thread.leaseEpoch, false];
  const announce = (): void =>
    cluster.toWorker.notify(thread.id, { type: 'connected', connection, client });
  const stopListening = cluster.toServers.add(thread.id, (message) => {
    if (message.type === 'roll-call') {
      cluster.toServers.notify(thread.id, { type: 'present', client });
      announce();
    }
    // A worker that has lost the thread may not know that yet.
    if (message.type !== 'relayed' || message.connection !== connection || message.epoch < epoch)
      return;
    [epoch, hasWorkerReplied] = [message.epoch, true];
    send(message.event);
  });
  announce();
  return {
    hasWorkerReplied: () => hasWorkerReplied,
    close() {
      stopListening();
      cluster.toWorker.notify(thread.id, { type: 'disconnected', connection });
    },
  };
}

/** The ids of the thread's clients that are connected to any server. */
export async function clientsPresent(cluster: Cluster, threadId: string): Promise<string[]> {
  const clients: string[] = [];
  const stopListening = cluster.toServers.add(
    threadId,
    (it) => it.type === 'present' && clients.push(it.client),
  );
  cluster.toServers.notify(threadId, { type: 'roll-call' });
  await sleep(cluster.replyMs);
  stopListening();
  return clients;
}

interface WorkerOptions {
  relay: Relay;
  epoch(): number;
  /** The run whose calls that client may still be asked about. */
  openRunOf(client: string): string | undefined;
  /** Called when a client connects or disconnects. */
  onChange(): void;
}

/** On a worker: connects the clients of all servers to the relay. Returns the function that stops this. */
export function acceptClients(
  cluster: Cluster,
  threadId: string,
  { relay, epoch, openRunOf, onChange }: WorkerOptions,
): () => void {
  const connections = new Map<string, () => void>();
  function drop(connection: string): void {
    connections.get(connection)?.();
    connections.delete(connection);
  }
  const stopListening = cluster.toWorker.add(threadId, (message) => {
    if (message.type === 'reported') relay.report(message.client, message.id, message.report);
    if (message.type !== 'connected' && message.type !== 'disconnected') return;
    const { connection } = message;
    drop(connection);
    if (message.type === 'connected') {
      const send = (event: RelayEvent): void =>
        cluster.toServers.notify(threadId, { type: 'relayed', connection, epoch: epoch(), event });
      const disconnect = relay.connect(message.client, send, openRunOf(message.client));
      // The client's server may crash, and never report the disconnection.
      const timer = setTimeout(() => {
        drop(connection);
        onChange();
      }, 1.5 * CONNECTION_MS);
      connections.set(connection, () => {
        clearTimeout(timer);
        disconnect();
      });
    }
    onChange();
  });
  cluster.toServers.notify(threadId, { type: 'roll-call' });
  return () => {
    stopListening();
    for (const connection of [...connections.keys()]) drop(connection);
  };
}
