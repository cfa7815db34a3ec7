// What a server and a worker both start from.

import { mkdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { within } from '../core/abort.js';
import { messageOf, TenonError } from '../core/errors.js';
import type { ModelChoice } from '../core/model.js';
import type { Store } from '../core/store.js';
import { isAnySetUp } from '../models/resolve-model.js';
import { tenonHome } from '../system/tenon-home.js';
import { serverFile } from './admin.js';
import type { Cleanups } from './cleanups.js';
import { openServerDatabase, storeIn } from './data/database.js';
import { listJobs } from './data/slots.js';
import { Vault } from './data/vault.js';
import { localFabric } from './fabric/local-fabric.js';
import { CloneCache } from './hosted/clone-cache.js';
import { Workspaces } from './hosted/workspaces.js';
import { createLog, type LogEntry } from './log.js';
import { Metrics } from './metrics.js';
import type { Personal } from './personal.js';
import type { Backend } from './runs/backend.js';
import { noProject } from './runs/no-project.js';
import { ServerModels } from './runs/server-models.js';
import { Worker } from './runs/worker.js';
import { claimDatabase } from './sole-server.js';

/** How soon a notification that was lost is made up for. In one process none is. */
const POLL_MS = { shared: 10_000, alone: 30_000 };
const RECLAIM_MS = 600_000;
const KEY_CHECK = 'key-check';
const CONCURRENCY = 50;

export interface WorkerOptions {
  /** 127.0.0.1 by default. */
  host?: string;
  /** 0 takes any that is free. By default a server has 3500, and a worker none. */
  port?: number;
  /** The folder of `server.db`, and of workspaces. By default, `TENON_HOME`. */
  home?: string;
  /** A Postgres database, which any number of servers and workers may share. It takes the place of `server.db`. */
  databaseUrl?: string;
  /** With `databaseUrl`, how many runs this process works at once: 50 by default. With 0, a server leaves them all to workers. */
  concurrency?: number;
  /** The default model. By default `TENON_MODEL`, or else the first provider that is set up. */
  model?: ModelChoice;
  contextWindow?: number;
  /** How long a run waits for its client, or for an answer, before it pauses. A minute by default. */
  pauseAfterMs?: number;
  /** How long a hosted thread is idle before its files may be removed. A day by default. */
  reclaimAfterMs?: number;
  /** What `/metrics` takes. Without one it is closed. */
  metricsToken?: string;
  /** By default, each entry is a line of JSON on stdout. */
  log?(entry: LogEntry): void;
  /** @internal */
  personal?: Personal;
}

/** @internal */
export interface OpenBackend {
  backend: Backend;
  views: Workspaces;
  /** Does `work` again and again, until the end. */
  repeat(everyMs: number, work: () => Promise<unknown>): void;
  /** Takes no more runs, gives those under way that long, and hands the rest over. */
  drain(ms: number): Promise<void>;
}

/** @internal */
export async function openBackend(
  options: WorkerOptions,
  serves: boolean,
  cleanups: Cleanups,
): Promise<OpenBackend> {
  const {
    databaseUrl: url,
    personal,
    concurrency = CONCURRENCY,
    pauseAfterMs = 60_000,
    reclaimAfterMs = 86_400_000,
  } = options;
  const log = createLog(
    options.log ?? ((entry) => process.stdout.write(`${JSON.stringify(entry)}\n`)),
  );
  if (!url && (!serves || concurrency === 0))
    throw new TenonError(
      'usage',
      'Servers and workers apart need Postgres. Set TENON_DATABASE_URL.',
    );
  mkdirSync(options.home ?? tenonHome(), { recursive: true, mode: 0o700 });
  const home = realpathSync(options.home ?? tenonHome());
  const vault = new Vault(home, url !== undefined);
  const db = await openServerDatabase(url ? { url } : serverFile(home));
  cleanups.add(() => db.destroy());
  if (url) await assertSameKey(storeIn(db), vault);
  const models = new ServerModels(db, options.contextWindow);
  // A person can choose one in the page.
  if (!personal || options.model || isAnySetUp()) models.setDefault(options.model);
  if (!url) {
    const claim = await claimDatabase(storeIn(db), log, !personal);
    cleanups.add(() => claim.close());
  }
  const fabric = url
    ? await (await import('./fabric/postgres-fabric.js')).postgresFabric(
        url,
        db,
        { serves, concurrency },
        log,
      )
    : localFabric(await listJobs(db));
  cleanups.add(() => fabric.close());

  const machine = {
    db,
    vault,
    personal,
    home,
    isShared: fabric.isShared,
    clones: new CloneCache(join(home, 'clones')),
  };
  const workspaces = new Workspaces({ ...machine, folder: join(home, 'workspaces') }, log);
  const views = url ? new Workspaces({ ...machine, folder: join(home, 'views') }, log) : workspaces;
  cleanups.add(() => workspaces.close());
  const draining = new AbortController();
  const backend: Backend = {
    db,
    vault,
    models,
    workspaces,
    fabric,
    log,
    personal,
    pauseAfterMs,
    store: storeIn(db, { pollMs: POLL_MS[url ? 'shared' : 'alone'], listeners: fabric.wakes }),
    metrics: new Metrics(db, options.metricsToken),
    noProject: noProject(home, personal),
    draining: draining.signal,
  };
  const worker = concurrency > 0 ? new Worker(backend) : undefined;
  async function drain(ms: number): Promise<void> {
    draining.abort();
    await worker?.drain(ms);
  }
  function repeat(everyMs: number, work: () => Promise<unknown>): void {
    const repeating = (async () => {
      while (await sleep(everyMs, true, { signal: draining.signal }).catch(() => false))
        await work().catch((error) => log('error', messageOf(error)));
    })();
    // It may be waiting for a database that is away.
    cleanups.add(() => drain(0).then(() => (url ? within(repeating, 3_000) : repeating)));
  }
  repeat(Math.min(RECLAIM_MS, reclaimAfterMs), async () => {
    for (const it of new Set([workspaces, views]))
      await it.reclaim(reclaimAfterMs, draining.signal);
  });
  return { backend, views, repeat, drain };
}

/** With another key, a process would fail its share of the runs, and store what the others cannot read. */
async function assertSameKey(store: Store, vault: Vault): Promise<void> {
  const sealed = await store.recall(KEY_CHECK);
  if (typeof sealed !== 'string') return store.remember(KEY_CHECK, await vault.seal('', KEY_CHECK));
  try {
    vault.open(sealed, KEY_CHECK);
  } catch {
    const fix = `If that is lost for good, run "delete from memory where key = '${KEY_CHECK}'" there, and give the secrets again.`;
    throw new TenonError(
      'usage',
      `TENON_SECRET_KEY is not the key that this database is used with. ${fix}`,
    );
  }
}
