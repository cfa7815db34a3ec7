import { readdirSync } from 'node:fs';
import { type BytePath, childOf, onDisk, parentOf, stampOf, wayTo } from './byte-path.js';
import { isSame, type Version, versionsIn } from './compare.js';
import { snapshotPaths } from './snapshot.js';
import type { SnapshotStore } from './store.js';

/** A path is to become `to`, provided that it is still `from`. */
export interface Move {
  path: BytePath;
  from?: Version;
  to?: Version;
}

export interface Conflict {
  path: BytePath;
  reason: string;
}

export interface Plan {
  /** Folders come before their contents. `from` is what is there now, with the file's stamp. */
  moves: (Move & { stamp?: string })[];
  /** Those that are as wanted already. */
  settled: Move[];
  conflicts: Conflict[];
}

export const CHANGED_SINCE = 'it has been changed since';

export function isFolderOnly({ from, to }: Move): boolean {
  return !from?.id && !to?.id;
}

/** Decides which moves can be made without losing anything. It changes nothing in the project. */
export async function planRestore(
  store: SnapshotStore,
  wanted: readonly Move[],
  isResuming: boolean,
): Promise<Plan> {
  const paths = wanted.map(({ path }) => path);
  const stamps = paths.map((path) => stampOf(onDisk(store.root, path)));
  const snapshot = await snapshotPaths(store, paths);
  const now = await versionsIn(store, snapshot);

  const moves = new Map<BytePath, Plan['moves'][number]>();
  const settled: Move[] = [];
  const conflicts: Conflict[] = [];
  const refuse = (move: Move, reason: string): void => {
    moves.delete(move.path);
    if (!isFolderOnly(move)) conflicts.push({ path: move.path, reason });
  };

  for (const [index, move] of wanted.entries()) {
    const { path, from, to } = move;
    const current = now.get(path);
    // Between a file and a folder there is an instant with neither.
    const isHalfway = isResuming && !current && (from?.kind === 'folder' || to?.kind === 'folder');
    if (snapshot.survey.gapAt(path)) refuse(move, CHANGED_SINCE);
    else if (isSame(current, to)) settled.push(move);
    else if (!isSame(current, from) && !isHalfway) refuse(move, CHANGED_SINCE);
    else moves.set(path, { path, from: current && from, to, stamp: current && stamps[index] });
  }

  const inOrder = (): Plan['moves'] => [...moves.values()].sort(byPath);
  const outcome = (path: BytePath): Version | undefined =>
    moves.has(path) ? moves.get(path)?.to : now.get(path);
  const goes = (path: BytePath): boolean => moves.has(path) && !outcome(path);
  for (const move of inOrder().reverse()) {
    if (move.from?.kind !== 'folder') continue;
    const names = readdirSync(onDisk(store.root, move.path), 'latin1');
    if (!names.every((name) => goes(childOf(move.path, name)))) {
      refuse(move, 'it is a folder that holds other files');
    }
  }
  for (const move of inOrder()) {
    if (move.to && wayTo(parentOf(move.path)).some((parent) => outcome(parent)?.id)) {
      refuse(move, 'its folder is now a file or a link');
    }
  }
  return { moves: inOrder(), settled, conflicts };
}

export function byPath(a: { path: string }, b: { path: string }): number {
  return a.path < b.path ? -1 : Number(a.path > b.path);
}
