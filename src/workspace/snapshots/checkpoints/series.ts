// A checkpoint is a git pack with the state of one repository, from which another machine can
// rebuild it. Hosted threads use them. The "receiver" is the server that stores the packs.

import { randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fromByteString, toByteString } from '../../byte-string.js';
import { type GitSetting, settingsAsVariables } from '../../git/read-only.js';
import { type BytePath, childOf, relativeTo, toFsPath } from '../byte-path.js';
import { isLarge, storeBytes } from '../contents.js';
import type { FileIndex } from '../file-index.js';
import { objectIdsIn, type Refs, resolveRef } from '../refs.js';
import { fromList, type Git, objectSizes, toList, userGit } from '../run-git.js';
import { MIRROR, type SnapshotStore } from '../store.js';
import { fileNameFor } from '../store-folder.js';
import { type Commits, writeCommits } from './commits.js';
import { formatManifest, type Manifest, objectsIn, parseManifest } from './manifest.js';
import { fitToSizeLimits } from './size-limits.js';
import type { CheckpointSource, UnstagedChanges, UnstagedFile } from './types.js';
import { UnstagedFiles } from './unstaged-files.js';

/** The files of the git folder that a checkpoint includes, besides the refs and the index. */
const GIT_FILES = ['.git/MERGE_HEAD', '.git/info/exclude'];
/** Refs that are not included: linked worktrees are elsewhere, and setup recreates its own refs. */
const LOCAL_REFS = /^(worktrees|refs\/tenon)\//;
const PACK = ['pack-objects', '--quiet', '--revs', '--stdout'];

const SETTINGS: GitSetting[] = [
  ['core.fsync', 'none'],
  ['core.hooksPath', '/dev/null'],
  ['core.splitIndex', 'false'],
  ['fastimport.unpackLimit', '0'],
];

/** The receiver's last checkpoint. One written by an earlier release lacks the optional ids. */
interface StoredCheckpoint {
  packId?: string;
  tree: string;
  staged?: string;
  manifest?: string;
  head: string;
  tip: string;
}

export interface CheckpointRequest {
  /** A commit that the receiver has, which need not be sent. */
  base: string;
  /** The commit that the repository was created from. */
  tip: string;
  /** More commits to include, if they exist. */
  others: string[];
  stored?: StoredCheckpoint;
  /** The pack must not depend on earlier packs. Otherwise it omits the objects of `stored`. */
  isWhole: boolean;
  /** The path to write the pack to. */
  file: string;
}

export interface TakenCheckpoint {
  /** A unique id for this pack. */
  packId: string;
  /** The tree that a commit of all changes would have, without ignored files and setup's files. */
  tree: string;
  staged: string;
  head: string;
  /** The id of the manifest's blob. */
  manifest: string;
  /** Files that the checkpoint lacks, although git does not ignore them. */
  missing: string[];
}

/** What the receiver has once it has stored a pack. */
interface ReceiverState {
  packId?: string;
  commits?: Commits;
  /** It has these objects and all that are reachable from them, down to the `shallow` commits. */
  objects: string[];
  shallow: string[];
}

/** Takes checkpoints of one repository. Each holds only what is new since the previous one. */
export class CheckpointSeries {
  readonly #source: CheckpointSource;
  readonly #unstaged: UnstagedFiles;
  /** The large files that have been written as git objects. The store has only plain copies. */
  readonly #imported = new Set<string>();
  #sent: ReceiverState = { objects: [], shallow: [] };
  /** Detects that nothing changed: `compared` and `asked` cheaply, and `state` exactly. */
  #last: { compared?: UnstagedChanges; asked?: string; state?: string } = {};

  constructor(store: SnapshotStore, index: FileIndex, folder: BytePath) {
    // New trees and commits go here, outside the repository and the store's garbage collection.
    const scratch = store.path('checkpoints', fileNameFor(folder));
    const variables = { GIT_OBJECT_DIRECTORY: scratch, ...settingsAsVariables(SETTINGS, {}) };
    const [user, workTree] = [userGit(`${folder}/.git`, store.env), fromByteString(folder)];
    const git: Git = (args, options) => store.git(args, { variables, ...options });
    const repository: Git = (args, options) => user(args, { variables, workTree, ...options });
    this.#source = { folder, store, index, scratch, git, repository };
    this.#unstaged = new UnstagedFiles(this.#source);
  }

  /** If this is false, or `take` has failed, the caller must start a new series. */
  canContinue({ stored, isWhole }: CheckpointRequest): boolean {
    return !isWhole && this.#sent.packId !== undefined && stored?.packId === this.#sent.packId;
  }

  /** Call this for each path in the folder whose entry in the file index changes. */
  noteChange(path: BytePath): void {
    this.#unstaged.noteChange(relativeTo(this.#source.folder, path));
  }

  /** Returns undefined if nothing has changed. The caller holds the store's lock. */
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
    // A new series must first check which of the receiver's objects exist here.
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

  /** Removes the objects of earlier series, and works out what the receiver has. */
  async #begin({ stored, isWhole }: CheckpointRequest): Promise<void> {
    const { folder, store, scratch, git } = this.#source;
    // Keep the stored trees: they show which files the receiver has, even if it refuses this
    // series.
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
   * `shallow` are the commits whose parents were not fetched. `deepened` are parents that have been
   * fetched since the last pack, and which the receiver therefore lacks.
   */
  async #findShallow(): Promise<{ shallow: string[]; deepened: string[] }> {
    const ids = [...objectIdsIn(this.#gitText('shallow')), ...this.#sent.shallow];
    if (ids.length === 0) return { shallow: [], deepened: [] };
    const args = ['rev-list', '--no-walk', '--parents', '--ignore-missing', '--stdin'];
    const commits = fromList(await this.#source.git(args, { input: toList(ids) })).map((line) => {
      const [id = '', ...parents] = line.split(' ');
      return { id, parents };
    });
    // Git can mark a commit as shallow although its parents exist, and a rebuild may need them.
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

  /** The ids of those objects that git can find. */
  async #findObjects(ids: string[]): Promise<string[]> {
    return ids.length > 0 ? [...(await objectSizes(this.#source.git, ids)).keys()] : [];
  }

  /** Like `#findObjects`, but assumes that the objects of the last pack still exist. */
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
