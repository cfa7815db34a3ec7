import { ApiError } from '../../api/api-error.js';
import { RELAY_PROTOCOL, VERSION_MISMATCH } from '../../api/relay.js';
import { readAssignment } from '../data/slots.js';
import { CONNECTION_MS, connectClient } from '../runs/relay-routing.js';
import type { Handlers } from './handler.js';

export const RELAY_ROUTES = {
  async relay({ thread, query: { client, protocol }, stream }, { db, store, dispatcher, fabric }) {
    if (thread.kind !== 'hybrid') throw new ApiError(409, 'usage', 'This thread is not hybrid.');
    if (protocol !== RELAY_PROTOCOL) throw new ApiError(409, 'usage', VERSION_MISMATCH);
    stream.beginEvents();
    const connection = connectClient(fabric, thread, client, (event) => void stream.send(event));
    const timer = setTimeout(() => stream.end(), CONNECTION_MS);
    try {
      const assignment = await readAssignment(db, thread.id);
      const isOwnPause = assignment?.state === 'paused' && assignment.client === client;
      const [last] = isOwnPause ? await store.read(thread.id, thread.lastSeq - 1, 1) : [];
      // Without a running job, no worker tells the client that no call is pending.
      if (assignment?.state !== 'running' && !connection.hasWorkerReplied())
        await stream.send({ type: 'requests.listed', ids: [], openRunId: last?.runId });
      if (isOwnPause) await dispatcher.wake(thread, { client });
      await stream.ended();
    } finally {
      clearTimeout(timer);
      connection.close();
    }
  },
  report: async ({ thread, query: { client }, params, body: report }, { fabric }) =>
    fabric.toWorker.notify(thread.id, { type: 'reported', client, id: params.callId, report }),
} satisfies Partial<Handlers>;
