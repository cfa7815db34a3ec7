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
  /** How many packs are stored. */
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
  checkpoint?: Checkpoint;
  /** Why that lacks some of the files, if it does. */
  unkept?: string;
  /** Against the base, when it was last saved. */
  lines?: { added: number; removed: number };
}

/** A working copy as it last was, by the ids of what the stored packs hold. */
export interface Checkpoint {
  /** A commit of its files, which has all the others below it. */
  id: string;
  tree: string;
  /** That of the server's own branch, of the copy's, and of its `HEAD`. */
  tip: string;
  branch: string;
  head: string;
  merging?: string;
  /** Its other branches and its stashes, as lines of an id and a ref. */
  others: string;
  /** The last run that changed the files. */
  runId?: string;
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
