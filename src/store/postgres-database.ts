import { setTimeout as sleep } from 'node:timers/promises';
import { Kysely, PostgresDialect, type PostgresPool, type PostgresPoolClient } from 'kysely';
import pg from 'pg';
import { messageOf, TenonError } from '../core/errors.js';
import { PassingError } from './transact.js';

/** How long a query waits for a database that is away, and for one that has never answered. */
const TIME_PER_SCAN_MS = { usual: 300_000, first: 10_000 };
const POOL_SIZE = 10;

/** The classes of errors that a restart, a timeout of the session, or a deadlock gives. */
const PASSING = /^(08|57P|25P03|40|53300)/;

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
    // A process that freezes must not keep its locks.
    idle_in_transaction_session_timeout: 8_000,
    types: {
      getTypeParser: ((id, format) =>
        id === pg.types.builtins.INT8
          ? Number
          : pg.types.getTypeParser(id, format)) as typeof pg.types.getTypeParser,
    },
  };
}

/** Its queries wait out a restart. One outside a transaction is then sent again. */
export function openPostgres<T>(url: string): Kysely<T> {
  const pool = new pg.Pool({ ...postgresOptions(url), max: POOL_SIZE });
  // The next query on that connection reports it.
  pool.on('error', () => undefined).on('connect', (client) => client.on('error', () => undefined));
  let hasAnswered = false;

  async function take(): Promise<pg.PoolClient> {
    const deadline = Date.now() + TIME_PER_SCAN_MS[hasAnswered ? 'usual' : 'first'];
    for (;;) {
      try {
        const client = await pool.connect();
        hasAnswered = true;
        return client;
      } catch (cause) {
        if (!isPassing(cause) || pool.ending || Date.now() > deadline)
          throw new TenonError('store', `The database cannot be reached: ${messageOf(cause)}`, {
            cause,
          });
        await sleep(200 + Math.random() * 300);
      }
    }
  }

  const connect = async (): Promise<PostgresPoolClient> => connectionOf(await take(), take);
  return new Kysely<T>({
    dialect: new PostgresDialect({ pool: { connect, end: () => pool.end() } as PostgresPool }),
  });
}

function connectionOf(
  first: pg.PoolClient,
  take: () => Promise<pg.PoolClient>,
): PostgresPoolClient {
  let client: pg.PoolClient | undefined = first;
  let isInTransaction = false;

  async function query(text: string, given: readonly unknown[], attempt = 1): Promise<unknown> {
    if (text === 'rollback' && !client) return { rows: [] };
    client ??= await take();
    try {
      // Postgres has no such character in text. JSON escapes it, so only titles and names can hold one.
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
      if (!isPassing(cause)) throw cause;
      client.release(true);
      client = undefined;
      if (text === 'rollback') return { rows: [] };
      // After a restart, each connection of the pool may fail once.
      if (isInTransaction || attempt > 2 * POOL_SIZE)
        throw new PassingError(messageOf(cause), { cause });
      return query(text, given, attempt + 1);
    }
  }
  return { query, release: () => client?.release() } as PostgresPoolClient;
}

/** Whatever is no word of the database's own comes from the connection. */
function isPassing(error: unknown): boolean {
  return error instanceof pg.DatabaseError
    ? PASSING.test(error.code ?? '')
    : !messageOf(error).startsWith('SASL');
}
