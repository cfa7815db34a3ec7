import { setTimeout as sleep } from 'node:timers/promises';
import { Kysely, PostgresDialect, type PostgresPool, type PostgresPoolClient } from 'kysely';
import pg from 'pg';
import { messageOf, TenonError } from '../core/errors.js';
import { TransientError } from './transact.js';

/** How long a query waits for an unreachable database, by whether it has ever answered. */
const CONNECT_TIMEOUT_MS = { usual: 300_000, first: 10_000 };
const POOL_SIZE = 10;

/**
 * SQLSTATE codes worth retrying: a lost connection, a restart, a session timeout, a deadlock, or
 * too many connections.
 */
const TRANSIENT_CODES = /^(08|57P|25P03|40|53300)/;

export function postgresOptions(url: string): pg.ClientConfig {
  if (!/^postgres(ql)?:\/\/[^#]*$/.test(url) || !URL.canParse(url.replace('@/', '@host/')))
    throw new TenonError(
      'usage',
      'TENON_DATABASE_URL must be such as postgres://user:password@host/database, with any # / or @ of the password percent-encoded.',
    );
  return {
    connectionString: url,
    application_name: 'tenon',
    connectionTimeoutMillis: 10_000,
    query_timeout: 120_000,
    keepAlive: true,
    keepAliveInitialDelayMillis: 5_000,
    // A frozen process must not keep its locks.
    idle_in_transaction_session_timeout: 8_000,
    types: {
      getTypeParser: ((id, format) =>
        id === pg.types.builtins.INT8
          ? Number
          : pg.types.getTypeParser(id, format)) as typeof pg.types.getTypeParser,
    },
  };
}

/**
 * Opens a pool whose queries wait for a restarting database. A query outside a transaction is then
 * sent again.
 */
export function openPostgres<T>(url: string): Kysely<T> {
  const pool = new pg.Pool({ ...postgresOptions(url), max: POOL_SIZE });
  // Ignore errors of idle connections: the next query on the connection reports them.
  pool.on('error', () => undefined).on('connect', (client) => client.on('error', () => undefined));
  let hasAnswered = false;

  async function acquireClient(): Promise<pg.PoolClient> {
    const deadline = Date.now() + CONNECT_TIMEOUT_MS[hasAnswered ? 'usual' : 'first'];
    for (;;) {
      try {
        const client = await pool.connect();
        hasAnswered = true;
        return client;
      } catch (cause) {
        if (!isTransient(cause) || pool.ending || Date.now() > deadline)
          throw new TenonError('store', `The database cannot be reached: ${messageOf(cause)}`, {
            cause,
          });
        await sleep(200 + Math.random() * 300);
      }
    }
  }

  const connect = async (): Promise<PostgresPoolClient> =>
    reconnectingClient(await acquireClient(), acquireClient);
  return new Kysely<T>({
    dialect: new PostgresDialect({ pool: { connect, end: () => pool.end() } as PostgresPool }),
  });
}

function reconnectingClient(
  first: pg.PoolClient,
  acquireClient: () => Promise<pg.PoolClient>,
): PostgresPoolClient {
  let client: pg.PoolClient | undefined = first;
  let isInTransaction = false;

  async function query(text: string, given: readonly unknown[], attempt = 1): Promise<unknown> {
    if (text === 'rollback' && !client) return { rows: [] };
    client ??= await acquireClient();
    try {
      // Postgres text cannot hold NUL. JSON escapes it, so this affects only titles and names.
      const result = await client.query(
        text,
        given.map((it) => (typeof it === 'string' ? it.replaceAll('\0', '\ufffd') : it)),
      );
      if (/^(begin|commit|rollback)$/.test(text)) isInTransaction = text === 'begin';
      return result;
    } catch (cause) {
      if (Object(cause).code === '42501')
        throw new TenonError(
          'store',
          `${messageOf(cause)}. Tenon's user has to own its database.`,
          { cause },
        );
      if (!isTransient(cause)) throw cause;
      client.release(true);
      client = undefined;
      if (text === 'rollback') return { rows: [] };
      // After a restart, each connection of the pool may fail once.
      if (isInTransaction || attempt > 2 * POOL_SIZE)
        throw new TransientError(messageOf(cause), { cause });
      return query(text, given, attempt + 1);
    }
  }
  return { query, release: () => client?.release() } as PostgresPoolClient;
}

/**
 * An error that is not from Postgres itself is a connection error, and worth retrying unless
 * authentication failed.
 */
function isTransient(error: unknown): boolean {
  return error instanceof pg.DatabaseError
    ? TRANSIENT_CODES.test(error.code ?? '')
    : !messageOf(error).startsWith('SASL');
}
