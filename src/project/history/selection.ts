// Splits a run's work into what an undo takes back and what it leaves for the user to decide on.

import { posix } from 'node:path';
import { TenonError } from '../../core/errors.js';
import type { LeftAlone, UndoRequest } from '../../core/undo.js';
import { someOf } from '../../core/wording.js';
import { fromByteString, toByteString } from '../../workspace/byte-string.js';
import { groupBy } from '../../workspace/group-by.js';
import {
  type BytePath,
  display,
  isWithin,
  parentOf,
  upFrom,
} from '../../workspace/snapshots/byte-path.js';
import { databaseOf } from '../../workspace/snapshots/databases.js';
import {
  type Change,
  isFolderChange,
  isSame,
  joinChanges,
} from '../../workspace/snapshots/version.js';
import { WorkTrees } from '../../workspace/snapshots/work-trees.js';
import type { Planning } from './planning.js';
import { RepositoryWork } from './repository-work.js';
import {
  byRepository,
  type Doubtful,
  type FileWork,
  filterWork,
  type RefWork,
  type Work,
} from './work.js';

function describeDoubt({ doubt = 'command', command }: Doubtful): string {
  const name = command ? `\`${command}\`` : '';
  return {
    command: `while ${name || 'a command'} ran, perhaps by you`,
    job: `while ${name ? `the background job ${name}` : 'a background job'} ran, perhaps by you`,
    killed: 'after Tenon was stopped in a step, perhaps by you',
    open: 'while a program had it open, perhaps by that program',
    moved: 'by a move from a place that is not recorded, so it may be the only copy',
    shared: 'while another thread or worktree was at work too',
  }[doubt];
}

/**
 * A job goes on writing its log or its database during quick commands, whose changes seem certain.
 * Taken back alone, those would conflict with the later ones and stop the whole undo. So they share
 * the later doubt, unless the file is one that other files may depend on.
 */
export async function spreadDoubts({ store }: Planning, work: Work): Promise<Work> {
  const plain = work.files.filter(({ repository }) => !repository);
  const mixed = [...groupBy(plain, ({ path }) => databaseOf(path) ?? path)].filter(
    ([, chain]) =>
      chain.at(-1)?.doubt &&
      chain.some(({ doubt }) => !doubt) &&
      !chain.some((it) => it.by === 'tool' || isFolderChange(it)),
  );
  if (mixed.length === 0) return work;
  const paths = new Set(mixed.map(([path]) => path));
  const ignored = await new WorkTrees(store, [store.root]).ignoredAmong(paths);
  const spread = new Map<FileWork, FileWork>();
  for (const [path, chain] of mixed) {
    const isNew = !chain[0]?.before;
    if (!isNew && !databaseOf(path) && !ignored.has(path)) continue;
    const { doubt, command } = chain.at(-1) ?? {};
    for (const change of chain)
      spread.set(change, change.doubt ? change : { ...change, doubt, command });
  }
  return { ...work, files: work.files.map((it) => spread.get(it) ?? it) };
}

/**
 * With `onlyAsked`, the changes that are certain have had their turn, and must be asked for too.
 */
export function select(
  root: BytePath,
  work: Work,
  { force, include = [] }: UndoRequest,
  onlyAsked: boolean,
): { chosen: Work; rest: Work } {
  const asked = new Set(
    include
      .map((it) => toByteString(posix.resolve(fromByteString(root), it)))
      .map((path) => databaseOf(path) ?? path),
  );
  const placeOf = (it: FileWork | RefWork) => it.repository ?? ('path' in it ? it.path : '');
  const places = new Set([...work.files, ...work.refs].map(placeOf));
  for (const path of asked) {
    if (places.has(path) || [...places].some((place) => isWithin(path, place))) continue;
    throw new TenonError('usage', `That run did not change ${display(root, path)}.`);
  }
  const isWanted = (change: FileWork | RefWork) =>
    force ||
    (!change.doubt && !onlyAsked) ||
    [...upFrom(databaseOf(placeOf(change)) ?? placeOf(change)), placeOf(change)].some((it) =>
      asked.has(it),
    );
  // A folder comes and goes with its files.
  const folders = foldersAbove(work.files.filter(isWanted));
  const isChosen = (change: FileWork | RefWork) =>
    isWanted(change) || ('path' in change && comesOrGoes(change) && folders.has(change.path));
  return { chosen: filterWork(work, isChosen), rest: filterWork(work, (it) => !isChosen(it)) };
}

/** The uncertain changes that are still in effect once the `planned` ones have been made. */
export async function describeUncertain(
  planning: Planning,
  work: Work,
  planned: ReadonlyMap<BytePath, Change>,
): Promise<LeftAlone[]> {
  const { root } = planning.store;
  const uncertain = filterWork(work, ({ doubt }) => doubt !== undefined);
  const chains = joinChanges(uncertain.files.filter(({ repository }) => !repository));
  const folders = foldersAbove([...uncertain.files].filter(({ path }) => chains.has(path)));
  const found: LeftAlone[] = [];
  const add = (path: string, what: string, change: Doubtful = {}) =>
    found.push({ path, reason: `${what} ${describeDoubt(change)}`, canForce: true });

  for (const [path, [first]] of [...chains].sort()) {
    if (!first || (comesOrGoes(first) && folders.has(path))) continue;
    const now = planned.has(path) ? planned.get(path)?.after : await planning.current.at(path);
    if (isSame(now, first.before)) continue;
    const verb = first.before ? (now ? 'changed' : 'removed') : 'created';
    add(display(root, path) + (isFolderChange(first) ? '/' : ''), `it was ${verb}`, first);
  }
  for (const [folder, part] of byRepository(uncertain)) {
    const subjects = await new RepositoryWork(planning, folder, part).subjects();
    const change = part.refs[0] ?? part.files[0];
    if (subjects.length > 0) add(display(root, folder), `${someOf(subjects, 3)} changed`, change);
  }
  return found;
}

function comesOrGoes(change: FileWork): boolean {
  return isFolderChange(change) && !(change.before && change.after) && !change.repository;
}

function foldersAbove(files: readonly FileWork[]): Set<BytePath> {
  const parents = new Set(files.map(({ path }) => parentOf(path)));
  return new Set([...parents].flatMap((parent) => [...upFrom(parent)]));
}
