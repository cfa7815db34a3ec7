// `tenon serve`, `tenon worker` and `tenon move-to-postgres`. They read the user's own settings, and none of the folder that they are started in.
import { TenonError } from '../../core/errors.js';
import { configureModels } from '../../models/model-settings.js';
import type { WorkerOptions } from '../../server/start-process.js';
import { startServer } from '../../server/start-server.js';
import { startWorker } from '../../server/start-worker.js';
import { parseModels, type Settings } from '../../settings/settings.js';
import { readSettings } from '../../settings/settings-file.js';
import { tenonHome } from '../../system/tenon-home.js';
import { stderr, stdout } from '../output/terminal.js';
import { untilSignal } from '../signals.js';
import { databaseUrl } from './database-url.js';

export interface ServeFlags extends Pick<Settings, 'model' | 'contextWindow'> {
  host: string;
  port?: number;
  pauseAfter: number;
  drain: number;
  reclaimAfter: number;
  concurrency?: number;
  /** False with `--no-worker`. */
  worker?: boolean;
}

export async function serve(flags: ServeFlags): Promise<void> {
  const server = await startServer(await optionsFrom(flags));
  if (stderr.isInteractive)
    stderr.line(
      `Tenon is serving its web app and API at ${server.url}. To let someone in: tenon token create --org ORG --user NAME`,
    );
  await untilSignal();
  await server.close({ drainMs: flags.drain * 1_000 });
}

export async function work(flags: ServeFlags): Promise<void> {
  const worker = await startWorker({
    ...(await optionsFrom(flags)),
    databaseUrl: requiredDatabaseUrl(),
  });
  await untilSignal();
  await worker.close({ drainMs: flags.drain * 1_000 });
}

export async function move(): Promise<void> {
  const { moveToPostgres } = await import('../../server/move-to-postgres.js');
  const { orgs, users, threads, events } = await moveToPostgres(tenonHome(), requiredDatabaseUrl());
  stdout.line(
    `Copied to Postgres. Organizations: ${orgs}, users: ${users}, threads: ${threads}, events: ${events}.`,
  );
}

function requiredDatabaseUrl(): string {
  const url = databaseUrl();
  if (url) return url;
  throw new TenonError(
    'usage',
    'Set TENON_DATABASE_URL, as in postgres://user:password@host/database',
  );
}

async function optionsFrom(flags: ServeFlags): Promise<WorkerOptions> {
  const settings = await readSettings(tenonHome());
  configureModels(settings);
  return {
    host: flags.host,
    port: flags.port,
    databaseUrl: flags.concurrency === undefined ? databaseUrl() : requiredDatabaseUrl(),
    concurrency: flags.worker === false ? 0 : flags.concurrency,
    model: flags.model ?? parseModels(process.env.TENON_MODEL) ?? settings.model,
    contextWindow: flags.contextWindow ?? settings.contextWindow,
    pauseAfterMs: flags.pauseAfter * 1_000,
    reclaimAfterMs: Math.max(60_000, flags.reclaimAfter * 3_600_000),
    metricsToken: process.env.TENON_METRICS_TOKEN?.trim() || undefined,
    log: (entry) => stdout.line(JSON.stringify(entry)),
  };
}
