// What differs between one process on SQLite and many processes on Postgres.
import { join } from 'node:path';
import { within } from '../core/abort.js';
import { TenonError } from '../core/errors.js';
import type { Store } from '../core/store.js';
import { serverFile } from './admin.js';
import type { Cleanups } from './cleanups.js';
import type { Cluster, Roles } from './cluster/cluster.js';
import { localCluster } from './cluster/local-cluster.js';
import { type Database, openServerDatabase, storeIn } from './data/database.js';
import { listQueueEntries } from './data/jobs.js';
import { assertKeyInEnvironment, Vault } from './data/vault.js';
import { lockDatabase } from './database-lock.js';
import type { Machine } from './hosted/machine.js';
import { Workspaces } from './hosted/workspaces.js';
import type { Log } from './log.js';
import type { ServerMode } from './server-mode.js';

const KEY_CHECK = 'key-check';

export interface Deployment {
  /** How often the store polls, to make up for a lost notification. */
  readonly pollMs: number;
  /** The reason in `run.paused` when a worker gives up a run that it has not finished. */
  readonly handOverReason: string;
  /** Whether a job goes back to the queue when its run cannot write to the log, or is dropped. */
  readonly retriesAfterStoreFailure: boolean;
  openDatabase(): Promise<Database>;
  joinCluster(db: Database): Promise<Cluster>;
  openWorkspaces(machine: Omit<Machine, 'folder' | 'storage'>): {
    workspaces: Workspaces;
    requestWorkspaces: Workspaces;
  };
  /** Throws, with the cause and the fix, if it is already known that a hosted thread cannot run. */
  assertCanHost(workspaces: Workspaces): Promise<void>;
  /** Waits at shutdown for background work that uses the database. */
  waitAtShutdown(work: Promise<void>): Promise<void>;
}

interface DeploymentOptions {
  home: string;
  roles: Roles;
  mode: ServerMode;
  log: Log;
  /** Closes whatever the deployment opens. */
  cleanups: Cleanups;
}

export function sqliteDeployment({ home, mode, log, cleanups }: DeploymentOptions): Deployment {
  return {
    pollMs: 30_000,
    handOverReason: 'The server is restarting.',
    retriesAfterStoreFailure: false,
    async openDatabase() {
      const db = await openServerDatabase(serverFile(home));
      cleanups.add(() => db.destroy());
      return db;
    },
    async joinCluster(db) {
      const lock = await lockDatabase(storeIn(db), log, mode.waitsForDatabase);
      cleanups.add(() => lock.close());
      return localCluster(await listQueueEntries(db));
    },
    openWorkspaces(machine) {
      const folder = join(home, 'workspaces');
      const workspaces = new Workspaces({ ...machine, storage: 'disk', folder }, log);
      return { workspaces, requestWorkspaces: workspaces };
    },
    assertCanHost: (workspaces) => workspaces.assertSandbox(),
    waitAtShutdown: (work) => work,
  };
}

export function postgresDeployment(
  url: string,
  { home, roles, log, cleanups }: DeploymentOptions,
): Deployment {
  return {
    pollMs: 10_000,
    handOverReason: 'Another worker takes over.',
    retriesAfterStoreFailure: true,
    async openDatabase() {
      assertKeyInEnvironment();
      const db = await openServerDatabase({ url });
      cleanups.add(() => db.destroy());
      await assertSameKey(storeIn(db), new Vault(home));
      return db;
    },
    async joinCluster(db) {
      const { postgresCluster } = await import('./cluster/postgres-cluster.js');
      const cluster = await postgresCluster(url, db, roles, log);
      cleanups.add(() => cluster.close());
      return cluster;
    },
    openWorkspaces(machine) {
      const openIn = (name: string) =>
        new Workspaces({ ...machine, storage: 'database', folder: join(home, name) }, log);
      return { workspaces: openIn('workspaces'), requestWorkspaces: openIn('views') };
    },
    // Only the workers need a sandbox, and they may be on other machines.
    assertCanHost: async () => undefined,
    // The work may be waiting for a database that is down.
    waitAtShutdown: (work) => within(work, 3_000),
  };
}

/** A process with another key would fail its share of the runs, and store unreadable secrets. */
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
