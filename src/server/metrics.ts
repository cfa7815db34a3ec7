// What this process has done, in Prometheus's format.

import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { within } from '../core/abort.js';
import type { TenonEvent } from '../core/events.js';
import { hasBearerToken } from '../system/bearer.js';
import type { Database } from './data/database.js';
import { listQueueEntries } from './data/jobs.js';

const SECONDS = [0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 300, 1_800];

export class Metrics {
  readonly #registry = new Registry();
  readonly #token: string | undefined;
  readonly #runs = new Counter({
    ...this.#named('runs_total', 'Runs that have ended here'),
    labelNames: ['status'],
  });
  readonly #working = new Gauge(this.#named('runs_working', 'Runs under way here'));
  readonly #queued = new Gauge(
    this.#named('runs_queued', 'Runs that wait for any worker. Each process has the same number'),
  );
  readonly #takeovers = new Counter(
    this.#named('takeovers_total', 'Runs taken from a worker that did not let go'),
  );
  readonly #wait = new Histogram({
    ...this.#named('queue_wait_seconds', 'Until a worker took a run up'),
    buckets: SECONDS,
  });
  readonly #durations = new Histogram({
    ...this.#named('step_seconds', "The time of a model's reply, or of a call"),
    labelNames: ['kind'],
    buckets: SECONDS,
  });
  readonly #tokens = new Counter({
    ...this.#named('tokens_total', 'Tokens. Input includes those from the cache'),
    labelNames: ['kind'],
  });
  readonly #cost = new Counter(
    this.#named('cost_dollars_total', 'The cost of the requests whose price is known'),
  );
  readonly #db: Database;

  constructor(db: Database, token: string | undefined) {
    this.#db = db;
    this.#token = token;
  }

  /** A takeover has no `queuedAt`. */
  jobStarted(queuedAt: number | undefined): void {
    this.#working.inc();
    if (queuedAt === undefined) this.#takeovers.inc();
    else this.#wait.observe(Math.max(0, Date.now() - queuedAt) / 1_000);
  }

  jobEnded(): void {
    this.#working.dec();
  }

  /** Returns a listener for the stored events of one thread. */
  observer(): (event: TenonEvent) => void {
    const since = new Map<string, number>();
    return (event) => {
      const now = performance.now();
      const key =
        'callId' in event && event.type.startsWith('tool.')
          ? `${event.path} ${event.callId}`
          : event.path;
      const kind =
        event.type === 'reply.finished' ? 'model' : event.type === 'tool.finished' && 'tool';
      if (kind && since.has(key))
        this.#durations.observe({ kind }, (now - (since.get(key) ?? 0)) / 1_000);
      since.set(key, now).set(event.path, now);
      if (event.type === 'run.finished') this.#runs.inc({ status: event.status });
      if (event.type !== 'reply.finished' && event.type !== 'usage.added') return;
      const {
        inputTokens: input,
        outputTokens: output,
        cacheReadTokens: cached,
        cost,
      } = event.usage;
      for (const [name, count] of Object.entries({ input, output, cached }))
        this.#tokens.inc({ kind: name }, count);
      this.#cost.inc(cost ?? 0);
    };
  }

  /** The metrics cover every organization, so they need a token of their own. */
  async respond(authorization = ''): Promise<Response> {
    if (!this.#token || !hasBearerToken(authorization, this.#token))
      return new Response(
        'Send the server\'s TENON_METRICS_TOKEN, as in "Authorization: Bearer TOKEN".\n',
        { status: 401 },
      );
    // The other metrics must still be served while the database is down.
    const counted = listQueueEntries(this.#db).then((jobs) =>
      this.#queued.set(jobs.filter(({ isClaimed }) => !isClaimed).length),
    );
    await within(
      counted.catch(() => undefined),
      2_000,
    );
    return new Response(await this.#registry.metrics(), {
      headers: { 'content-type': this.#registry.contentType },
    });
  }

  #named(name: string, help: string): { name: string; help: string; registers: Registry[] } {
    return { name: `tenon_${name}`, help, registers: [this.#registry] };
  }
}
