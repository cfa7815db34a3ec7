import { closeSync, existsSync, mkdirSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DatabaseSync, type DatabaseSyncInstance } from '@photostructure/sqlite';
import type { SqliteDatabase, SqliteStatement } from 'kysely';
import { messageOf, TenonError } from '../core/errors.js';

const BUSY_TIMEOUT_MS = 10_000;
const SQLITE_BUSY = 5;

// With WAL, NORMAL survives a kill at any instant. A power cut can lose the last commits.
const PRAGMAS = `pragma synchronous = normal; pragma journal_mode = wal;
  pragma foreign_keys = on; pragma secure_delete = on`;

/** Opens or creates a database that only its owner can read, adapted to Kysely's interface. */
export async function openDatabase(file: string): Promise<SqliteDatabase> {
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    // Open the file only if it is new: closing any descriptor drops this process's locks on it.
    if (!existsSync(file)) closeSync(openSync(file, 'a', 0o600));
    const db = new DatabaseSync(file, { timeout: BUSY_TIMEOUT_MS });
    await configure(db);
    return adapt(db, file);
  } catch (error) {
    throw storeError(file, error);
  }
}

/**
 * Retries, because processes that enable WAL at the same time get SQLITE_BUSY without waiting for
 * the busy timeout.
 */
async function configure(db: DatabaseSyncInstance): Promise<void> {
  const deadline = Date.now() + BUSY_TIMEOUT_MS;
  for (;;) {
    try {
      return db.exec(PRAGMAS);
    } catch (error) {
      const isBusy = ((error as { errcode?: number }).errcode ?? 0) % 256 === SQLITE_BUSY;
      if (!isBusy || Date.now() > deadline) throw error;
      await sleep(10 + Math.random() * 20);
    }
  }
}

function adapt(db: DatabaseSyncInstance, file: string): SqliteDatabase {
  const guarded = <T>(action: () => T): T => {
    try {
      return action();
    } catch (error) {
      throw storeError(file, error);
    }
  };
  const compile = (sql: string): SqliteStatement => {
    // Take the write lock up front. Upgrading a read transaction fails instead of waiting.
    const statement = db.prepare(sql === 'begin' ? 'begin immediate' : sql);
    return {
      reader: statement.columns().length > 0,
      all: (parameters) => guarded(() => statement.all(...parameters)),
      run: (parameters) => guarded(() => statement.run(...parameters)),
      iterate: (parameters) => statement.iterate(...parameters),
    };
  };
  const statements = new Map<string, SqliteStatement>();
  return {
    get inTransaction() {
      return db.isTransaction;
    },
    prepare(sql) {
      const statement = statements.get(sql) ?? guarded(() => compile(sql));
      statements.set(sql, statement);
      return statement;
    },
    close: () => db.close(),
  };
}

function storeError(file: string, cause: unknown): TenonError {
  const fix = 'It must be a Tenon database, in a folder that you can write to and that has room.';
  const message = `The threads in ${file} cannot be used: ${messageOf(cause)}. ${fix}`;
  return new TenonError('store', message, { cause });
}
