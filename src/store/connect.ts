import { Kysely, SqliteDialect } from 'kysely';
import { migrate } from './migrations.js';
import { openDatabase } from './sqlite-database.js';
import type { Tables } from './tables.js';

/** Opens a SQLite file and migrates it to the latest schema. */
export async function connect(path: string): Promise<Kysely<Tables>> {
  const dialect = new SqliteDialect({ database: await openDatabase(path) });
  const db = new Kysely<Tables>({ dialect });
  try {
    await migrate(db);
    return db;
  } catch (error) {
    await db.destroy();
    throw error;
  }
}
