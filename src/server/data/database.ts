import { type Generated, type Kysely, type QueryExecutorProvider, sql } from 'kysely';
import type { FORGES } from '../../api/forge-names.js';
import type { ServerThread } from '../../api/schemas.js';
import { connect } from '../../store/connect.js';
import { migrate } from '../../store/migrations.js';
import { SqlStore } from '../../store/sql-store.js';
import type { Tables } from '../../store/tables.js';

export type Role = 'admin' | 'member';

/** The store's tables, and the server's own. Times are ISO 8601. */
export interface ServerTables extends Tables {
  orgs: {
    id: string;
    name: string;
    max_runs: number;
    max_monthly_cost: number | null;
    /** A JSON list. */
    models: string | null;
  };
  /** A user who is removed keeps their row, for their usage and their threads. */
  users: {
    id: string;
    org_id: string;
    name: string;
    role: Role;
    email: string | null;
    removed_at: string | null;
  };
  tokens: { id: string; user_id: string; hash: string; label: string | null; created_at: string };
  thread_owners: {
    thread_id: string;
    org_id: string;
    user_id: string;
    kind: 'plain' | 'hybrid' | 'hosted';
    /** JSON, for a hosted thread. */
    hosting: string | null;
    /** Holds the verdict in place of `unproven`. */
    standing: NonNullable<ServerThread['standing' | 'verdict']> | null;
    /** When the thread was created, or a run last began or ended. Lists sort by this, since it changes less often than `updated_at`. */
    active_at: string;
    agent: string;
    model: string | null;
  };
  /** Its `token` is encrypted. */
  repos: {
    id: string;
    org_id: string;
    name: string;
    url: string;
    forge: (typeof FORGES)[number] | null;
    token: string | null;
  };
  environments: { org_id: string; name: string; body: string };
  /** One `Job` for each thread that has work. A `running` job holds a slot. */
  runs: {
    thread_id: string;
    org_id: string;
    state: 'running' | 'paused' | 'stopping';
    body: string;
  };
  /** The git packs that rebuild a workspace on another machine, in Base64 and in order. */
  packs: { thread_id: string; position: number; repo: string; body: string; is_sealed: 0 | 1 };
  usage: {
    user_id: string;
    org_id: string;
    month: string;
    requests: Generated<number>;
    input_tokens: number;
    output_tokens: number;
    cost: number;
  };
}

export type Database = Kysely<ServerTables>;

/** A released migration never changes. */
const MIGRATIONS = [createAccounts, addHosting, addWorkers, allowManifests];

/** `location` is a SQLite file, or the URL of a Postgres database. */
export async function openServerDatabase(location: string | { url: string }): Promise<Database> {
  const db =
    typeof location === 'string'
      ? ((await connect(location)) as unknown as Database)
      : (await import('../../store/postgres-database.js')).openPostgres<ServerTables>(location.url);
  try {
    if (typeof location !== 'string') await migrate(db);
    await migrate(db, MIGRATIONS, 'server_migrations');
    return db;
  } catch (error) {
    await db.destroy();
    throw error;
  }
}

async function createAccounts(db: QueryExecutorProvider): Promise<void> {
  const statements = [
    sql`create table orgs (
      id text primary key, name text not null unique, max_runs integer not null,
      max_monthly_cost double precision, models text)`,
    sql`create table users (
      id text primary key, org_id text not null references orgs, name text not null,
      role text not null, removed_at text)`,
    sql`create unique index users_by_name on users (org_id, name) where removed_at is null`,
    sql`create table tokens (
      id text primary key, user_id text not null references users, hash text not null unique,
      label text, created_at text not null)`,
    sql`create index tokens_by_user on tokens (user_id)`,
    sql`create table thread_owners (
      thread_id text primary key references threads on delete cascade,
      org_id text not null references orgs, user_id text not null references users,
      kind text not null, agent text not null, model text)`,
    sql`create index thread_owners_by_org on thread_owners (org_id, user_id)`,
    sql`create table runs (
      thread_id text primary key references threads on delete cascade,
      org_id text not null references orgs, state text not null, body text not null)`,
    sql`create index runs_by_org on runs (org_id, state)`,
    sql`create table usage (
      user_id text not null references users, org_id text not null references orgs,
      month text not null, requests bigint not null default 1, input_tokens bigint not null,
      output_tokens bigint not null, cost double precision not null,
      primary key (org_id, month, user_id))`,
  ];
  for (const statement of statements) await statement.execute(db);
}

async function addHosting(db: QueryExecutorProvider): Promise<void> {
  const statements = [
    sql`alter table users add column email text`,
    sql`alter table thread_owners add column hosting text`,
    sql`alter table thread_owners add column standing text`,
    sql`create table repos (
      id text primary key, org_id text not null references orgs, name text not null,
      url text not null, forge text, token text, unique (org_id, name))`,
    sql`create table environments (
      org_id text not null references orgs, name text not null, body text not null,
      primary key (org_id, name))`,
  ];
  for (const statement of statements) await statement.execute(db);
}

async function addWorkers(db: QueryExecutorProvider): Promise<void> {
  const statements = [
    sql`alter table thread_owners add column active_at text not null default ''`,
    sql`update thread_owners set active_at = (select updated_at from threads where id = thread_id)`,
    sql`create index thread_owners_by_time on thread_owners (org_id, active_at)`,
    sql`create table packs (
      thread_id text not null references threads on delete cascade, position integer not null,
      repo text not null, body text not null, is_sealed integer not null, primary key (thread_id, position))`,
  ];
  for (const statement of statements) await statement.execute(db);
}

/** Changes no table. The new version number locks out earlier releases, which would misread the checkpoints. */
async function allowManifests(): Promise<void> {}

/** A `Store` on the server's database, or within one of its transactions. */
export function storeIn(
  db: Database,
  options?: ConstructorParameters<typeof SqlStore>[1],
): SqlStore {
  return new SqlStore(db as unknown as Kysely<Tables>, options);
}
