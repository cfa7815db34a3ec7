// The git objects of checkpoints in the database, from which any machine can rebuild a workspace.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { preview } from '../../core/clip.js';
import { TenonError } from '../../core/errors.js';
import type { Hosting } from '../data/checkouts.js';
import type { Branch } from './branch.js';
import type { Machine } from './machine.js';
import { runOwnGit } from './own-git.js';

export type Pack = { repo: string; bytes: Buffer };

/** They are the last that `hosting` counts. Files that could hold a secret are encrypted. */
export async function storePacks(
  { db, vault }: Machine,
  threadId: string,
  hosting: Hosting,
  packs: readonly Pack[],
): Promise<void> {
  const isSealed = Boolean(hosting.secrets?.length);
  for (const [n, { repo, bytes }] of packs.entries()) {
    const position = (hosting.packs ?? 0) - packs.length + n + 1;
    const text = bytes.toString('base64');
    const body = isSealed ? await vault.seal(text, threadId) : text;
    const insert = db
      .insertInto('packs')
      .values({ thread_id: threadId, position, repo, body, is_sealed: isSealed ? 1 : 0 });
    await insert.onConflict((conflict) => conflict.doNothing()).execute();
  }
}

/** Brings this machine's own repository of the branch up to the stored checkpoint. */
export async function importPacks(
  { db, vault }: Machine,
  threadId: string,
  branch: Branch,
  count: number,
): Promise<void> {
  const { own, checkout } = branch;
  const mark = join(own.folder, 'imported');
  const imported = existsSync(mark) ? Number(readFileSync(mark, 'utf8')) : 0;
  for (let position = imported + 1; position <= count; position++) {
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
