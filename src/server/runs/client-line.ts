// A hybrid thread's client is connected to any server, and its run is on any worker. These are the two ends of the line between.
import { setTimeout as sleep } from 'node:timers/promises';
import type { RelayEvent } from '../../api/relay.js';
import { newId } from '../../core/ids.js';
import type { OwnedThread } from '../data/directory.js';
import type { Fabric } from '../fabric/fabric.js';
import type { Relay } from './relay.js';

/** A connection is ended after this, and the client makes another. So whatever was lost on the way is said again. */
export const CONNECTION_MS = 15_000;
const ROLL_CALL_MS = 400;

/** The server's end. `hasSpoken` is whether a worker has used it. */
export function openLine(
  fabric: Fabric,
  thread: OwnedThread,
  client: string,
  send: (event: RelayEvent) => void,
): { hasSpoken(): boolean; close(): void } {
  const connection = newId();
  let [epoch, hasSpoken] = [thread.leaseEpoch, false];
  const announce = (): void =>
    fabric.toWorker.notify(thread.id, { type: 'connected', connection, client });
  const stopListening = fabric.toServers.add(thread.id, (message) => {
    if (message.type === 'roll-call') {
      fabric.toServers.notify(thread.id, { type: 'present', client });
      announce();
    }
    // A worker that has lost the thread may not know that yet.
    if (message.type !== 'relayed' || message.connection !== connection || message.epoch < epoch)
      return;
    [epoch, hasSpoken] = [message.epoch, true];
    send(message.event);
  });
  announce();
  return {
    hasSpoken: () => hasSpoken,
    close() {
      stopListening();
      fabric.toWorker.notify(thread.id, { type: 'disconnected', connection });
    },
  };
}

export async function clientsPresent(fabric: Fabric, threadId: string): Promise<string[]> {
  const clients: string[] = [];
  const stopListening = fabric.toServers.add(
    threadId,
    (it) => it.type === 'present' && clients.push(it.client),
  );
  fabric.toServers.notify(threadId, { type: 'roll-call' });
  if (fabric.isShared) await sleep(ROLL_CALL_MS);
  stopListening();
  return clients;
}

interface WorkerEnd {
  relay: Relay;
  epoch(): number;
  /** The run whose calls that client may still be asked about. */
  openRunOf(client: string): string | undefined;
  onChange(): void;
}

/** The worker's end. Gives the function that closes it. */
export function attendLine(
  fabric: Fabric,
  threadId: string,
  { relay, epoch, openRunOf, onChange }: WorkerEnd,
): () => void {
  const connections = new Map<string, () => void>();
  function drop(connection: string): void {
    connections.get(connection)?.();
    connections.delete(connection);
  }
  const stopListening = fabric.toWorker.add(threadId, (message) => {
    if (message.type === 'reported') relay.report(message.client, message.id, message.report);
    if (message.type !== 'connected' && message.type !== 'disconnected') return;
    const { connection } = message;
    drop(connection);
    if (message.type === 'connected') {
      const send = (event: RelayEvent): void =>
        fabric.toServers.notify(threadId, { type: 'relayed', connection, epoch: epoch(), event });
      const disconnect = relay.connect(message.client, send, openRunOf(message.client));
      // Its server may end without a word.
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
  fabric.toServers.notify(threadId, { type: 'roll-call' });
  return () => {
    stopListening();
    for (const connection of [...connections.keys()]) drop(connection);
  };
}
