// The startup that a server and a worker have in common.
import { mkdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, TenonError } from '../core/errors.js';
import type { ModelChoice } from '../core/model.js';
import { tenonHome } from '../system/tenon-home.js';
import type { Cleanups } from './cleanups.js';
import type { Roles } from './cluster/cluster.js';
import type { ServerContext } from './context.js';
import { storeIn } from './data/database.js';
import { Vault } from './data/vault.js';
import { postgresDeployment, sqliteDeployment } from './deployment.js';
import { CloneCache } from './hosted/clone-cache.js';
import { createLog, type LogEntry } from './log.js';
import { Metrics } from './metrics.js';
import type { Personal } from './personal.js';
import { noProject } from './runs/no-project.js';
import { ServerModels } from './runs/server-models.js';
import { Worker } from './runs/worker.js';
import { personalMode, TEAM_MODE } from './server-mode.js';

const RECLAIM_EVERY_MS = 600_000;
const DEFAULT_CONCURRENCY = 50;

export interface WorkerOptions {
  /** 127.0.0.1 by default. */
  host?: string;
  /** 0 takes any free port. By default a server has 3500, and a worker none. */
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
  /** How long a hosted thread must be idle before its files may be removed. A day by default. */
  reclaimAfterMs?: number;
  /** The bearer token for `/metrics`. Without one, that route answers 401. */
  metricsToken?: string;
  /** By default, each entry is a line of JSON on stdout. */
  log?(entry: LogEntry): void;
  /** @internal */
  personal?: Personal;
}

/** @internal */
export interface ServerProcess {
  context: ServerContext;
  /** Calls `work` at that interval until shutdown. */
  repeat(everyMs: number, work: () => Promise<unknown>): void;
  /** Takes no more runs, gives the active ones `ms` to end, and hands the rest over. */
  drain(ms: number): Promise<void>;
}

/** @internal Opens the database, and starts a worker unless `concurrency` is 0. */
export async function startProcess(
  options: WorkerOptions,
  { servesHttp }: Pick<Roles, 'servesHttp'>,
  cleanups: Cleanups,
): Promise<ServerProcess> {
  const { concurrency = DEFAULT_CONCURRENCY, reclaimAfterMs = 86_400_000 } = options;
  const draining = new AbortController();
  const { signal } = draining;
  const context = await openContext(options, { servesHttp, concurrency }, signal, cleanups);
  const worker = concurrency > 0 ? new Worker(context) : undefined;

  async function drain(ms: number): Promise<void> {
    draining.abort();
    await worker?.drain(ms);
  }
  function repeat(everyMs: number, work: () => Promise<unknown>): void {
    const repeating = (async () => {
      while (await sleep(everyMs, true, { signal }).catch(() => false))
        await work().catch((error) => context.log('error', messageOf(error)));
    })();
    cleanups.add(() => drain(0).then(() => context.deployment.waitAtShutdown(repeating)));
  }

  repeat(Math.min(RECLAIM_EVERY_MS, reclaimAfterMs), async () => {
    for (const workspaces of new Set([context.workspaces, context.requestWorkspaces]))
      await workspaces.reclaim(reclaimAfterMs, signal);
  });
  return { context, repeat, drain };
}

async function openContext(
  options: WorkerOptions,
  roles: Roles,
  draining: AbortSignal,
  cleanups: Cleanups,
): Promise<ServerContext> {
  const { databaseUrl, personal, pauseAfterMs = 60_000 } = options;
  if (!databaseUrl && (!roles.servesHttp || roles.concurrency === 0))
    throw new TenonError(
      'usage',
      'Servers and workers apart need Postgres. Set TENON_DATABASE_URL.',
    );
  const log = createLog(
    options.log ?? ((entry) => process.stdout.write(`${JSON.stringify(entry)}\n`)),
  );
  mkdirSync(options.home ?? tenonHome(), { recursive: true, mode: 0o700 });
  const home = realpathSync(options.home ?? tenonHome());
  const mode = personal ? personalMode(personal) : TEAM_MODE;
  const common = { home, roles, mode, log, cleanups };
  const deployment = databaseUrl
    ? postgresDeployment(databaseUrl, common)
    : sqliteDeployment(common);

  const db = await deployment.openDatabase();
  const models = new ServerModels(db, options.contextWindow);
  if (mode.needsModelAtStart(options.model)) models.setDefault(options.model);
  const cluster = await deployment.joinCluster(db);
  const vault = new Vault(home);
  const clones = new CloneCache(join(home, 'clones'));
  const hosted = deployment.openWorkspaces({ db, vault, personal, home, clones });
  cleanups.add(() => hosted.workspaces.close());
  return {
    ...hosted,
    deployment,
    mode,
    db,
    vault,
    models,
    cluster,
    log,
    pauseAfterMs,
    draining,
    store: storeIn(db, { pollMs: deployment.pollMs, listeners: cluster.wakes }),
    metrics: new Metrics(db, options.metricsToken),
    noProject: noProject(home, personal),
  };
}
