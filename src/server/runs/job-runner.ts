import { setTimeout as sleep } from 'node:timers/promises';
import { onAbort } from '../../core/abort.js';
import { codeOf, TenonError } from '../../core/errors.js';
import type { TenonEvent } from '../../core/events.js';
import type { Run } from '../../core/run.js';
import { LEASE_MS } from '../../core/store.js';
import type { RunStart } from '../../threads/next-action.js';
import { executeRun } from '../../threads/thread-files.js';
import { ThreadRunner } from '../../threads/thread-runner.js';
import type { ServerContext } from '../context.js';
import { type Claim, readJob } from '../data/jobs.js';
import { getOrg } from '../data/orgs.js';
import type { OwnedThread } from '../data/threads.js';
import type { WorkerFiles } from '../locations/file-location.js';
import { fileLocationOf } from '../locations/locate.js';
import { withJob } from './job-transaction.js';
import { advanceJob, type ClaimedJob } from './job-transitions.js';
import { RunPauser } from './run-pauser.js';
import { RunReporter } from './run-reporter.js';

/** A run fails once more workers than this have died during it. */
const MAX_CRASHES = 5;

/** Runs the runs of one claimed job, one after another, until the job is done, paused or handed over. */
export class JobRunner {
  readonly #context: ServerContext;
  readonly #thread: OwnedThread;
  readonly #claim: Claim;
  readonly #files: WorkerFiles;
  readonly #runner: ThreadRunner;
  readonly #pauser: RunPauser;
  readonly #reporter: RunReporter;
  #current: ClaimedJob;

  constructor(context: ServerContext, thread: OwnedThread, claim: Claim, claimed: ClaimedJob) {
    const store = context.store.forUser(thread.userId);
    this.#context = context;
    this.#thread = thread;
    this.#claim = claim;
    this.#current = claimed;
    this.#reporter = new RunReporter(context, thread);
    this.#files = fileLocationOf(context, thread).openOnWorker({
      store,
      job: () => this.#current.job,
      openRunId: () => this.#runner.runId ?? this.#current.openRunId,
      onWaitChange: () => this.#pauser.updateTimer(),
    });
    this.#runner = new ThreadRunner({
      store,
      threadId: thread.id,
      files: this.#files,
      isScheduledByCaller: true,
      settings: () => {
        const { maxCost, attended = true } = this.#current.job.options;
        return { maxCost, approver: attended ? 'inbox' : undefined };
      },
      execute: (start, run) => this.#execute(start, run),
      onEvent: (event) => this.#onEvent(event),
      onLeaseAcquired: () => this.#assertClaim(),
    });
    this.#pauser = new RunPauser(this.#runner, this.#files, context.pauseAfterMs);
  }

  /** When any of `handOvers` aborts, the run is paused and left for another worker or the next start. */
  async run(handOvers: AbortSignal[], { isTakeover }: { isTakeover: boolean }): Promise<void> {
    const { cluster, deployment } = this.#context;
    const handOver = () => this.#pauser.handOver(deployment.handOverReason);
    const closers = [
      ...handOvers.map((signal) => onAbort(signal, handOver)),
      cluster.toWorker.add(this.#thread.id, ({ type }) => {
        if (type === 'restate') this.#reporter.restateProgress();
        if (type === 'displaced') this.#pauser.handOver('Another client takes over.');
      }),
      this.#files.connect?.(),
      () => this.#pauser.close(),
    ];
    try {
      // The previous worker could not record the pause itself.
      if (isTakeover && this.#current.openRunId)
        await this.#runner.pause(deployment.handOverReason);
      for (let next: ClaimedJob | undefined = this.#current; next; next = await this.#advance()) {
        this.#current = next;
        if (!this.#pauser.isHandingOver) await this.#performAction();
      }
    } finally {
      for (const close of closers) close?.();
    }
  }

  async #performAction(): Promise<void> {
    this.#pauser.beforeRun();
    this.#files.beforeRun?.();
    await retryWhileBusy(() => this.#startAction());
    this.#pauser.afterStart();
    await this.#runner.waitUntilIdle();
  }

  async #startAction(): Promise<unknown> {
    const { job, action, openRunId } = this.#current;
    const { crashes = 0, request } = job;
    if (openRunId && crashes > MAX_CRASHES) {
      const message = `The run was given up, since ${crashes} times the process that had it ended. It may need too much memory.`;
      // Saving the files may be what kills the workers, so it is tried only once.
      const savesFiles = crashes === MAX_CRASHES + 1;
      return this.#runner.endOpenRun(new TenonError('failed', message), { savesFiles });
    }
    switch (action) {
      case 'idle':
        return undefined;
      case 'end':
        return this.#runner.endOpenRun();
      case 'continue':
      case 'start':
        return this.#runner.run(request, request?.runId);
    }
  }

  async #advance(): Promise<ClaimedJob | undefined> {
    const { deployment, draining } = this.#context;
    await this.#reporter.flush();
    const { hasStoreFailed } = this.#reporter;
    if (hasStoreFailed && deployment.retriesAfterStoreFailure)
      throw new TenonError('store', 'This worker has lost the thread, or its database.');
    const handsOver = draining.aborted || this.#pauser.isHandingOver;
    return withJob(this.#context, this.#thread, async (tx) =>
      hasStoreFailed ? void (await tx.remove()) : advanceJob(tx, this.#claim, { handsOver }),
    ).finally(() => this.#reporter.publishFinished());
  }

  async #execute(start: RunStart, run: Run): Promise<unknown> {
    const { orgId, userId } = this.#thread;
    const { options } = this.#current.job;
    const org = await getOrg(this.#context.db, orgId);
    const models = await this.#context.models.sourceFor(org, userId, options);
    return executeRun({ files: this.#files, models, choices: options }, start, run);
  }

  #onEvent(event: TenonEvent): void {
    this.#reporter.report(event, this.#runner.isAsking);
    if (event.seq === undefined) return;
    if (event.type === 'run.finished') this.#files.afterRun?.();
    if (/^(run|approval)\./.test(event.type)) this.#pauser.updateTimer();
  }

  /** A worker that froze before it had the lease could acquire it after its successor is done. */
  async #assertClaim(): Promise<void> {
    const job = await readJob(this.#context.db, this.#thread.id);
    if (job?.claim?.id !== this.#claim.id)
      throw new TenonError('stopped', 'Another worker has taken the thread over.');
  }
}

/** A request can hold the thread's lease for a while, for example to open a pull request. */
async function retryWhileBusy(start: () => Promise<unknown>): Promise<void> {
  for (const deadline = Date.now() + 20 * LEASE_MS; ; await sleep(200)) {
    try {
      return void (await start());
    } catch (error) {
      if (codeOf(error) !== 'thread-busy' || Date.now() > deadline) throw error;
    }
  }
}
