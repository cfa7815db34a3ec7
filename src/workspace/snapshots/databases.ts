// A SQLite database and its journal files must be treated as a unit. If only one were restored, the
// next program to open the database would replay the wrong journal, and lose or corrupt rows.
import { existsSync, readFileSync } from 'node:fs';
import { runProgram } from '../../system/process-run.js';
import { fromByteString } from '../byte-string.js';
import { lstatIfPresent } from '../files/folders.js';
import { type BytePath, toFsPath } from './byte-path.js';

const LOCKS = '/proc/locks';
const DATABASE_FILE = /^(.*\.(?:db3?|sqlite3?))(?:-wal|-journal)?$/s;

/** The path of the database, if `path` is a database or one of its journal files. */
export function databaseOf(path: BytePath): BytePath | undefined {
  return DATABASE_FILE.exec(path)?.[1];
}

export function filesOf(database: BytePath): BytePath[] {
  return [database, `${database}-wal`, `${database}-journal`];
}

/**
 * Whether a program has the database open, judged by its `-shm` file. Only on Linux can a live lock
 * be told from a file left by a crash.
 */
export function isOpen(database: BytePath): 'yes' | 'no' | 'perhaps' {
  const shared = lstatIfPresent(toFsPath(`${database}-shm`));
  if (!shared) return 'no';
  if (process.platform !== 'linux') return 'perhaps';
  return lockHolders(shared.ino).length > 0 ? 'yes' : 'no';
}

/**
 * Whether this process may hold a lock on the database. A program that uses the SDK may keep its
 * threads in a database inside the project.
 */
export function mayBeLockedHere(path: BytePath): boolean {
  if (databaseOf(path) !== path) return false;
  const { ino = 0 } = lstatIfPresent(toFsPath(path)) ?? {};
  return process.platform !== 'linux' || lockHolders(ino).includes(process.pid);
}

/** Copies in a child process, because closing a file releases all of this process's locks on it. */
export async function copyDatabase(
  path: BytePath,
  copy: string,
  env: NodeJS.ProcessEnv,
): Promise<void> {
  const options = { cwd: '/', env, timeoutMs: 600_000, maxBytes: 1_000 };
  const { code, stderr } = await runProgram('/bin/cp', [fromByteString(path), copy], options);
  if (code !== 0) throw new Error(stderr.trim());
}

function lockHolders(inode: number): number[] {
  const locks = existsSync(LOCKS) ? readFileSync(LOCKS, 'latin1') : '';
  return Array.from(locks.matchAll(new RegExp(`(-?\\d+) \\w+:\\w+:${inode} `, 'g')), ([, pid]) =>
    Number(pid),
  );
}
