import { ApiError } from '../../api/api-error.js';
import { threadBusy } from '../../core/store.js';
import type { ServerContext } from '../context.js';
import { readJob } from '../data/jobs.js';
import type { OwnedThread } from '../data/threads.js';
import { Relay } from '../runs/relay.js';
import { acceptClients, clientsPresent } from '../runs/relay-routing.js';
import { remoteProject } from '../runs/remote-project.js';
import type { FileLocation, WorkerFiles, WorkerState } from './file-location.js';

/** The files are on the user's machine, and the worker relays each call to a client there. */
export function hybridFiles(context: ServerContext, thread: OwnedThread): FileLocation {
  return {
    name: 'hybrid',
    chooseClient: (requested) => chooseClient(context, thread.id, requested),
    openOnWorker: (worker) => relayedFiles(context, thread, worker),
  };
}

/** A client can take a running thread only from a client that is disconnected. */
async function chooseClient(
  { db, cluster }: ServerContext,
  threadId: string,
  requested: string | undefined,
): Promise<string> {
  const job = await readJob(db, threadId);
  const active = job?.state === 'running' ? job.client : undefined;
  if (requested && (active ?? requested) === requested) return requested;
  const connected = await clientsPresent(cluster, threadId);
  if (requested && active && connected.includes(active))
    throw threadBusy(threadId, 'another terminal');
  const chosen = requested ?? active ?? connected.at(-1);
  if (chosen) return chosen;
  const fix = `Open it there with: tenon --session ${threadId}`;
  throw new ApiError(
    409,
    'usage',
    `This thread's tools are on a machine that is not connected. ${fix}`,
  );
}

function relayedFiles(
  { cluster }: ServerContext,
  thread: OwnedThread,
  { store, job, openRunId, onWaitChange }: WorkerState,
): WorkerFiles {
  const relay = new Relay();
  return {
    location: 'hybrid',
    // While its client is connected, a run keeps its slot even if it waits for an answer.
    wait: {
      reason: "The user's machine is away.",
      isWaiting: () => !relay.isPresent(),
      mayPause: async () => true,
    },
    withProject: (run, _start, work) =>
      work(remoteProject(relay, run, job().handedOver === run.runId)),
    connect: () =>
      acceptClients(cluster, thread.id, {
        relay,
        epoch: () => store.lease?.epoch ?? thread.leaseEpoch,
        openRunOf: (client) => (client === job().client ? openRunId() : undefined),
        onChange: onWaitChange,
      }),
    beforeRun: () => relay.bind(job().client),
    beforePause: () => relay.mute(),
    afterRun: () => relay.finish(),
  };
}
