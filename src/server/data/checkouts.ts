import type { PullRequestText } from '../../api/hosting.js';
import type { Database } from './database.js';

/** What a hosted thread works on. This is a stored format. */
export interface Hosting {
  environment?: string;
  /** Its own. It gets its name from the first message. */
  branch?: string;
  checkouts: Checkout[];
  /** Among several machines, the folder whose files are current. */
  site?: string;
  /** The position of the last pack. Earlier ones may have been pruned. */
  packs?: number;
  /** What was asked of its pull requests. `seq` is the event up to which `body` tells the story. */
  proposal?: PullRequestText & { seq?: number };
  /** Every secret that its files may hold, encrypted. */
  secrets?: { name: string; owner: string; sealed: string }[];
}

export interface Checkout {
  repo: string;
  /** By default the remote's own, which is known from the first run on. */
  base?: string;
  baseCommit?: string;
  /** The last commit that the remote was seen to have on the thread's branch. */
  pushed?: string;
  pullRequest?: string;
  /** What Tenon last wrote in that, by which it tells what people have added. */
  written?: { title: string; body: string };
  checkpoint?: Checkpoint | CheckpointOfFormat3;
  /** Why that lacks some of the files, if it does. */
  unkept?: string;
  /** What decides when its packs are pruned. Without this, the next checkpoint prunes them. */
  series?: Series;
  /** Against the base, when it was last saved. */
  lines?: { added: number; removed: number };
}

/** The stored packs of one repository. A prune that was given up counts as a prune here. */
export interface Series {
  /** The base commit at the last prune. */
  base: string;
  /** How many checkpoints there have been, from that one on. */
  count: number;
  /** The size of all packs: now, and right after the last prune. */
  bytes: number;
  firstBytes: number;
}

/** A working copy as it last was, by the ids of what the stored packs hold. */
export interface Checkpoint {
  /** The jail's name for the last pack, by which it can tell that this was stored. */
  packId?: string;
  /** Its files as a commit would have them, and what is staged of them. */
  tree: string;
  staged: string;
  /** A blob with its refs, and its files that differ from what is staged. */
  manifest: string;
  /** That of the server's own branch, and of the copy's `HEAD`. */
  tip: string;
  head: string;
  /** The last run that changed the files. */
  runId?: string;
}

/** One that an earlier release has stored. */
export interface CheckpointOfFormat3 extends Omit<Checkpoint, 'staged' | 'manifest'> {
  /** The commit of the copy's own branch. */
  branch: string;
  merging?: string;
  /** Its other branches, and its stashes from the oldest on, as lines of an id and a ref. */
  others: string;
}

export async function saveHosting(db: Database, threadId: string, hosting: Hosting): Promise<void> {
  await db
    .updateTable('thread_owners')
    .set({ hosting: JSON.stringify(hosting) })
    .where('thread_id', '=', threadId)
    .execute();
}

export async function readHosting(db: Database, threadId: string): Promise<Hosting> {
  const select = db.selectFrom('thread_owners').select('hosting').where('thread_id', '=', threadId);
  return JSON.parse((await select.executeTakeFirstOrThrow()).hosting ?? '');
}
