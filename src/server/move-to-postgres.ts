// Copies a SQLite server into an empty Postgres database.
import { existsSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from 'kysely';
import { codeOf, messageOf, TenonError } from '../core/errors.js';
import { ThreadInbox } from '../threads/thread-inbox.js';
import { serverFile } from './admin.js';
import { Cleanups } from './cleanups.js';
import { postgresCluster } from './cluster/postgres-cluster.js';
import { type Database, openServerDatabase, type ServerTables, storeIn } from './data/database.js';
import { listEnvironments, secretsOf } from './data/environments.js';
import { listQueueEntries } from './data/jobs.js';
import { listOrgs } from './data/orgs.js';
import { listRepos } from './data/repos.js';
import { threadsWithIds } from './data/threads.js';
import { assertKeyInEnvironment, Vault } from './data/vault.js';
import { LOCK_THREAD_ID, lockDatabase } from './database-lock.js';
import { CloneCache } from './hosted/clone-cache.js';
import { type Machine, sandboxFolderOf } from './hosted/machine.js';
import { Workspace } from './hosted/workspace.js';

/** Every table, each after those that it refers to, with how many of its rows are copied at a time. */
const TABLES: Record<keyof ServerTables, number> = {
  threads: 500,
  events: 100,
  inbox: 100,
  memory: 100,
  orgs: 500,
  users: 500,
  tokens: 500,
  thread_owners: 500,
  repos: 500,
  environments: 100,
  runs: 100,
  usage: 500,
  packs: 1,
};

/** All or nothing. The SQLite server still works afterwards. Gives how many rows each table has. */
export async function moveToPostgres(home: string, url: string): Promise<Record<string, number>> {
  if (!existsSync(serverFile(home)))
    throw new TenonError(
      'usage',
      `There is no ${serverFile(home)}. Set TENON_HOME to the server's folder.`,
    );
  const cleanups = new Cleanups();
  try {
    const from = await openServerDatabase(serverFile(home));
    cleanups.add(() => from.destroy());
    const lock = await lockDatabase(storeIn(from), () => undefined, false).catch((error) =>
      Promise.reject(
        codeOf(error) === 'thread-busy' ? new TenonError('usage', 'Stop the server first.') : error,
      ),
    );
    cleanups.add(() => lock.close());
    const vault = await openVaultForAllSecrets(from, home);
    const to = await openServerDatabase({ url });
    cleanups.add(() => to.destroy());
    if ((await listOrgs(to)).length > 0)
      throw new TenonError(
        'usage',
        'That Postgres database has organizations already. Give an empty one.',
      );
    const cluster = await postgresCluster(
      url,
      to,
      { servesHttp: false, concurrency: 0 },
      () => undefined,
    );
    cleanups.add(() => cluster.close());

    // The checkpoints are made in a copy, which leaves the original as it was.
    const copyFile = join(home, 'moving.db');
    const removeCopy = () =>
      ['', '-wal', '-shm'].map((it) => rmSync(copyFile + it, { force: true }));
    removeCopy();
    cleanups.add(removeCopy);
    writeFileSync(copyFile, '', { mode: 0o600 });
    await sql`vacuum into ${copyFile}`.execute(from);
    const copy = await openServerDatabase(copyFile);
    cleanups.add(() => copy.destroy());
    await storeWorkspaces(copy, vault, realpathSync(home));

    return await to.transaction().execute(async (trx) => {
      await sql`set local idle_in_transaction_session_timeout = 0`.execute(trx);
      const counts: Record<string, number> = {};
      for (const [table, size] of Object.entries(TABLES))
        counts[table] = await copyTable(copy, trx, table as keyof ServerTables, size);
      await sql`select setval(pg_get_serial_sequence('inbox', 'position'), (select coalesce(max(position), 0) + 1 from inbox))`.execute(
        trx,
      );
      await trx
        .updateTable('threads')
        .set({ lease_holder: null, lease_expires_at: null })
        .execute();
      await trx.deleteFrom('threads').where('id', '=', LOCK_THREAD_ID).execute();
      for (const { id, threadId } of await listQueueEntries(trx))
        await cluster.queue.add(trx, { id, threadId });
      return { ...counts, threads: counts.thread_owners ?? 0 };
    });
  } finally {
    await cleanups.run();
  }
}

async function openVaultForAllSecrets(db: Database, home: string): Promise<Vault> {
  try {
    assertKeyInEnvironment();
    const vault = new Vault(home);
    for (const { id } of await listOrgs(db)) {
      for (const repo of await listRepos(db, id))
        if (repo.sealedToken) vault.open(repo.sealedToken, repo.id);
      for (const environment of await listEnvironments(db, id)) secretsOf(environment, vault);
    }
    return vault;
  } catch (error) {
    const file = join(home, 'secret.key');
    throw existsSync(file)
      ? new TenonError(
          'usage',
          `Set TENON_SECRET_KEY to what ${file} holds, here and for every server and worker.`,
        )
      : error;
  }
}

/** Copies unpushed commits and uncommitted files, which are only on this disk, into the database. */
async function storeWorkspaces(db: Database, vault: Vault, home: string): Promise<void> {
  const machine: Machine = {
    db,
    vault,
    home,
    folder: join(home, 'workspaces'),
    clones: new CloneCache(join(home, 'clones')),
    storage: 'disk',
  };
  for (const { thread_id: id } of await db
    .selectFrom('thread_owners')
    .select('thread_id')
    .where('kind', '=', 'hosted')
    .execute()) {
    const [thread] = await threadsWithIds(db, [id]);
    if (!thread) continue;
    const [store, workspace] = [storeIn(db), new Workspace(machine, thread)];
    const hadFiles = existsSync(sandboxFolderOf(machine, id));
    await store.breakLease(id);
    await new ThreadInbox(store, id)
      .whileIdle(() => workspace.storeFiles(store))
      .catch((error) =>
        Promise.reject(
          new TenonError(
            'failed',
            `The files of thread ${id} cannot be moved, so nothing was: ${messageOf(error)}`,
          ),
        ),
      )
      .finally(() => (hadFiles ? workspace.close() : workspace.discard()));
  }
}

async function copyTable(
  from: Database,
  to: Database,
  table: keyof ServerTables,
  size: number,
): Promise<number> {
  for (let [count, after] = [0, 0]; ; ) {
    const { rows } = await sql<{
      row: number;
    }>`select rowid as row, * from ${sql.table(table)} where rowid > ${after} order by rowid limit ${size}`.execute(
      from,
    );
    if (rows.length === 0) return count;
    await to
      .insertInto(table)
      .values(rows.map(({ row: _row, ...values }) => values))
      .execute();
    [count, after] = [count + rows.length, rows.at(-1)?.row ?? 0];
  }
}
