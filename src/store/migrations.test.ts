import { join } from 'node:path';
import { Kysely, SqliteDialect, sql } from 'kysely';
import { expect, test } from 'vitest';
import { makeFolder } from '../../test/support/folders.js';
import { openSqliteStore } from './index.js';
import { MIGRATIONS, migrate } from './migrations.js';
import { openDatabase } from './sqlite-database.js';

async function fileWithThread() {
  const file = join(makeFolder(), 'threads.db');
  const store = await openSqliteStore(file);
  await store.createThread({ id: 't', title: 'Old' });
  await store.close();
  return file;
}

async function upgrade(file, ...later) {
  const db = new Kysely({ dialect: new SqliteDialect({ database: await openDatabase(file) }) });
  try {
    await migrate(db, [...MIGRATIONS, ...later]);
    return (await db.selectFrom('threads').select('title').executeTakeFirst()).title;
  } finally {
    await db.destroy();
  }
}

const exclaim = (db) => sql`update threads set title = title || '!'`.execute(db);

test('a migration runs once, and an older Tenon then refuses the file', async () => {
  const file = await fileWithThread();
  expect([await upgrade(file, exclaim), await upgrade(file, exclaim)]).toEqual(['Old!', 'Old!']);
  await expect(openSqliteStore(file)).rejects.toThrow('A newer Tenon stored these threads');
});

test('a migration that fails leaves the file as it was', async () => {
  const file = await fileWithThread();
  const fail = () => Promise.reject(new Error('Out of luck'));
  await expect(upgrade(file, exclaim, fail)).rejects.toThrow('Out of luck');
  expect(await upgrade(file)).toBe('Old');
});
