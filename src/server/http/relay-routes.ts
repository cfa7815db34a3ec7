import { ApiError } from '../../api/api-error.js';
import { RELAY_PROTOCOL, VERSION_MISMATCH } from '../../api/relay.js';
import { readJob } from '../data/jobs.js';
import { CONNECTION_MS, connectClient } from '../runs/relay-routing.js';
import type { Handlers } from './handler.js';

export const RELAY_ROUTES = {
  async relay({ thread, query: { client, protocol }, stream }, { db, store, dispatcher, cluster }) {
    if (thread.kind !== 'hybrid') throw new ApiError(409, 'usage', 'This thread is not hybrid.');
    if (protocol !== RELAY_PROTOCOL) throw new ApiError(409, 'usage', VERSION_MISMATCH);
    stream.beginEvents();
    const connection = connectClient(cluster, thread, client, (event) => void stream.send(event));
    const timer = setTimeout(() => stream.end(), CONNECTION_MS);
    try {
      const job = await readJob(db, thread.id);
      const isOwnPause = job?.state === 'paused' && job.client === client;
      const [last] = isOwnPause ? await store.read(thread.id, thread.lastSeq - 1, 1) : [];
      // Without a running job, no worker tells the client that no call is pending.
      if (job?.state !== 'running' && !connection.hasWorkerReplied())
        await stream.send({ type: 'requests.listed', ids: [], openRunId: last?.runId });
      if (isOwnPause) await dispatcher.wake(thread, { client });
      await stream.ended();
    } finally {
      clearTimeout(timer);
      connection.close();
    }
  },
  report: async ({ thread, query: { client }, params, body: report }, { cluster }) =>
    cluster.toWorker.notify(thread.id, { type: 'reported', client, id: params.callId, report }),
} satisfies Partial<Handlers>;
