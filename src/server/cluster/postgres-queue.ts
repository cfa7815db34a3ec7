import { type Job as Delivery, fromKysely, PgBoss } from 'pg-boss';
import { within } from '../../core/abort.js';
import { messageOf } from '../../core/errors.js';
import type { Channel } from '../../core/listeners.js';
import { postgresOptions } from '../../store/postgres-database.js';
import type { Database } from '../data/database.js';
import type { Log } from '../log.js';
import type { EntryHandler, Queue, QueueEntry } from './cluster.js';

const NAME = 'runs';
const CLOSE_MS = 3_000;
const POLL_MS = 1_000;
const HEARTBEAT_MS = 2_500;
/** Small, so that one worker does not take a whole burst of entries. */
const BATCH = 5;

/** pg-boss must never give up: a run may take days, and its job counts the crashes. */
const POLICY = {
  heartbeatSeconds: 10,
  expireInSeconds: 14 * 86_400,
  retentionSeconds: 365 * 86_400,
  retryLimit: 1_000_000,
  retryDelay: 1,
  deleteAfterSeconds: 3_600,
};

interface Options {
  url: string;
  /** How many jobs this process takes at once. */
  concurrency: number;
  newEntries: Channel;
  log: Log;
}

/** pg-boss delivers the jobs, notices a worker that has gone silent, and delivers its jobs again. */
export class PostgresQueue implements Queue {
  readonly #boss: PgBoss;
  readonly #options: Options;
  readonly #held = new Map<Delivery<QueueEntry>, { lost: AbortController; done: Promise<void> }>();
  #heartbeat: NodeJS.Timeout | undefined;
  /** Since when the database has answered without a break, and when it last did. */
  #contact = { since: Date.now(), last: Date.now() };

  static async open(options: Options): Promise<PostgresQueue> {
    const { types: _types, ...connection } = postgresOptions(options.url);
    const boss = new PgBoss({
      ...(connection as object),
      max: 4,
      schedule: false,
      supervise: false,
      monitorIntervalSeconds: 2,
      maintenanceIntervalSeconds: 600,
    });
    boss.on('error', (error) => options.log('error', `queue: ${messageOf(error)}`));
    await boss.start();
    await boss.createQueue(NAME, POLICY);
    return new PostgresQueue(boss, options);
  }

  private constructor(boss: PgBoss, options: Options) {
    this.#boss = boss;
    this.#options = options;
  }

  async add(trx: Database, entry: QueueEntry): Promise<void> {
    await this.#boss.send(NAME, entry, { db: fromKysely(trx) });
  }

  notifyWorkers(): void {
    this.#options.newEntries.notify(NAME, undefined);
  }

  /** One poller fetches for all, where pg-boss's own workers would each have one. */
  subscribe(handler: EntryHandler): () => Promise<void> {
    let [isStopped, isWanted] = [false, false];
    let fetching: Promise<void> | undefined;
    const fetchAll = async (): Promise<void> => {
      while (isWanted && !isStopped) {
        isWanted = false;
        const batchSize = Math.min(BATCH, this.#options.concurrency - this.#held.size);
        const jobs =
          batchSize > 0
            ? await this.#boss.fetch<QueueEntry>(NAME, { batchSize }).catch(() => [])
            : [];
        for (const job of jobs) this.#take(job, handler, poll);
        isWanted ||= jobs.length === BATCH;
      }
    };
    const poll = (): void => {
      isWanted = true;
      fetching ??= fetchAll().finally(() => {
        fetching = undefined;
      });
    };
    const poller = setInterval(poll, POLL_MS);
    const stopListening = this.#options.newEntries.add(NAME, poll);
    this.#heartbeat = setInterval(
      () =>
        this.#sendHeartbeats()
          .then(() => this.#supervise())
          .catch(() => undefined),
      HEARTBEAT_MS,
    );
    poll();
    return async () => {
      isStopped = true;
      clearInterval(poller);
      stopListening();
      await fetching;
    };
  }

  async close(): Promise<void> {
    await within(Promise.all([...this.#held.values()].map(({ done }) => done)), CLOSE_MS);
    clearInterval(this.#heartbeat);
    await within(this.#boss.stop({ graceful: false }), CLOSE_MS);
  }

  /** If the completion cannot be stored, the entry is delivered again and the worker ignores it. */
  #take(job: Delivery<QueueEntry>, handler: EntryHandler, onDone: () => void): void {
    const lost = new AbortController();
    const done = handler(job.data, lost.signal)
      .then(
        () => this.#boss.complete(NAME, job),
        () => this.#boss.fail(NAME, job),
      )
      .catch(() => undefined)
      .then(() => {
        this.#held.delete(job);
        onDone();
      });
    this.#held.set(job, { lost, done });
  }

  /** After an outage every heartbeat is overdue, so the workers get time to send one before their entries are redelivered. */
  async #supervise(): Promise<void> {
    await this.#boss.getDb().executeSql('select 1');
    const now = Date.now();
    const { since, last } = this.#contact;
    this.#contact = { since: now - last > 2 * HEARTBEAT_MS ? now : since, last: now };
    if (now - this.#contact.since > 2 * HEARTBEAT_MS) await this.#boss.supervise(NAME);
  }

  async #sendHeartbeats(): Promise<void> {
    const jobs = [...this.#held.keys()];
    if (jobs.length === 0) return;
    const { settled } = (await this.#boss.touch(NAME, jobs)) as { settled?: string[] };
    for (const job of jobs)
      if (settled && !settled.includes(job.id)) this.#held.get(job)?.lost.abort();
  }
}
