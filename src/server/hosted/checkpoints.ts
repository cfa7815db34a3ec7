// A working copy as git objects, and back.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../../core/errors.js';
import type { Checkpoint } from '../data/checkouts.js';
import type { Part } from './branch.js';
import { PATHS_FROM_INPUT } from './git.js';
import { readFromJail } from './hand-out.js';
import type { Pack } from './packs.js';
import type { WorkingCopy } from './working-copy.js';

const MAX_BYTES = 100_000_000;
const FILE = 'checkpoint.pack';

/** Gives the objects that are new. What cannot be kept is no failure, and is noted as `unkept`. */
export async function takeCheckpoints(
  parts: readonly Part[],
  boxFolder: string,
  runId: string | undefined,
): Promise<Pack[]> {
  const packs: Pack[] = [];
  for (const part of parts) {
    const { checkout } = part.branch;
    try {
      const pack = await takeCheckpoint(part, boxFolder, runId);
      if (pack) packs.push(pack);
      checkout.unkept = part.copy.files.leftOut || undefined;
    } catch (error) {
      checkout.unkept = messageOf(error);
    }
  }
  return packs;
}

/** Notes the copy as it is in the branch's checkout. Gives nothing if it is as it was. */
async function takeCheckpoint(
  { branch, copy }: Part,
  boxFolder: string,
  runId: string | undefined,
): Promise<Pack | undefined> {
  const { checkout, name } = branch;
  const { git } = copy;
  const origin = await branch.origin();
  await copy.mend(origin);
  const { tip, base } = origin;
  const [tree, own = tip, head = own, merging] = await Promise.all([
    copy.files.tree(),
    ...[`refs/heads/${name}`, 'HEAD', 'MERGE_HEAD'].map((it) => git.idOf(it)),
  ]);
  const others = await othersIn(copy, name);
  const now = { tree, tip, branch: own, head, merging, others };
  const last = checkout.checkpoint;
  if (last && Object.entries(now).every(([key, id]) => last[key as keyof Checkpoint] === id))
    return undefined;

  // The agent may have pruned it.
  const known = last && (await git.idOf(`${last.id}^{commit}`)) ? [last.id] : [];
  const parents = new Set([
    tip,
    own,
    head,
    merging ?? head,
    ...(others.match(/^\w+/gm) ?? []),
    ...known,
  ]);
  const id = await git.run(['commit-tree', tree, ...[...parents].flatMap((it) => ['-p', it])], {
    input: 'Checkpoint\n',
  });
  if (![id, tree].every((it) => /^[\da-f]{40}$/.test(it)))
    throw new Error('The workspace named no commit.');
  await copy.pack(id, [base.commit, ...known], FILE);
  try {
    const bytes = Buffer.concat([...readFromJail(join(boxFolder, FILE), MAX_BYTES)]);
    checkout.checkpoint = {
      ...now,
      id,
      runId: last && (last.tree !== tree || last.others !== others) ? runId : last?.runId,
    };
    return { repo: checkout.repo, bytes };
  } finally {
    rmSync(join(boxFolder, FILE), { force: true });
  }
}

/** For a copy that has just been checked out. */
export async function restoreCheckpoint(
  copy: WorkingCopy,
  { tree, branch, head, merging, others }: Checkpoint,
): Promise<void> {
  const { git } = copy;
  await git.run(['reset', '--quiet', '--hard', branch]);
  if (head !== branch) await git.run(['checkout', '--quiet', '--detach', head]);
  await git.run(['read-tree', '-u', '--reset', tree]);
  const forced = await git.run(['ls-files', '-z', '--cached', '--ignored', '--exclude-standard']);
  await git.run(['reset', '--quiet', '--mixed']);
  if (forced) await git.run(['add', '--force', ...PATHS_FROM_INPUT], { input: forced });
  if (merging) await copy.noteMerging(merging);
  for (const [, id = '', ref = ''] of others.matchAll(/^(\w+) (refs\/.*)$/gm))
    await git.run(['update-ref', '--create-reflog', '-m', 'Restored', ref, id]);
}

/** The agent's own branches, and its stashes from the oldest on, as lines of an id and a ref. */
async function othersIn({ git }: WorkingCopy, name: string): Promise<string> {
  const refs = (
    await git.run([
      'for-each-ref',
      '--count=100',
      '--format=%(objectname) %(refname)',
      'refs/heads',
      'refs/stash',
    ])
  ).split('\n');
  const stashes = refs.some((it) => it.endsWith(' refs/stash'))
    ? await git.run(['log', '-g', '-n100', '--format=%H refs/stash', 'refs/stash', '--'])
    : '';
  return [
    ...refs.filter((it) => it.includes(' refs/heads/') && !it.endsWith(` refs/heads/${name}`)),
    ...stashes.split('\n').reverse(),
  ]
    .filter(Boolean)
    .join('\n');
}
