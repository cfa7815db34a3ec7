// Packs what the snapshot has of one repository, so that another machine can rebuild it.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fromByteString, toByteString } from '../byte-string.js';
import { type Setting, settingsAsVariables } from '../git/inspect.js';
import { type BytePath, below, childOf, onDisk } from './byte-path.js';
import { isLarge } from './contents.js';
import type { FileIndex } from './file-index.js';
import { idsIn, type Refs, resolve } from './refs.js';
import { fromList, type Git, toList, userGit } from './run-git.js';
import { MIRROR, type SnapshotStore } from './store.js';
import { fileNameFor } from './store-folder.js';
import { type Comparison, quoted, Unstaged, type UnstagedFile } from './unstaged.js';

/** How much is kept of the files that are not staged, from the smallest on. */
const ROOM = { own: 75_000_000, ignored: 20_000_000, leastForIgnored: 4_000 };
/** Besides its refs and its index, these are kept of the git folder. */
const GIT_FILES = ['.git/MERGE_HEAD', '.git/info/exclude'];
/** Linked worktrees are elsewhere, and setup notes its own refs anew. */
const LOCAL_REFS = /^(worktrees|refs\/tenon)\//;
const BRANCH = 'refs/checkpoint';

const SETTINGS: Setting[] = [
  ['core.fsync', 'none'],
  ['core.hooksPath', '/dev/null'],
  ['core.splitIndex', 'false'],
  ['fastimport.unpackLimit', '0'],
];

/** What a checkout of the staged tree lacks. This is a stored format: JSON, in Latin-1. */
export interface Manifest {
  refs: [name: string, value: string][];
  removed: string[];
  files: { name: string; kind: 'file' | 'link'; id: string; mode: number }[];
}

export interface CheckpointRequest {
  /** A commit that the reader has, and need not be sent. */
  base: string;
  /** The commit that the repository was made from. */
  tip: string;
  /** Further commits to keep, if they are there. */
  others: string[];
  /** Where the pack goes. */
  file: string;
}

export interface TakenCheckpoint {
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

/**
 * Checkpoints of one repository. The first pack stands alone, and each later one holds only what is
 * new. After a failure, start a new series.
 */
export class CheckpointSeries {
  readonly #store: SnapshotStore;
  readonly #index: FileIndex;
  readonly #folder: BytePath;
  readonly #git: Git;
  readonly #unstaged: Unstaged;
  /** The large files that git has been given. The store has them only as plain copies. */
  readonly #imported = new Set<string>();
  #hasChanged = true;
  #last = { state: '', commits: [] as string[], objects: [] as string[] };

  constructor(store: SnapshotStore, index: FileIndex, folder: BytePath) {
    [this.#store, this.#index, this.#folder] = [store, index, folder];
    // The trees and commits stay out of the repository, and out of reach of the store's collector.
    const scratch = store.path('checkpoints', fileNameFor(folder));
    rmSync(scratch, { recursive: true, force: true });
    for (const name of ['pack', 'info']) mkdirSync(join(scratch, name), { recursive: true });
    const own = fromByteString(`${folder}/.git/objects`);
    const lenders = [store.path('objects'), store.path(MIRROR), own];
    writeFileSync(join(scratch, 'info/alternates'), toList(lenders));
    const variables = { GIT_OBJECT_DIRECTORY: scratch, ...settingsAsVariables(SETTINGS, {}) };
    const [user, workTree] = [userGit(`${folder}/.git`, store.env), fromByteString(folder)];
    const git: Git = (args, options) => store.git(args, { variables, ...options });
    const repository: Git = (args, options) => user(args, { variables, workTree, ...options });
    this.#git = git;
    this.#unstaged = new Unstaged({ folder, index, scratch, git, repository });
  }

  /** Call it for each path below the folder whose entry in the index changes. */
  noteChange(path: BytePath): void {
    this.#hasChanged = true;
    this.#unstaged.noteChange(below(this.#folder, path));
  }

  /** Gives nothing if all is as it was. The caller holds the store's lock. */
  async take(request: CheckpointRequest): Promise<TakenCheckpoint | undefined> {
    if (!this.#hasChanged) return undefined;
    this.#hasChanged = false;
    const { base, tip, others, file } = request;
    const compared = await this.#unstaged.compare(tip);
    const { kept, missing } = fitIntoRoom(compared);
    const files = [...kept, ...this.#gitFiles()];
    const refs = this.#refs();
    const manifest = manifestOf(refs, compared.removed, files);
    const state = JSON.stringify([compared.staged, manifest, missing]);
    if (state === this.#last.state) return undefined;

    await this.#importLarge(files);
    const parents = [0, 1, 2].map((n) => this.#last.commits[n] ?? tip);
    const input = importScript({ ...compared, files }, manifest, parents);
    const output = await this.#git(['fast-import', '--quiet'], { input });
    const [tree = '', manifestId = '', ...commits] = output.match(/[\da-f]{40}/g) ?? [];
    const named = [...refs.values(), this.#merging()].flatMap(idsIn);
    const objects = [...commits, ...named, ...(await this.#existing(others))];
    const known = [base, ...this.#last.objects].map((id) => `^${id}`);
    const pack = await this.#git(
      ['pack-objects', '--quiet', '--revs', '--thin', '--compression=6', '--stdout'],
      { input: toList([...objects, ...known]) },
    );
    rmSync(file, { force: true });
    writeFileSync(file, pack, 'latin1');
    this.#last = { state, commits, objects };
    const head = resolve(refs, 'HEAD') ?? tip;
    return { tree, staged: compared.staged, head, manifest: manifestId, missing };
  }

  #refs(): Refs {
    const all = this.#index.repositories.get(`${this.#folder}/.git`) ?? [];
    return new Map([...all].filter(([name]) => !LOCAL_REFS.test(name)));
  }

  #gitFiles(): UnstagedFile[] {
    return GIT_FILES.flatMap((name) => {
      const entry = this.#index.get(childOf(this.#folder, name));
      return entry?.kind === 'file' ? { name, entry } : [];
    });
  }

  #merging(): string | undefined {
    const path = `${this.#folder}/.git/MERGE_HEAD`;
    return this.#index.get(path)?.kind === 'file' ? readFileSync(onDisk(path), 'utf8') : undefined;
  }

  async #existing(ids: string[]): Promise<string[]> {
    const fresh = ids.filter((id) => !this.#last.objects.includes(id));
    const args = ['rev-list', '--no-walk', '--ignore-missing', ...fresh];
    const found = fresh.length > 0 ? fromList(await this.#git(args)) : [];
    return ids.filter((id) => found.includes(id) || !fresh.includes(id));
  }

  async #importLarge(files: UnstagedFile[]): Promise<void> {
    const ids = files
      .flatMap(({ entry }) => entry.id ?? [])
      .filter((id) => !this.#imported.has(id) && isLarge(this.#store, id));
    if (ids.length === 0) return;
    const input = toList(ids.map((id) => toByteString(this.#store.path('large', id))));
    await this.#git(['hash-object', '-w', '--no-filters', '--stdin-paths'], { input });
    for (const id of ids) this.#imported.add(id);
  }
}

function fitIntoRoom({ files, missing }: Comparison): { kept: UnstagedFile[]; missing: string[] } {
  const room = { ...ROOM };
  // An ignored file must never come back without the rule that keeps it out of commits.
  const costOf = ({ name, entry, inGit }: UnstagedFile): number =>
    /(^|\/)\.gitignore$/.test(name) ? 0 : Math.max(entry.size, inGit ? 0 : ROOM.leastForIgnored);
  const [kept, tooLarge]: [UnstagedFile[], string[]] = [[], []];
  for (const file of files.toSorted((a, b) => costOf(a) - costOf(b))) {
    const kind = file.inGit ? 'own' : 'ignored';
    room[kind] -= costOf(file);
    if (room[kind] >= 0) kept.push(file);
    else if (file.inGit) tooLarge.push(file.name);
  }
  return { kept, missing: [...missing, ...tooLarge] };
}

function manifestOf(refs: Refs, removed: string[], files: UnstagedFile[]): string {
  const manifest: Manifest = {
    refs: [...refs],
    removed,
    files: files
      .toSorted((a, b) => (a.name < b.name ? -1 : 1))
      .map(({ name, entry: { kind, id = '', mode } }) => {
        return { name, kind: kind === 'link' ? kind : 'file', id, mode };
      }),
  };
  return JSON.stringify(manifest);
}

/**
 * Makes three commits: of what is staged, of all changes, and of the manifest with the contents
 * that the second lacks. Each follows its predecessor in the series, so git packs only what is new.
 * Git prints the ids of the second's tree, of the manifest, and of the commits.
 */
function importScript(
  { staged, files, removed }: Comparison,
  manifest: string,
  parents: string[],
): string {
  const committer = `committer Tenon <> ${Math.floor(Date.now() / 1000)} +0000`;
  const commit = (n: number) =>
    `commit ${BRANCH}\nmark :${n}\n${committer}\ndata 0\nfrom ${parents[n - 1]}`;
  const apart = files.filter(({ entry, inGit }) => !inGit?.endsWith(` ${entry.id}`));
  return toList([
    `blob\nmark :4\ndata ${manifest.length}\n${manifest}`,
    `${commit(1)}\nM 040000 ${staged} ""\n`,
    `${commit(2)}\nM 040000 ${staged} ""`,
    ...removed.map((name) => `D ${quoted(name)}`),
    ...files.flatMap(({ name, inGit }) => (inGit ? `M ${inGit} ${quoted(name)}` : [])),
    `\n${commit(3)}\ndeleteall\nM 100644 :4 manifest`,
    ...apart.map(({ name, entry }) => `M 100644 ${entry.id} ${fileNameFor(name)}`),
    '\nls :2 ""',
    ...[4, 1, 2, 3].map((n) => `get-mark :${n}`),
    // Without this, git would store the ref.
    `reset ${BRANCH}`,
  ]);
}
