import * as fs from 'node:fs';
import { join } from 'node:path';
import { fromByteString, toByteString } from '../byte-string.js';
import { lstatIfPresent } from '../files/folders.js';
import { readGitFileValue } from '../git/head.js';
import { type BytePath, childOf, parentOf, toFsPath } from './byte-path.js';
import { storeVersion } from './contents.js';
import { roleOf, worktreeOf } from './git-layout.js';
import { compareRefs, isHead, objectIdsIn, type Refs, readRefs, STASH, targetOf } from './refs.js';
import {
  fromList,
  type Git,
  objectSizes,
  privateGit,
  reachableObjects,
  toList,
  userGit,
} from './run-git.js';
import { MIRROR, RETIRED, type SnapshotStore } from './store.js';
import type { Version } from './version.js';

/** For each staged path, one line `MODE ID STAGE` per index entry. */
export type StagedEntries = Map<string, string>;

const FOR_REFLOG = { GIT_COMMITTER_NAME: 'Tenon', GIT_COMMITTER_EMAIL: '' };

/**
 * A temporary copy of a repository's refs. Git commands run on the copy, and the resulting files
 * are then written to the real repository like any other file change. So refs and files change in
 * one atomic undo.
 */
export class DraftRepository {
  /** Git on the draft. It can read the objects of the real repository and of the store. */
  readonly git: Git;
  readonly #store: SnapshotStore;
  readonly #real: BytePath;
  readonly #folder: BytePath;
  readonly #hasReftable: boolean;
  readonly #idLength: number;

  /** `folder` is an empty folder for the draft. `copied` are the ref files to copy into it. */
  constructor(
    store: SnapshotStore,
    real: BytePath,
    folder: string,
    readonly copied = refStorageFiles(real),
  ) {
    [this.#store, this.#real, this.#folder] = [store, real, toByteString(folder)];
    this.#hasReftable = lstatIfPresent(toFsPath(`${real}/reftable`)) !== undefined;
    const git = privateGit(folder, store.env);
    this.git = (args, options) => git(args, { variables: FOR_REFLOG, ...options });

    for (const name of [...copied, ...filesNeededToRead(real)]) {
      const path = toFsPath(childOf(real, name));
      const stats = lstatIfPresent(path);
      if (stats) this.put(name, stats.isFile() ? path : 'folder');
    }
    const isSha256 =
      readGitFileValue(fromByteString(`${real}/config`), '\tobjectformat = ') === 'sha256';
    this.#idLength = isSha256 ? 64 : 40;
    const config = [
      '[core]\nrepositoryformatversion = 1\nlogAllRefUpdates = true\n[extensions]',
      ...(isSha256 ? ['objectFormat = sha256'] : []),
      ...(this.#hasReftable ? ['refStorage = reftable'] : []),
    ];
    const alternates = [store.path(MIRROR), store.path(RETIRED), store.path('objects')];
    fs.mkdirSync(join(folder, 'objects/info'), { recursive: true });
    fs.writeFileSync(join(folder, 'config'), toList(config));
    fs.writeFileSync(
      join(folder, 'objects/info/alternates'),
      toList([fromByteString(`${real}/objects`), ...alternates]),
    );
  }

  /** Sets `name` in the draft to a copy of the file `source`, to a folder, or removes it. */
  put(name: string, source: fs.PathLike | 'folder' | undefined): void {
    const path = childOf(this.#folder, name);
    const found = lstatIfPresent(toFsPath(path));
    const isFilled = found?.isDirectory() && fs.readdirSync(toFsPath(path)).length > 0;
    if (found && !isFilled) fs.rmSync(toFsPath(path), { recursive: true, force: true });
    if (source === undefined) return;
    fs.mkdirSync(toFsPath(source === 'folder' ? path : parentOf(path)), { recursive: true });
    if (source !== 'folder') fs.writeFileSync(toFsPath(path), fs.readFileSync(source));
  }

  refs(): Promise<Refs> {
    return readRefs(this.#folder, this.git);
  }

  /** Changes the refs that differ from `wanted`. */
  async setRefs(wanted: Refs, message: string): Promise<void> {
    const changes = compareRefs(this.#real, await this.refs(), wanted);
    const update = ['update-ref', '--no-deref', '-m', message];
    const isPlain = (name: string) => !isHead(name) && !targetOf(wanted.get(name));
    const plain = changes.filter(({ name }) => isPlain(name));
    // Delete first: a new branch `a/b` cannot be created while a branch `a` exists.
    const deletions = plain.filter(({ name, after }) => !after || name === STASH);
    const updates = plain.filter(({ name, after }) => after && name !== STASH);
    for (const lines of [
      deletions.map(({ name }) => `delete ${name}`),
      updates.map(({ name, after }) => `update ${name} ${after}`),
    ]) {
      if (lines.length > 0) await this.git([...update, '--stdin'], { input: toList(lines) });
    }
    const stash = plain.find(({ name }) => name === STASH)?.after?.split('\n') ?? [];
    for (const [id = '', ...words] of stash.toReversed().map((line) => line.split(' '))) {
      const text = fromByteString(words.join(' ')) || message;
      await this.git(['update-ref', '--create-reflog', '-m', text, STASH, id]);
    }
    for (const { name, after } of changes.filter((it) => !isPlain(it.name))) {
      await this.#setSymbolic(name, after, message);
    }
  }

  /**
   * The draft's version of each ref file and folder of either repository, keyed by its real path.
   */
  async refVersions(): Promise<Map<BytePath, Version | undefined>> {
    const versions = new Map<BytePath, Version | undefined>();
    for (const name of new Set([...this.copied, ...refStorageFiles(this.#folder)])) {
      const version = await storeVersion(this.#store, childOf(this.#folder, name));
      versions.set(childOf(this.#real, name), version);
    }
    return versions;
  }

  /**
   * Stores a copy of an index file with these entries replaced. An empty entry unstages the path.
   */
  async restage(index: string | undefined, changes: StagedEntries): Promise<Version | undefined> {
    this.put('index', index);
    const entries = [...changes].flatMap(([path, lines]) => [
      `0 ${'0'.repeat(this.#idLength)}\t${path}`,
      ...fromList(lines).map((line) => `${line}\t${path}`),
    ]);
    const args = ['update-index', '--no-split-index', '-z', '--index-info'];
    await this.git(args, { input: toList(entries, '\0') });
    return storeVersion(this.#store, childOf(this.#folder, 'index'));
  }

  /**
   * Packs the objects that are reachable from `ids` but missing from the real repository, except
   * those in `comingBack`. Returns the pack's files, keyed by their paths in the real repository.
   */
  async recover(
    ids: readonly string[],
    present: Refs,
    comingBack: ReadonlySet<string>,
  ): Promise<Map<BytePath, Version | undefined>> {
    const needed = await reachableObjects(
      this.git,
      ids,
      [...present.values()].flatMap(objectIdsIn),
    );
    const found = await objectSizes(userGit(this.#real, this.#store.env), needed);
    const lost = needed.filter((id) => !found.has(id) && !comingBack.has(id));
    const files = new Map<BytePath, Version | undefined>();
    if (lost.length === 0) return files;
    const base = childOf(this.#folder, 'pack');
    const pack = ['pack-objects', '--quiet', fromByteString(base)];
    const hash = (await this.git(pack, { input: toList(lost) })).trim();
    for (const end of ['pack', 'idx']) {
      const version = await storeVersion(this.#store, `${base}-${hash}.${end}`);
      files.set(`${this.#real}/objects/pack/pack-${hash}.${end}`, version);
    }
    return files;
  }

  async #setSymbolic(name: string, value: string | undefined, message: string): Promise<void> {
    const [ref, target] = [fromByteString(name), targetOf(value)];
    if (!value) {
      fs.rmSync(toFsPath(childOf(this.#folder, worktreeOf(name) || name)), { recursive: true });
    } else if (isHead(name) && !this.#hasReftable) {
      const path = childOf(this.#folder, name);
      fs.mkdirSync(toFsPath(parentOf(path)), { recursive: true });
      fs.writeFileSync(toFsPath(path), `${value}\n`, 'latin1');
    } else if (target) await this.git(['symbolic-ref', '-m', message, ref, fromByteString(target)]);
    else await this.git(['update-ref', '--no-deref', '-m', message, ref, value]);
  }
}

export async function readStaged(git: Git, index: string): Promise<StagedEntries> {
  const staged: StagedEntries = new Map();
  const listed = await git(['ls-files', '-z', '--stage'], { index });
  for (const [, entry, path = ''] of listed.matchAll(/([^\t]*)\t([^\0]*)\0/g)) {
    staged.set(path, `${staged.get(path) ?? ''}${entry}\n`);
  }
  return staged;
}

/** The blob ids in these index entries. Submodule commits are skipped: they live elsewhere. */
export function stagedIds(entries: Iterable<string>): string[] {
  return [...entries].flatMap((lines) => lines.match(/(?<=^1[02]\d+ )\w+/gm) ?? []);
}

/** The files and folders that hold a repository's refs, each folder before its contents. */
export function refStorageFiles(folder: BytePath, prefix = ''): string[] {
  const options = { withFileTypes: true, encoding: 'latin1' } as const;
  return fs.readdirSync(toFsPath(`${folder}/${prefix}`), options).flatMap((entry) => {
    const name = prefix + entry.name;
    const isRef = roleOf(name) === 'refs' && !name.endsWith('.lock');
    if (!entry.isDirectory()) return isRef && entry.isFile() ? [name] : [];
    if (isRef) return [name, ...refStorageFiles(folder, `${name}/`)];
    return /^worktrees(\/[^/]+)?$/.test(name) ? refStorageFiles(folder, `${name}/`) : [];
  });
}

/** The `shallow` file and the shared files of a split index, which git needs to read the draft. */
function filesNeededToRead(folder: BytePath): string[] {
  const names = fs.readdirSync(toFsPath(folder), 'latin1');
  return names.filter((name) => name === 'shallow' || name.startsWith('sharedindex.'));
}
