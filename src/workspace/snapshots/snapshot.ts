import { existsSync, readFileSync, renameSync } from 'node:fs';
import * as z from 'zod';
import { isReadable } from '../files/folders.js';
import { MEGABYTE } from '../files/read.js';
import { type BytePath, fromList, look, onDisk, toList } from './byte-path.js';
import { LIMITS, ProjectTooLarge } from './limits.js';
import { readJson, type SnapshotStore } from './store.js';
import { Survey } from './survey.js';

/** From this many on, files go into one pack, which is far quicker than an object file each. */
const PACK_FROM = 200;

/** The tree that the index holds, and the permissions that git has no room for. */
const IndexNotes = z.object({
  tree: z.string(),
  permissions: z.array(z.tuple([z.string(), z.number()])),
});

/** What the usual umasks give. Git's own two modes say enough about these. */
const USUAL_MODES = new Set([0o644, 0o664, 0o755, 0o775]);

export interface Snapshot {
  tree: string;
  survey: Survey;
  /** Of the files and folders that have unusual ones. */
  permissions: Map<BytePath, number>;
  /** When it was begun. */
  time: number;
}

/** Records these paths only. */
export async function snapshotPaths(
  store: SnapshotStore,
  paths: Iterable<BytePath>,
): Promise<Snapshot> {
  const survey = new Survey(store);
  const snapshot = { tree: '', survey, permissions: new Map(), time: Date.now() };
  for (const path of paths) survey.addPath(path);
  await updateIndex(store, store.temporary(), snapshot, new Set(), new Set());
  return withFolderPermissions(store, snapshot);
}

/** Records the whole project again and again, and reads only what has changed each time. */
export class ProjectSnapshots {
  #survey: Survey | undefined;
  #indexed: { tree: string; paths: Set<BytePath> } | undefined;

  constructor(readonly store: SnapshotStore) {}

  /** Records all that is not ignored, and those of `kept` that are. */
  take(kept: readonly ReadonlySet<BytePath>[]): Promise<Snapshot> {
    return this.#refresh(kept).catch((error) => {
      this.#survey = this.#indexed = undefined;
      if (error instanceof ProjectTooLarge) throw error;
      // A file vanished while git read it, or the index was damaged. This starts without one.
      return this.#refresh(kept);
    });
  }

  async #refresh(kept: readonly ReadonlySet<BytePath>[]): Promise<Snapshot> {
    const { store } = this;
    const time = Date.now();
    // The index is taken away while it changes, so one that is in its place is whole and has notes.
    const index = store.temporary();
    const hasIndex = existsSync(store.path('index'));
    if (hasIndex) renameSync(store.path('index'), index);
    const notes = IndexNotes.safeParse(readJson(store.path('index.json'))).data;
    if (hasIndex && !notes) throw new Error('The index has lost its notes.');
    const { tree = '', permissions = [] } = (hasIndex && notes) || {};
    const list = async (command: string, ...args: string[]): Promise<Set<BytePath>> =>
      new Set(hasIndex ? fromList(await store.git([command, '-z', ...args], { index })) : []);

    const [dirty, known, found] = await Promise.all([
      list('diff-files', '--name-only'),
      // The tree lists the same paths as the index, and fails if the store has lost it.
      this.#indexed?.tree === tree
        ? this.#indexed.paths
        : list('ls-tree', '-r', '--name-only', tree),
      Survey.ofProject(store, this.#survey),
    ]);
    this.#survey = found;
    const survey = new Survey(store, found);
    for (const paths of kept) {
      for (const path of paths) {
        if (!survey.files.has(path) && survey.gapAt(path)) survey.addPath(path);
      }
    }
    const snapshot = { survey, tree, permissions: new Map(permissions), time };
    if (await updateIndex(store, index, snapshot, known, dirty)) {
      const fresh = { tree: snapshot.tree, permissions: [...snapshot.permissions] };
      store.write('index.json', JSON.stringify(fresh));
    }
    if (existsSync(index)) renameSync(index, store.path('index'));
    this.#indexed = { tree: snapshot.tree, paths: survey.files };
    return withFolderPermissions(store, snapshot);
  }
}

/** Brings the index, and the snapshot's tree, up to the survey. False if they were already. */
async function updateIndex(
  store: SnapshotStore,
  index: string,
  snapshot: Snapshot,
  known: ReadonlySet<BytePath>,
  dirty: ReadonlySet<BytePath>,
): Promise<boolean> {
  const { survey, permissions } = snapshot;
  const fresh = [...survey.files].filter((path) => !known.has(path) || dirty.has(path));
  const { added, regular } = admit(store, snapshot, fresh);
  // Counting spares a large project a second pass, as there is seldom anything to remove.
  const staying = survey.files.size - added.filter((path) => !known.has(path)).length;
  const removed = staying === known.size ? [] : [...known].filter((it) => !survey.files.has(it));
  if (snapshot.tree && added.length + removed.length === 0) return false;
  for (const path of removed) permissions.delete(path);

  if (regular.length >= PACK_FROM) {
    await store.git(['fast-import', '--quiet', '--depth=0'], { input: blobs(store, regular) });
  }
  const update = (paths: BytePath[], ...flags: string[]): Promise<string> =>
    store.git(['update-index', ...flags, '-z', '--stdin'], { index, input: toList(paths) });
  if (removed.length > 0) await update(removed, '--force-remove');
  // Each path that comes out of order moves the rest of the index.
  if (added.length > 0) {
    await update(added.sort(), '--add', '--replace').catch(async () => {
      // Some vanished before git got to them. The survey must list just what the index holds.
      await update(added, '--add', '--replace', '--remove');
      const held = new Set(fromList(await store.git(['ls-files', '-z'], { index })));
      for (const path of added) if (!held.has(path)) survey.files.delete(path);
    });
  }
  snapshot.tree = (await store.git(['write-tree'], { index })).trim();
  return true;
}

/** Turns the files that cannot be recorded into gaps, and notes the permissions of the rest. */
function admit(
  store: SnapshotStore,
  { survey, permissions }: Snapshot,
  paths: readonly BytePath[],
): { added: BytePath[]; regular: BytePath[] } {
  const regular: BytePath[] = [];
  let bytes = 0;
  for (const path of paths) {
    const file = onDisk(store.root, path);
    const stats = look(file);
    permissions.delete(path);
    if (!stats?.isSymbolicLink() && !(stats && isReadable(file))) survey.skip(path, 'unreadable');
    else if (stats.size > LIMITS.fileBytes) survey.skip(path, 'large');
    else if (stats.isFile()) {
      regular.push(path);
      bytes += Number(stats.size);
      notePermissions(permissions, path, Number(stats.mode));
    }
    if (bytes > LIMITS.projectBytes) {
      throw new ProjectTooLarge(`The project's files exceed ${LIMITS.projectBytes / MEGABYTE} MB.`);
    }
  }
  return { added: paths.filter((path) => survey.files.has(path)), regular };
}

function* blobs(store: SnapshotStore, paths: readonly BytePath[]): Iterable<Buffer> {
  for (let start = 0; start < paths.length; start += 16) {
    const files = paths.slice(start, start + 16).map((it) => readFileSync(onDisk(store.root, it)));
    yield Buffer.concat(files.flatMap((it) => [Buffer.from(`blob\ndata ${it.length}\n`), it]));
  }
}

function withFolderPermissions(store: SnapshotStore, snapshot: Snapshot): Snapshot {
  const { survey, permissions } = snapshot;
  for (const folder of survey.folders) {
    const mode = survey.modeOf(folder) ?? look(onDisk(store.root, folder))?.mode;
    if (mode !== undefined) notePermissions(permissions, folder, Number(mode));
  }
  return snapshot;
}

function notePermissions(permissions: Snapshot['permissions'], path: BytePath, mode: number): void {
  if (!USUAL_MODES.has(mode & 0o777)) permissions.set(path, mode & 0o777);
}
