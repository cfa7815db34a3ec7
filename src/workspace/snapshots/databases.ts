// A SQLite database and the journal beside it are one thing. If only one of them went back, the
// next program to open the database would replay the wrong journal, and lose rows or corrupt it.
import { existsSync, readFileSync } from 'node:fs';
import { runProgram } from '../../system/process-run.js';
import { fromByteString } from '../byte-string.js';
import { lstatIfPresent } from '../files/folders.js';
import { type BytePath, toFsPath } from './byte-path.js';

const LOCKS = '/proc/locks';
const MEMBER = /^(.*\.(?:db3?|sqlite3?))(?:-wal|-journal)?$/s;

/** For a database or its journal, the database. */
export function databaseOf(path: BytePath): BytePath | undefined {
  return MEMBER.exec(path)?.[1];
}

export function filesOf(database: BytePath): BytePath[] {
  return [database, `${database}-wal`, `${database}-journal`];
}

/** By its write-ahead log's index. Only Linux can tell a program from what a crash has left. */
export function isOpen(database: BytePath): 'yes' | 'no' | 'perhaps' {
  const shared = lstatIfPresent(toFsPath(`${database}-shm`));
  if (!shared) return 'no';
  if (process.platform !== 'linux') return 'perhaps';
  return lockHolders(shared.ino).length > 0 ? 'yes' : 'no';
}

/**
 * A program that uses the SDK may have a database of the project open, such as that of its threads.
 */
export function mayBeLockedHere(path: BytePath): boolean {
  if (databaseOf(path) !== path) return false;
  const { ino = 0 } = lstatIfPresent(toFsPath(path)) ?? {};
  return process.platform !== 'linux' || lockHolders(ino).includes(process.pid);
}

/** In another process, because closing a file releases every lock that the process has on it. */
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
