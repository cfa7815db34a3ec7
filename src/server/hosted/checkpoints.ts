// Has a thread's jail take a checkpoint of each working copy, or restore one.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { messageOf } from '../../core/errors.js';
import type { Manifest } from '../../workspace/snapshots/checkpoint.js';
import { checkpointReply } from '../box/protocol.js';
import type { Checkpoint, CheckpointOfFormat3 } from '../data/checkouts.js';
import type { Branch, Part } from './branch.js';
import { readFromJail } from './hand-out.js';
import type { JailSession } from './jail-session.js';
import type { Pack } from './packs.js';

const MAX_BYTES = 100_000_000;
const FILE = 'checkpoint.pack';
/** One pack replaces a repository's packs when there are this many, or they have doubled in size. */
const PRUNE = { count: 50, leastBytes: 1_000_000 };

/** Gives the objects that are new. What cannot be kept is no failure, and is noted as `unkept`. */
export async function takeCheckpoints(jail: JailSession, runId?: string): Promise<Pack[]> {
  const packs: Pack[] = [];
  for (const part of jail.parts) {
    const { checkout } = part.branch;
    try {
      const pack = await takeCheckpoint(jail, part, runId);
      if (pack) packs.push(pack);
    } catch (error) {
      checkout.unkept = messageOf(error);
      // The jail's next pack would rest on one that is not stored.
      checkout.series = undefined;
    } finally {
      rmSync(join(jail.boxFolder, FILE), { force: true, recursive: true });
    }
  }
  return packs;
}

/** Notes the copy as it is in the branch's checkout. Gives nothing if it is as it was. */
async function takeCheckpoint(
  { box, boxFolder, masker, snapshotPlaces }: JailSession,
  { branch, copy }: Part,
  runId: string | undefined,
): Promise<Pack | undefined> {
  const { checkout } = branch;
  const { checkpoint: last, series, repo, pushed } = checkout;
  const [tip, base] = [await branch.tip(), branch.base.commit];
  const mustPrune =
    series?.base !== base ||
    last?.tip !== tip ||
    series.count >= PRUNE.count ||
    series.bytes > Math.max(2 * series.firstBytes, PRUNE.leastBytes);
  const reply = await box.request({
    method: 'checkpoint',
    places: snapshotPlaces,
    folder: copy.folder,
    ...{ base, tip, others: pushed ? [pushed] : [] },
    file: join(box.root, FILE),
    isWhole: mustPrune,
  });
  if (!reply) return undefined;
  const { data } = checkpointReply.safeParse(reply);
  if (!data) throw new Error('The workspace named no checkpoint.');
  const { missing, isWhole: isFirst, ...ids } = data;
  const bytes = Buffer.concat([...readFromJail(join(boxFolder, FILE), MAX_BYTES)]);
  const isWhole = mustPrune || isFirst;
  checkout.series = isWhole
    ? { base, count: 1, bytes: bytes.length, firstBytes: bytes.length }
    : { ...series, count: series.count + 1, bytes: series.bytes + bytes.length };
  const hasOtherFiles = last && last.tree !== ids.tree;
  checkout.checkpoint = { ...ids, tip, runId: (hasOtherFiles && runId) || last?.runId };
  checkout.unkept =
    missing.length > 0
      ? masker.text(`These are too large, or of a kind that is not stored: ${missing.join(', ')}.`)
      : undefined;
  return { repo, bytes, isWhole };
}

/** For a copy that has just been checked out. Gives whether an agent's work is in it now. */
export async function restoreCheckpoint(
  { box, snapshotPlaces: places }: JailSession,
  { branch, copy }: Part,
): Promise<boolean> {
  const { checkpoint } = branch.checkout;
  if (!checkpoint) return false;
  const { staged, manifest } =
    'manifest' in checkpoint ? checkpoint : await convert(checkpoint, branch);
  await copy.git.run(['read-tree', '-u', '--reset', staged]);
  const hasFiles = await box.request({ method: 'restore', places, folder: copy.folder, manifest });
  return z.boolean().parse(hasFiles) || checkpoint.runId !== undefined;
}

/** It does not say what was staged. So all is, which keeps a file that was added by force. */
async function convert(
  { tree, branch: own, head, merging, others }: CheckpointOfFormat3,
  branch: Branch,
): Promise<Pick<Checkpoint, 'staged' | 'manifest'>> {
  const store = (input: string) => branch.own.run(['hash-object', '-w', '--stdin'], { input });
  const name = `refs/heads/${branch.name}`;
  const refs = new Map([
    ['HEAD', head === own ? `ref: ${name}` : head],
    [name, own],
    [`refs/remotes/origin/${branch.base.name}`, branch.base.commit],
  ]);
  // Only the stash has several lines, and it wants the newest first.
  for (const [, id = '', ref = ''] of others.matchAll(/^(\w+) (refs\/.*)$/gm)) {
    refs.set(ref, refs.has(ref) ? `${id}\n${refs.get(ref)}` : id);
  }
  const manifest: Manifest = { refs: [...refs], removed: [], files: [] };
  if (merging) {
    const id = await store(`${merging}\n`);
    manifest.files.push({ name: '.git/MERGE_HEAD', kind: 'file', id, mode: 0o644 });
  }
  return { staged: tree, manifest: await store(JSON.stringify(manifest)) };
}
