import { resolve } from 'node:path';
import type { Kysely } from 'kysely';
import type { Store } from '../core/store.js';
import { connect } from './connect.js';
import { SqlStore } from './sql-store.js';
import type { Tables } from './tables.js';

/** A store in a database, which stays open until `close`. */
export interface DatabaseStore extends Store {
  close(): Promise<void>;
}

/**
 * One shared connection per file. SQLite blocks the thread while it waits for a lock, so a second
 * connection in this process would keep the first from ever releasing that lock.
 */
const connections = new Map<string, { db: Promise<Kysely<Tables>>; users: Set<object> }>();

/** Opens a SQLite file, creating or upgrading it as needed. Many processes may share one. */
export async function openSqliteStore(file: string): Promise<DatabaseStore> {
  const path = resolve(file);
  const connection = connections.get(path) ?? { db: connect(path), users: new Set() };
  const user = {};
  connections.set(path, connection);
  connection.users.add(user);

  const db = await connection.db.catch((error: unknown) => {
    connections.delete(path);
    throw error;
  });
  return Object.assign(new SqlStore(db), {
    async close() {
      if (!connection.users.delete(user) || connection.users.size > 0) return;
      connections.delete(path);
      await db.destroy();
    },
  });
}
