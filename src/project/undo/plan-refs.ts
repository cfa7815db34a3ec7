// Decides which changes to branches, tags, HEAD and the stash can be reverted.

import { fromByteString } from '../../workspace/byte-string.js';
import { groupBy } from '../../workspace/group-by.js';
import {
  isCheckedOut,
  isHead,
  isPush,
  isRemote,
  objectIdsIn,
  type RefChange,
  type Refs,
  STASH,
  targetOf,
} from '../../workspace/snapshots/refs.js';
import { fromList, type Git, objectSizes } from '../../workspace/snapshots/run-git.js';

export interface RefPlan {
  /** The value of every ref after the undo. */
  wanted: Map<string, string>;
  /**
   * The refs that cannot be reverted, each with a message for the user. The message is empty if
   * another ref's message covers it.
   */
  blocked: Map<string, string>;
}

/** `git` must be able to read the repository's objects. */
export async function planRefs(
  changes: readonly RefChange[],
  now: Refs,
  git: Git,
): Promise<RefPlan> {
  const chains = groupBy(changes, ({ name }) => name);
  const plan: RefPlan = { wanted: new Map(now), blocked: new Map() };
  const { wanted, blocked } = plan;
  const set = (name: string, value?: string) =>
    value ? wanted.set(name, value) : wanted.delete(name);
  const block = (name: string, why: string): void => {
    const earlier = chains.get(name)?.[0]?.before;
    const hint = earlier ? `. It was ${describeValue(earlier)} before` : '';
    blocked.set(name, `${describeRef(name)} stays, as ${why}${hint}`);
    set(name, now.get(name));
  };

  for (const [name, chain] of chains) {
    if (chain.some(isPush)) {
      blocked.set(name, `the run pushed to ${shortName(name)}, which undo cannot take back`);
      continue;
    }
    const { value, isComplete } = revertRef(chain, now.get(name));
    set(name, value);
    if (!isComplete && !isRemote(name)) block(name, 'it has been moved since');
  }

  const moving = () => [...chains.keys()].filter((name) => wanted.get(name) !== now.get(name));
  const present = await objectSizes(
    git,
    moving().flatMap((name) => objectIdsIn(wanted.get(name))),
  );
  const containingRefs = new Map<string, string[]>();
  for (const name of moving()) {
    if (!objectIdsIn(wanted.get(name)).every((id) => present.has(id)))
      block(name, 'its commits are gone');
    else containingRefs.set(name, await refsWithCommitsOf(chains.get(name) ?? [], git));
  }
  const whyBlocked = (name: string): string | undefined => {
    const others =
      containingRefs.get(name)?.filter((other) => wanted.get(other) === now.get(other)) ?? [];
    const [remote, local] = [others.find(isRemote), others.find((other) => other !== STASH)];
    if (remote && blocked.has(remote)) blocked.set(remote, '');
    if (remote) return `its commits were pushed to ${shortName(remote)}`;
    if (local) return `${describeRef(local)} builds on its commits`;
    return whyBlockedByHead(name, chains, now, plan);
  };
  // One blocked ref can block another, so repeat until nothing changes.
  for (let count = -1; count !== blocked.size; ) {
    count = blocked.size;
    for (const name of moving()) {
      const why = whyBlocked(name);
      if (why) block(name, why);
    }
  }
  return plan;
}

/** The ref's value with the changes reverted. `isComplete` is false if someone else moved it. */
function revertRef(
  chain: readonly RefChange[],
  now?: string,
): { value?: string; isComplete: boolean } {
  if (now === chain[0]?.before && chain[0]?.name !== STASH) return { value: now, isComplete: true };
  let value = now;
  for (const { name, before, after } of chain.toReversed()) {
    if (value === after) value = before;
    else if (name === STASH) value = mergeStash(value, after, before);
    else if (value !== before) return { value: now, isComplete: false };
  }
  return { value, isComplete: true };
}

/** A three-way merge of stash lists. The arguments are the current, base and wanted values. */
function mergeStash(...values: (string | undefined)[]): string | undefined {
  const [now = [], base = [], wanted = []] = values.map((value) => value?.split('\n'));
  // Compare by commit, because an entry loses its message when the reflog expires.
  const isIn = (entries: string[], entry: string) =>
    entries.some((it) => objectIdsIn(it)[0] === objectIdsIn(entry)[0]);
  // An entry without a reflog vanishes at the next `git stash`. That does not count as dropping it.
  const listed = base.filter((entry) => !entry.endsWith(' '));
  const kept = wanted.filter((entry) => isIn(now, entry) || !isIn(listed, entry));
  const newer = now.filter((entry) => !isIn(base, entry) && !isIn(wanted, entry));
  return [...newer, ...kept].join('\n') || undefined;
}

/** The refs that contain a commit that these changes created. */
async function refsWithCommitsOf(chain: readonly RefChange[], git: Git): Promise<string[]> {
  const made = await objectSizes(
    git,
    chain.flatMap(({ firstCommit }) => firstCommit ?? []),
  );
  if (made.size === 0) return [];
  const contains = [...made.keys()].map((id) => `--contains=${id}`);
  const format = '--format=%(if)%(symref)%(then)%(else)%(refname)%(end)';
  return fromList(await git(['for-each-ref', format, ...contains])).filter(Boolean);
}

/**
 * Why the ref must stay for HEAD, its branch and the work tree to remain consistent, if it must.
 */
function whyBlockedByHead(
  name: string,
  chains: ReadonlyMap<string, readonly RefChange[]>,
  now: Refs,
  { wanted, blocked }: RefPlan,
): string | undefined {
  if (isHead(name)) {
    const [from = '', to] = [targetOf(now.get(name)), targetOf(wanted.get(name))];
    if (blocked.has(from)) return `${describeRef(from)} does`;
    const isGone = to !== undefined && !wanted.has(to) && !chains.has(to) && now.has(from);
    return isGone ? `${describeRef(to)} is gone` : undefined;
  }
  const heads = [...now].filter(([head, value]) => isHead(head) && targetOf(value) === name);
  if (heads.some(([head]) => blocked.has(head))) return 'it is checked out';
  const wasCheckedOut = chains.get(name)?.some((change) => change.isCheckedOut);
  const isLeft = heads.every(([head]) => chains.has(head));
  const isNewlyUsed = now.has(name) && isCheckedOut(wanted, name) && !wasCheckedOut && !isLeft;
  return isNewlyUsed ? 'it has been checked out since' : undefined;
}

/** A line for the report, such as `branch wip is back at 1a2b3c4`. */
export function describeChange({ name, after }: RefChange): string {
  if (name === STASH) {
    const count = after?.split('\n').length ?? 0;
    return count === 0
      ? 'the stash is empty again'
      : `the stash is back at ${count} ${count === 1 ? 'entry' : 'entries'}`;
  }
  return `${describeRef(name)} is ${after ? `back ${describeValue(after)}` : 'removed'}`;
}

export function describeRef(name: string): string {
  if (name === STASH) return 'the stash';
  const kind = { heads: 'branch ', tags: 'tag ' }[name.split('/')[1] ?? ''];
  return (name.startsWith('refs/') && kind ? kind : '') + shortName(name);
}

function describeValue(value: string): string {
  const target = targetOf(value);
  return target ? `on ${shortName(target)}` : `at ${value.slice(0, 7)}`;
}

function shortName(name: string): string {
  return fromByteString(name.replace(/^refs\/(heads|tags|remotes)\//, ''));
}
