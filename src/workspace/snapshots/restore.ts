import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { messageOf, TenonError } from '../../core/errors.js';
import { asFileError, hasCode } from '../files/file-error.js';
import {
  type BytePath,
  childOf,
  look,
  onDisk,
  parentOf,
  stampOf,
  toList,
  wayTo,
} from './byte-path.js';
import type { Version } from './compare.js';
import { CHANGED_SINCE, type Conflict, type Plan } from './restore-plan.js';
import type { SnapshotStore } from './store.js';

/** Always the same, so that a second attempt clears away what a killed one left. */
const TEMPORARY = '.tenon-undo.tmp';

type PlannedMove = Plan['moves'][number];

/**
 * Writes out every version that the moves need, named by id, or refuses. Gives the folder.
 * Those that are to go must be readable too, or there would be no way back.
 */
export async function unpack(store: SnapshotStore, moves: Plan['moves']): Promise<string> {
  const [index, folder] = [store.temporary(), store.temporary()];
  const ids = [
    ...new Set(moves.flatMap(({ from, to }) => [from?.id ?? [], to?.id ?? []].flat())),
  ].sort();
  const input = toList(ids.map((id) => `100644 ${id}\t${id}`));
  await store.git(['update-index', '-z', '--index-info'], { index, input });
  fs.mkdirSync(folder);
  try {
    await store.git(['checkout-index', '--all'], { index, cwd: folder });
    // Git does not check this as it reads.
    const damaged = ids.find((id) => idOf(fs.readFileSync(join(folder, id))) !== id);
    if (damaged) throw new Error(`The object ${damaged} is damaged.`);
  } catch (cause) {
    const problem = `The snapshots in ${store.folder} cannot be read, so no file was changed.`;
    const advice = 'Delete that folder to give up undoing the runs so far.';
    throw new TenonError('store', `${problem} ${messageOf(cause)} ${advice}`, { cause });
  }
  return folder;
}

function idOf(bytes: Buffer): string {
  return createHash('sha1').update(`blob ${bytes.length}\0`).update(bytes).digest('hex');
}

/** Removes what an attempt at these paths left behind when it was killed. */
export function clearLeftovers(root: string, paths: readonly BytePath[]): void {
  for (const folder of new Set(paths.map(parentOf))) {
    const temporary = onDisk(root, childOf(folder, TEMPORARY));
    if (look(temporary) && !hasLink(root, folder)) fs.unlinkSync(temporary);
  }
}

/** Makes the moves, each file in one step. Gives those that failed. */
export function restore(root: string, moves: Plan['moves'], unpacked: string): Conflict[] {
  const failures = new Map<BytePath, string>();
  const attempt = (move: PlannedMove, act: () => void): void => {
    try {
      if (!failures.has(move.path)) act();
    } catch (error) {
      const problem = asFileError(error, move.path)?.problem;
      failures.set(move.path, problem ? `it ${problem}` : messageOf(error));
    }
  };
  const isReplaced = ({ from, to }: PlannedMove): boolean => Boolean(from?.id && to?.id);

  for (const move of moves.toReversed()) {
    if (move.from && !isReplaced(move)) attempt(move, () => remove(root, move));
  }
  for (const move of moves) {
    const { path, to } = move;
    if (!to) continue;
    attempt(move, () => {
      requireUnchanged(root, path, isReplaced(move) ? move.stamp : undefined);
      fs.mkdirSync(onDisk(root, parentOf(path)), { recursive: true });
      // Its owner must be able to fill it.
      if (!to.id) fs.mkdirSync(onDisk(root, path), (to.permissions ?? 0o777) | 0o700);
      else place(root, move, to, fs.readFileSync(join(unpacked, to.id)));
    });
  }
  return [...failures].map(([path, reason]) => ({ path, reason }));
}

function remove(root: string, { path, from, stamp }: PlannedMove): void {
  const file = onDisk(root, path);
  requireUnchanged(root, path, from?.id ? stamp : stampOf(file));
  if (from?.id) fs.unlinkSync(file);
  else fs.rmdirSync(file);
}

/** The user may have been at work since the plan was made. */
function requireUnchanged(root: string, path: BytePath, stamp: string | undefined): void {
  if (stampOf(onDisk(root, path)) !== stamp || hasLink(root, parentOf(path))) {
    throw new Error(CHANGED_SINCE);
  }
}

function hasLink(root: string, folder: BytePath): boolean {
  return wayTo(folder).some((step) => look(onDisk(root, step))?.isSymbolicLink());
}

function place(root: string, { path, from }: PlannedMove, to: Version, bytes: Buffer): void {
  const file = onDisk(root, path);
  const temporary = onDisk(root, childOf(parentOf(path), TEMPORARY));
  const old = fs.lstatSync(file, { throwIfNoEntry: false });
  if (look(temporary)) fs.unlinkSync(temporary);
  try {
    if (to.kind === 'link') fs.symlinkSync(bytes, temporary);
    else {
      const mode = modeFor(from, to, old?.isFile() ? old.mode : undefined);
      const usual = to.kind === 'executable' ? 0o777 : 0o666;
      fs.writeFileSync(temporary, bytes, { flag: 'wx', mode: mode === undefined ? usual : 0o600 });
      if (old) keepOwner(temporary, old);
      if (mode !== undefined) fs.chmodSync(temporary, mode);
    }
    fs.renameSync(temporary, file);
  } finally {
    if (look(temporary)) fs.unlinkSync(temporary);
  }
}

/** Nothing, when the umask is to decide. */
function modeFor(from: Version | undefined, to: Version, current?: number): number | undefined {
  const hasBeenOpened = to.permissions !== undefined && to.permissions !== from?.permissions;
  if (current === undefined || hasBeenOpened) return to.permissions;
  const mode = current & 0o7777;
  if (from?.kind === to.kind) return mode;
  return to.kind === 'executable' ? mode | 0o100 | ((mode & 0o044) >> 2) : mode & ~0o111;
}

function keepOwner(file: Buffer, { uid, gid }: fs.Stats): void {
  try {
    fs.chownSync(file, uid, gid);
  } catch (error) {
    if (!hasCode(error, 'EPERM', 'EINVAL')) throw error;
  }
}
