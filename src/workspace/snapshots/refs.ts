// Reads a repository's branches, tags, HEADs and stash, and compares two such states.
import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { fromByteString, toByteString } from '../byte-string.js';
import { lstatIfPresent } from '../files/folders.js';
import { readGitFileValue } from '../git/head.js';
import { type BytePath, parentOf, toFsPath } from './byte-path.js';
import { isGitFolder, worktreeOf } from './git-layout.js';
import { fromList, type Git, toList } from './run-git.js';

export const STASH = 'refs/stash';

/** Each lookup starts git. Only a fetch or a script moves more refs than this at once. */
const MAX_LOOKUPS = 20;

/**
 * Each ref's value: an id, or `ref: NAME` for a symbolic one. A linked worktree's HEAD is
 * `worktrees/NAME/HEAD`. The stash has a line `ID MESSAGE` for each entry, from the newest.
 */
export type Refs = ReadonlyMap<string, string>;

export interface RefChange {
  repository: BytePath;
  name: string;
  before?: string;
  after?: string;
  /** The new reflog messages, one per line, such as `commit: Fix the parser`. */
  note?: string;
  /** The oldest commit that this change introduced, not counting fetched commits. */
  firstCommit?: string;
  /** A HEAD pointed to this branch after the change. */
  isCheckedOut?: boolean;
  /** The name of that HEAD, or of this ref if it is a HEAD itself. */
  head?: string;
}

/** Returns an empty map if the folder is not a repository, or git cannot read it. */
export async function readRefs(folder: BytePath, git: Git): Promise<Refs> {
  if (!isGitFolder(folder)) return new Map();
  try {
    const listed = await git(['for-each-ref', '--format=%(refname) %(objectname) %(symref)']);
    const refs = new Map<string, string>();
    for (const [name = '', id = '', target] of fromList(listed).map((line) => line.split(' '))) {
      refs.set(name, target ? `ref: ${target}` : id);
    }
    for (const name of headsIn(folder)) {
      const value = await readHeadValue(folder, name, git);
      if (value) refs.set(name, value);
    }
    if (refs.has(STASH)) {
      const entries = await git(['log', '-g', '--format=%H %gs', STASH, '--']);
      refs.set(STASH, entries.trimEnd() || `${refs.get(STASH)} `);
    }
    return refs;
  } catch {
    return new Map();
  }
}

function headsIn(folder: BytePath): string[] {
  const linked = toFsPath(`${folder}/worktrees`);
  const names = lstatIfPresent(linked)?.isDirectory() ? readdirSync(linked, 'latin1') : [];
  return ['HEAD', ...names.map((name) => `worktrees/${name}/HEAD`)];
}

async function readHeadValue(
  folder: BytePath,
  name: string,
  git: Git,
): Promise<string | undefined> {
  const file = toFsPath(`${folder}/${name}`);
  if (!lstatIfPresent(file)?.isFile()) return undefined;
  const value = readFileSync(file, 'latin1').trimEnd();
  // With reftable storage the file is a stub.
  if (value !== 'ref: refs/heads/.invalid') return value;
  const ref = fromByteString(name);
  const target = await git(['symbolic-ref', '--quiet', ref], { accepts: (code) => code === 1 });
  return (target ? `ref: ${target}` : await git(['rev-parse', '--verify', ref])).trimEnd();
}

export function isHead(name: string): boolean {
  return /^(worktrees\/[^/]+\/)?HEAD$/.test(name);
}

export function isRemote(name: string): boolean {
  return name.startsWith('refs/remotes/') || name.startsWith('refs/prefetch/');
}

export function isPush({ name, note }: RefChange): boolean {
  return isRemote(name) && /^update by push$/m.test(note ?? '');
}

/** The ref that a symbolic value points to. */
export function targetOf(value: string | undefined): string | undefined {
  return value?.startsWith('ref: ') ? value.slice(5) : undefined;
}

/** The commit that a ref resolves to. Undefined for a branch without commits. */
export function resolveRef(refs: Refs, name: string): string | undefined {
  const target = targetOf(refs.get(name));
  return refs.get(target ?? name);
}

/** The object ids in a ref's value: one, several for the stash, or none for a symbolic ref. */
export function objectIdsIn(value: string | undefined): string[] {
  return value?.match(/^[\da-f]{40,}/gm) ?? [];
}

export function isCheckedOut(refs: Refs, branch: string): boolean {
  return headOn(refs, branch) !== undefined;
}

function headOn(refs: Refs, branch: string): string | undefined {
  return [...refs].find(([name, value]) => value === `ref: ${branch}` && isHead(name))?.[0];
}

/**
 * The work tree that a HEAD of the git folder `folder` belongs to. Defaults to the parent folder.
 */
export function workTreeOf(folder: BytePath, head: string): BytePath {
  const linked =
    worktreeOf(head) && readGitFileValue(fromByteString(`${folder}/${worktreeOf(head)}gitdir`), '');
  return linked
    ? toByteString(posix.resolve(fromByteString(`${folder}/${worktreeOf(head)}`), linked, '..'))
    : parentOf(folder);
}

export function compareRefs(repository: BytePath, before: Refs, after: Refs): RefChange[] {
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter((name) => before.get(name) !== after.get(name))
    .map((name) => ({ repository, name, before: before.get(name), after: after.get(name) }));
}

/**
 * Sets `note`, `firstCommit`, `isCheckedOut` and `head`. This must happen right after the change,
 * before the reflog and the other refs move on.
 */
export async function annotateRefChanges(
  changes: readonly RefChange[],
  { before, after }: { before: Refs; after: Refs },
  git: Git,
): Promise<void> {
  const gitOrEmpty = (args: string[], input?: string) => git(args, { input }).catch(() => '');
  const moved = changes.filter((it) => it.after && it.name !== STASH);
  const local = moved.filter(({ name }) => !isRemote(name)).slice(0, MAX_LOOKUPS);
  const remote = moved.filter(({ name }) => isRemote(name));
  await Promise.all(
    [...local, ...remote.slice(0, MAX_LOOKUPS)].map(async (change) => {
      const args = ['log', '-g', '-100', '--format=%H %gs', fromByteString(change.name), '--'];
      const entries = fromList(await gitOrEmpty(args));
      const earlier = resolveRef(before, change.name);
      const end = entries.findIndex(
        (entry, position) => position > 0 && objectIdsIn(entry)[0] === earlier,
      );
      const notes = entries
        .slice(0, end === -1 ? undefined : end)
        .map((it) => it.replace(/^\w+ /, ''));
      change.note = fromByteString(notes.join('\n')) || undefined;
    }),
  );
  const fetched = remote.filter((it) => !isPush(it)).map((it) => it.after);
  const known = [...before.values(), ...fetched].flatMap(objectIdsIn).map((id) => `^${id}`);
  await Promise.all(
    local.map(async (change) => {
      change.isCheckedOut = isCheckedOut(after, change.name) || undefined;
      change.head = isHead(change.name) ? change.name : headOn(after, change.name);
      const tips = objectIdsIn(change.after);
      if (tips.length === 0) return;
      const args = ['rev-list', '--topo-order', '--ignore-missing', '--stdin'];
      change.firstCommit = fromList(await gitOrEmpty(args, toList([...tips, ...known]))).at(-1);
    }),
  );
}
