import { once } from 'node:events';
import { realpathSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { getRequestListener } from '@hono/node-server';
import type { Kysely } from 'kysely';
import { type NewRepo, newRepo } from '../api/hosting.js';
import { messageOf, TenonError } from '../core/errors.js';
import type { TenonEvent } from '../core/events.js';
import { Listeners } from '../core/listeners.js';
import type { ModelChoice } from '../core/model.js';
import { Turns } from '../core/turns.js';
import { isAnySetUp } from '../models/resolve-model.js';
import { SqlStore } from '../store/sql-store.js';
import type { Tables } from '../store/tables.js';
import { tenonHome } from '../system/tenon-home.js';
import { issueToken, serverFile, type TokenRequest } from './admin.js';
import { claimDatabase } from './claim.js';
import { openServerDatabase } from './data/database.js';
import { ensureOrg } from './data/orgs.js';
import { saveRepo } from './data/repos.js';
import { validTokenIds } from './data/tokens.js';
import { Vault } from './data/vault.js';
import { CloneCache } from './hosted/clone-cache.js';
import { Workspaces } from './hosted/workspaces.js';
import { createApp } from './http/app.js';
import { checked } from './http/read-request.js';
import { Streams } from './http/streams.js';
import { createLog, type LogEntry } from './log.js';
import type { Personal } from './personal.js';
import { noProject } from './runs/no-project.js';
import { Scheduler } from './runs/scheduler.js';
import { ServerModels } from './runs/server-models.js';
import { SignInCodes } from './web/sign-in.js';

/** How soon what `tenon token` and `tenon org` do, in another process, takes effect on open work. */
const SWEEP_MS = 1_000;
/** No other process writes to a server's threads. */
const POLL_MS = 30_000;
const RECLAIM_MS = 600_000;

export interface ServerOptions {
  /** 127.0.0.1 by default. */
  host?: string;
  /** 3500 by default. 0 takes any that is free. */
  port?: number;
  /** The folder of `server.db`. By default, `TENON_HOME`. */
  home?: string;
  /** The default model. By default `TENON_MODEL`, or else the first provider that is set up. */
  model?: ModelChoice;
  contextWindow?: number;
  /** How long a run waits for its client, or for an answer, before it pauses. A minute by default. */
  pauseAfterMs?: number;
  /** How long a hosted thread is idle before its files may be removed. A day by default. */
  reclaimAfterMs?: number;
  /** By default, each entry is a line of JSON on stdout. */
  log?(entry: LogEntry): void;
  /** @internal */
  personal?: Personal;
}

export interface TenonServer {
  url: string;
  /** Makes the organisation and the user too, if they are new. */
  createToken(request: TokenRequest): Promise<string>;
  /** An address of the web app that signs in with that token, until the server ends or, with `isOnce`, only once. */
  linkFor(token: string, options?: { isOnce?: boolean }): string;
  /** As `tenon repo add` does, so a local path works too. */
  addRepo(org: string, repo: NewRepo): Promise<void>;
  /** Gives runs `drainMs` to end, by default none. The rest are paused, and go on after the next start. */
  close(options?: { drainMs?: number }): Promise<void>;
}

/** Starts what `tenon serve` does. */
export async function startServer(options: ServerOptions = {}): Promise<TenonServer> {
  const {
    host = '127.0.0.1',
    port = 3500,
    home = tenonHome(),
    pauseAfterMs = 60_000,
    reclaimAfterMs = 86_400_000,
    personal,
  } = options;
  const log = createLog(
    options.log ?? ((entry) => process.stdout.write(`${JSON.stringify(entry)}\n`)),
  );
  const undo: (() => unknown)[] = [];
  const shutDown = async (): Promise<void> => {
    for (const step of undo.splice(0).reverse()) await step();
  };
  try {
    const db = await openServerDatabase(serverFile(home));
    undo.push(() => db.destroy());
    const store = new SqlStore(db as unknown as Kysely<Tables>, { pollMs: POLL_MS });
    const models = new ServerModels(db, options.contextWindow);
    // A person can choose one in the page.
    if (!personal || options.model || isAnySetUp()) models.setDefault(options.model);
    const listeners = new Listeners<TenonEvent>();
    const [vault, draining, real] = [new Vault(home), new AbortController(), realpathSync(home)];
    const workspaces = new Workspaces(
      { db, vault, personal, home: real, clones: new CloneCache(join(real, 'clones')) },
      log,
    );
    const shared = { db, store, vault, models, workspaces, listeners, log, pauseAfterMs };
    const plant = {
      ...shared,
      personal,
      noProject: noProject(home, personal),
      draining: draining.signal,
    };
    const [scheduler, streams, sweeps] = [new Scheduler(plant), new Streams(), new Turns()];
    const sweep = (): Promise<void> =>
      sweeps.take(() => streams.cutRevoked(() => validTokenIds(db)).then(() => scheduler.tend()));

    // The port is taken first, since a second server most often fails there, and at once.
    let open = (): void => undefined;
    const ready = new Promise<void>((resolve) => {
      open = resolve;
    });
    const codes = new SignInCodes();
    const app = createApp({ ...plant, scheduler, sweep }, streams, codes);
    const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false });
    const server = createServer({ keepAliveTimeout: 75_000 }, (...exchange) =>
      ready.then(() => listener(...exchange)),
    );
    await once(server.listen({ port, host, backlog: 4_096 }), 'listening').catch((cause) => {
      throw new TenonError(
        'usage',
        `The server cannot listen: ${messageOf(cause)}. Choose another with --port.`,
        { cause },
      );
    });
    const stopListening = (): void => server.close().closeAllConnections();
    undo.push(stopListening);
    const claim = await claimDatabase(store, log, !personal);
    undo.push(() => claim.close(), stopListening);
    undo.push(() => workspaces.close());
    await scheduler.takeOver();
    await sweep();
    const reclaiming = repeat(Math.min(RECLAIM_MS, reclaimAfterMs), draining.signal, () =>
      workspaces
        .reclaim(reclaimAfterMs, draining.signal)
        .catch((error) => log('error', messageOf(error))),
    );
    undo.push(() => reclaiming);
    const sweeper = setInterval(
      () => sweep().catch((error) => log('error', messageOf(error))),
      SWEEP_MS,
    );
    undo.push(
      () => sweeps.done,
      () => clearInterval(sweeper),
    );
    open();

    const url = `http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
    log('info', 'listening', { url });
    return {
      url,
      createToken: (request) => issueToken(db, request),
      linkFor: (token, { isOnce = false } = {}) => `${url}/#${codes.issue(token, isOnce)}`,
      async addRepo(org, repo) {
        await saveRepo(
          db,
          vault,
          (await ensureOrg(db, org)).id,
          checked('repository', newRepo, repo),
          'operator',
        );
      },
      async close({ drainMs = 0 } = {}) {
        draining.abort();
        await scheduler.drain(drainMs);
        await streams.flush();
        await shutDown();
      },
    };
  } catch (error) {
    await shutDown();
    throw error;
  }
}

async function repeat(
  everyMs: number,
  until: AbortSignal,
  work: () => Promise<void>,
): Promise<void> {
  while (await sleep(everyMs, true, { signal: until }).catch(() => false)) await work();
}
