// Packs what the snapshot has of one repository, so that another machine can rebuild it.
import { randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fromByteString, toByteString } from '../byte-string.js';
import { type Setting, settingsAsVariables } from '../git/inspect.js';
import { type BytePath, childOf, relativeTo, toFsPath } from './byte-path.js';
import { formatManifest, type Manifest, objectsIn, parseManifest } from './checkpoint-manifest.js';
import { type Commits, writeCommits } from './checkpoints/commits.js';
import { fitToSizeLimits } from './checkpoints/size-limits.js';
import type { CheckpointSource } from './checkpoints/staged-files.js';
import {
  type UnstagedChanges,
  type UnstagedFile,
  UnstagedFiles,
} from './checkpoints/unstaged-files.js';
import { isLarge, storeBytes } from './contents.js';
import type { FileIndex } from './file-index.js';
import { objectIdsIn, type Refs, resolveRef } from './refs.js';
import { fromList, type Git, objectSizes, toList, userGit } from './run-git.js';
import { MIRROR, type SnapshotStore } from './store.js';
import { fileNameFor } from './store-folder.js';

/** Besides its refs and its index, these are kept of the git folder. */
const GIT_FILES = ['.git/MERGE_HEAD', '.git/info/exclude'];
/** Linked worktrees are elsewhere, and setup notes its own refs anew. */
const LOCAL_REFS = /^(worktrees|refs\/tenon)\//;
const PACK = ['pack-objects', '--quiet', '--revs', '--stdout'];

const SETTINGS: Setting[] = [
  ['core.fsync', 'none'],
  ['core.hooksPath', '/dev/null'],
  ['core.splitIndex', 'false'],
  ['fastimport.unpackLimit', '0'],
];

/** The last checkpoint that the reader has. One of an earlier release has only some of the ids. */
interface StoredCheckpoint {
  packId?: string;
  tree: string;
  staged?: string;
  manifest?: string;
  head: string;
  tip: string;
}

export interface CheckpointRequest {
  /** A commit that the reader has, and need not be sent. */
  base: string;
  /** The commit that the repository was made from. */
  tip: string;
  /** Further commits to keep, if they are there. */
  others: string[];
  stored?: StoredCheckpoint;
  /** The pack must need none of the earlier ones. Otherwise it lacks what `stored` has. */
  isWhole: boolean;
  /** Where the pack goes. */
  file: string;
}

export interface TakenCheckpoint {
  /** Tells this pack from all others. */
  packId: string;
  /**
   * The tree that a commit of all changes would have. It has no ignored file, and none of setup's.
   */
  tree: string;
  staged: string;
  head: string;
  /** The id of a blob. */
  manifest: string;
  /** What is not kept, although git does not ignore it. */
  missing: string[];
}

/** What the reader has once it has stored a pack. */
interface ReceiverState {
  packId?: string;
  commits?: Commits;
  /** It has these, and all that they lead to short of the parents of `shallow`. */
  objects: string[];
  shallow: string[];
}

/** Checkpoints of one repository, each of which holds only what is new since the one before. */
export class CheckpointSeries {
  readonly #source: CheckpointSource;
  readonly #unstaged: UnstagedFiles;
  /** The large files that git has been given. The store has them only as plain copies. */
  readonly #imported = new Set<string>();
  #sent: ReceiverState = { objects: [], shallow: [] };
  /** These tell whether anything has changed: the first at no cost, and the second for certain. */
  #last: { compared?: UnstagedChanges; asked?: string; state?: string } = {};

  constructor(store: SnapshotStore, index: FileIndex, folder: BytePath) {
    // The trees and commits stay out of the repository, and out of reach of the store's collector.
    const scratch = store.path('checkpoints', fileNameFor(folder));
    const variables = { GIT_OBJECT_DIRECTORY: scratch, ...settingsAsVariables(SETTINGS, {}) };
    const [user, workTree] = [userGit(`${folder}/.git`, store.env), fromByteString(folder)];
    const git: Git = (args, options) => store.git(args, { variables, ...options });
    const repository: Git = (args, options) => user(args, { variables, workTree, ...options });
    this.#source = { folder, store, index, scratch, git, repository };
    this.#unstaged = new UnstagedFiles(this.#source);
  }

  /** If not, the request needs a new series. So does any request after a failure. */
  canContinue({ stored, isWhole }: CheckpointRequest): boolean {
    return !isWhole && this.#sent.packId !== undefined && stored?.packId === this.#sent.packId;
  }

  /** Call it for each path below the folder whose entry in the index changes. */
  noteChange(path: BytePath): void {
    this.#unstaged.noteChange(relativeTo(this.#source.folder, path));
  }

  /** Gives nothing if all is as it was. The caller holds the store's lock. */
  async take(request: CheckpointRequest): Promise<TakenCheckpoint | undefined> {
    const { store, git } = this.#source;
    const { base, tip, others, file } = request;
    if (!this.#sent.packId) await this.#begin(request);
    const compared = await this.#unstaged.compare(tip);
    const [last, asked] = [this.#last, JSON.stringify([base, tip])];
    if (compared === last.compared && asked === last.asked) return undefined;

    const { kept, tooLarge } = fitToSizeLimits(compared.files);
    const files = [...kept, ...this.#gitFiles()];
    const missing = [...compared.missing, ...tooLarge];
    const refs = this.#refs();
    const { shallow, deepened } = await this.#findShallow();
    const { removed, staged } = compared;
    const text = formatManifest({ refs: [...refs], shallow, removed, files: listed(files) });
    const state = JSON.stringify([asked, staged, text, missing]);
    this.#last = { compared, asked, state };
    if (state === last.state) return undefined;

    await this.#importLarge(files);
    const manifest = storeBytes(store, Buffer.from(text, 'latin1'));
    const parents = this.#sent.commits ?? { staged: tip, changes: tip, rest: tip };
    const { commits, tree } = await writeCommits(git, { ...compared, files }, manifest, parents);
    const named = [...refs.values(), this.#gitText('MERGE_HEAD')].flatMap(objectIdsIn);
    const objects = [
      tip,
      ...Object.values(commits),
      ...named,
      ...(await this.#findObjectsCached(others)),
    ];
    // A new series has still to find out which of the reader's objects are here.
    const known = this.#sent.commits
      ? this.#sent.objects
      : await this.#findObjects(this.#sent.objects);
    const input = toList([
      ...[...shallow, ...this.#sent.shallow].map((id) => `--shallow ${id}`),
      ...objects,
      ...deepened,
      ...[base, ...known].map((id) => `^${id}`),
    ]);
    const pack = await git([...PACK, '--thin', '--compression=6'], { input });
    rmSync(file, { force: true });
    writeFileSync(file, pack, 'latin1');
    const packId = randomUUID();
    this.#sent = { packId, commits, objects, shallow };
    return { packId, tree, staged, head: resolveRef(refs, 'HEAD') ?? tip, manifest, missing };
  }

  /** Clears away the objects of earlier series, and notes what the reader has. */
  async #begin({ stored, isWhole }: CheckpointRequest): Promise<void> {
    const { folder, store, scratch, git } = this.#source;
    // The stored trees stay. They tell which files the reader has, even if this series is refused.
    const roots = [stored?.tree, stored?.staged].flatMap((id) => id ?? []);
    const trees = await this.#findObjects(roots)
      .then((ids) => git([...PACK, '--local', '--filter=blob:none'], { input: toList(ids) }))
      .catch(() => undefined);
    rmSync(scratch, { recursive: true, force: true });
    for (const name of ['pack', 'info']) mkdirSync(join(scratch, name), { recursive: true });
    const own = fromByteString(`${folder}/.git/objects`);
    const alternates = [store.path('objects'), store.path(MIRROR), own];
    writeFileSync(join(scratch, 'info/alternates'), toList(alternates));
    if (!stored) return;
    if (trees) await git(['unpack-objects', '-q'], { input: trees });
    if (isWhole) return;

    const manifest = await git(['cat-file', 'blob', stored.manifest ?? ''])
      .then(parseManifest)
      .catch(() => undefined);
    this.#sent = {
      objects: [...roots, stored.head, stored.tip, ...(manifest ? objectsIn(manifest) : [])],
      shallow: manifest?.shallow ?? [],
    };
  }

  /**
   * `shallow` are the commits whose parents were not fetched. `deepened` are parents that the reader
   * lacks for that reason, and that have been fetched since.
   */
  async #findShallow(): Promise<{ shallow: string[]; deepened: string[] }> {
    const ids = [...objectIdsIn(this.#gitText('shallow')), ...this.#sent.shallow];
    if (ids.length === 0) return { shallow: [], deepened: [] };
    const args = ['rev-list', '--no-walk', '--parents', '--ignore-missing', '--stdin'];
    const commits = fromList(await this.#source.git(args, { input: toList(ids) })).map((line) => {
      const [id = '', ...parents] = line.split(' ');
      return { id, parents };
    });
    // Git also marks a commit whose history is here, and a rebuild may need that history.
    const available = new Set(await this.#findObjects(commits.flatMap(({ parents }) => parents)));
    const [shallow, deepened]: [string[], string[]] = [[], []];
    for (const { id, parents } of commits) {
      if (!parents.every((parent) => available.has(parent))) shallow.push(id);
      else if (this.#sent.shallow.includes(id)) deepened.push(...parents);
    }
    return { shallow: shallow.sort(), deepened };
  }

  #refs(): Refs {
    const { folder, index } = this.#source;
    const all = index.repositories.get(`${folder}/.git`) ?? [];
    return new Map([...all].filter(([name]) => !LOCAL_REFS.test(name)));
  }

  #gitFiles(): UnstagedFile[] {
    return GIT_FILES.flatMap((name) => {
      const entry = this.#source.index.get(childOf(this.#source.folder, name));
      return entry?.kind === 'file' ? { name, entry } : [];
    });
  }

  /** The content of a file in the git folder. */
  #gitText(name: string): string | undefined {
    const path = `${this.#source.folder}/.git/${name}`;
    const isFile = this.#source.index.get(path)?.kind === 'file';
    return isFile ? readFileSync(toFsPath(path), 'utf8') : undefined;
  }

  /** Those of the objects that git can find. */
  async #findObjects(ids: string[]): Promise<string[]> {
    return ids.length > 0 ? [...(await objectSizes(this.#source.git, ids)).keys()] : [];
  }

  /** The same, but it does not ask again about those of the last pack. */
  async #findObjectsCached(ids: string[]): Promise<string[]> {
    const isPacked = (id: string) => this.#sent.commits && this.#sent.objects.includes(id);
    return [
      ...ids.filter(isPacked),
      ...(await this.#findObjects(ids.filter((id) => !isPacked(id)))),
    ];
  }

  async #importLarge(files: UnstagedFile[]): Promise<void> {
    const { store, git } = this.#source;
    const ids = files
      .flatMap(({ entry }) => entry.id ?? [])
      .filter((id) => !this.#imported.has(id) && isLarge(store, id));
    if (ids.length === 0) return;
    const input = toList(ids.map((id) => toByteString(store.path('large', id))));
    await git(['hash-object', '-w', '--no-filters', '--stdin-paths'], { input });
    for (const id of ids) this.#imported.add(id);
  }
}

function listed(files: UnstagedFile[]): Manifest['files'] {
  return files
    .toSorted((a, b) => (a.name < b.name ? -1 : 1))
    .map(({ name, entry: { kind, id = '', mode } }) => {
      return { name, kind: kind === 'link' ? kind : 'file', id, mode };
    });
}
