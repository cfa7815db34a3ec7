// A working copy as git objects in the database, from which any machine can rebuild it.
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { preview } from '../../core/clip.js';
import { TenonError } from '../../core/errors.js';
import type { Checkpoint, Hosting } from '../data/checkouts.js';
import type { Branch } from './branch.js';
import type { Grounds } from './grounds.js';
import { readFromJail } from './hand-out.js';
import { runOwnGit } from './own-git.js';
import type { WorkingCopy } from './working-copy.js';

const MAX_BYTES = 100_000_000;
const FILE = 'checkpoint.pack';

export type Pack = { repo: string; bytes: Buffer };

/** Notes the copy as it is in the branch's checkout, and gives the objects that are new. Nothing, if it is as it was. */
export async function takeCheckpoint(
  branch: Branch,
  copy: WorkingCopy,
  boxFolder: string,
  runId?: string,
): Promise<Pack | undefined> {
  const { checkout, base, borrowed, name } = branch;
  const { git } = copy;
  const tip = await branch.tip();
  await copy.mend({ tip, base, borrowed });
  const [tree, own = tip, head = own, merging] = await Promise.all([
    copy.tree(),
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
  if (forced)
    await git.run(['add', '--force', '--pathspec-from-file=-', '--pathspec-file-nul'], {
      input: forced,
    });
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

/** They are the last that `hosting` counts. Files that could hold a secret are encrypted. */
export async function storePacks(
  { db, vault }: Grounds,
  threadId: string,
  hosting: Hosting,
  packs: readonly Pack[],
): Promise<void> {
  for (const [n, { repo, bytes }] of packs.entries()) {
    const position = (hosting.packs ?? 0) - packs.length + n + 1;
    const [text, isSealed] = [bytes.toString('base64'), Boolean(hosting.secrets?.length)];
    const body = isSealed ? await vault.seal(text, threadId) : text;
    const insert = db
      .insertInto('packs')
      .values({ thread_id: threadId, position, repo, body, is_sealed: isSealed ? 1 : 0 });
    await insert.onConflict((conflict) => conflict.doNothing()).execute();
  }
}

/** Brings this machine's own repository of the branch up to the stored checkpoint. */
export async function importPacks(
  { db, vault }: Grounds,
  threadId: string,
  branch: Branch,
  count: number,
): Promise<void> {
  const { own, checkout } = branch;
  const mark = join(own.folder, 'imported');
  for (
    let position = (existsSync(mark) ? Number(readFileSync(mark, 'utf8')) : 0) + 1;
    position <= count;
    position++
  ) {
    const rows = db
      .selectFrom('packs')
      .selectAll()
      .where('thread_id', '=', threadId)
      .where('position', '=', position);
    const row = await rows.where('repo', '=', checkout.repo).executeTakeFirst();
    if (!row) continue;
    const input = [
      Buffer.from(row.is_sealed ? vault.open(row.body, threadId) : row.body, 'base64'),
    ];
    const { code, stderr } = await runOwnGit(own.folder, ['unpack-objects', '-q'], { input });
    if (code !== 0)
      throw new TenonError('failed', `The workspace could not be rebuilt: ${preview(stderr, 500)}`);
  }
  writeFileSync(mark, String(count));
  await branch.moveTip(checkout.checkpoint?.tip ?? branch.base.commit);
}
