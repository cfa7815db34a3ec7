// Writes file contents into the store, and extracts them again.
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { deflateSync } from 'node:zlib';
import { messageOf, TenonError } from '../../core/errors.js';
import { hasCode } from '../files/file-error.js';
import { lstatIfPresent } from '../files/folders.js';
import { type BytePath, toFsPath } from './byte-path.js';
import { copyDatabase, mayBeLockedHere } from './databases.js';
import { objectName } from './git-layout.js';
import { LIMITS } from './limits.js';
import { toList } from './run-git.js';
import { MIRROR, type SnapshotStore } from './store.js';
import { type FileStats, isLink, modeOf, type Version } from './version.js';

const { COPYFILE_FICLONE, COPYFILE_FICLONE_FORCE, O_NOFOLLOW, O_NONBLOCK } = fs.constants;

/** The minimum disk space that a file uses. */
const BLOCK_BYTES = 4096;

/** Stores bytes as a loose git object, and returns its id. */
export function storeBytes(store: SnapshotStore, bytes: Buffer): string {
  const object = Buffer.concat([Buffer.from(`blob ${bytes.length}\0`), bytes]);
  const id = createHash('sha1').update(object).digest('hex');
  const folder = `objects/${id.slice(0, 2)}`;
  const name = `${folder}/${id.slice(2)}`;
  if (fs.existsSync(store.path(name))) fs.utimesSync(store.path(name), new Date(), new Date());
  else {
    fs.mkdirSync(store.path(folder), { recursive: true });
    store.write(name, deflateSync(object, { level: 1 }));
    store.growth += Math.max(bytes.length, BLOCK_BYTES);
  }
  return id;
}

export interface CopyOptions {
  /** Store a large file only as a reflink, which uses no disk space. Fail otherwise. */
  mustReflink?: boolean;
  /** A git object file may be stored as a hard link. */
  mayLink?: boolean;
}

/** Stores a file or a link. */
export async function storeFile(
  store: SnapshotStore,
  path: BytePath,
  stats: FileStats,
  options: CopyOptions = {},
): Promise<Version> {
  const [file, mode] = [toFsPath(path), modeOf(stats)];
  if (isLink(stats)) {
    return { kind: 'link', id: storeBytes(store, fs.readlinkSync(file, 'buffer')), mode };
  }
  if (await mirrorObject(store, path, stats, options)) return { kind: 'object', mode };
  const isLarge = stats.size >= LIMITS.largeBytes;
  if (!isLarge && !mayBeLockedHere(path)) {
    return { kind: 'file', id: storeBytes(store, readPlainFile(file)), mode };
  }
  // Hash the copy, because the original may still be changing.
  const id = await withCopy(store, path, options.mustReflink ?? false, async (copy) => {
    if (!isLarge) return storeBytes(store, fs.readFileSync(copy));
    const id = await idOfFile(copy);
    fs.renameSync(copy, store.path('large', id));
    fs.utimesSync(store.path('large', id), new Date(), new Date());
    store.growth += stats.size;
    return id;
  });
  return { kind: 'file', id, mode };
}

/**
 * Stores a git object file in the mirror under its own name. Returns false if the path is not an
 * object file, or its content differs from the mirrored one.
 */
async function mirrorObject(
  store: SnapshotStore,
  path: BytePath,
  stats: FileStats,
  { mustReflink = false, mayLink = false }: CopyOptions,
): Promise<boolean> {
  const name = objectName(path);
  if (!name) return false;
  const [file, kept] = [toFsPath(path), store.path(MIRROR, name)];
  if (mayLink && tryLink(file, kept)) return true;
  const known = lstatIfPresent(kept);
  const isLinked = known?.ino === stats.ino && known.dev === stats.dev;
  if (known && !isLinked) {
    if (known.size !== stats.size) return false;
    if (stats.size < LIMITS.largeBytes) return readPlainFile(file).equals(fs.readFileSync(kept));
    return isReadOnly(stats);
  }
  // A hard-linked file that became writable may be modified next, so it falls through to a copy.
  if (isLinked && isReadOnly(stats)) return true;
  fs.mkdirSync(dirname(kept), { recursive: true });
  store.growth += Math.max(stats.size, BLOCK_BYTES);
  if (mayLink && tryLink(file, kept)) return true;
  if (stats.size < LIMITS.largeBytes) store.write(join(MIRROR, name), readPlainFile(file));
  else await withCopy(store, path, mustReflink, async (copy) => fs.renameSync(copy, kept));
  return true;
}

export function isReadOnly({ mode }: FileStats): boolean {
  return (mode & 0o222) === 0;
}

/**
 * Call this when an object file was rewritten in place. If the mirror holds a hard link to it, that
 * is damaged too and is removed. Returns whether it was.
 */
export function dropDamagedLink(store: SnapshotStore, path: BytePath, { ino }: FileStats): boolean {
  const kept = store.path(MIRROR, objectName(path) ?? '');
  const isLinked = lstatIfPresent(kept)?.ino === ino;
  if (isLinked) fs.unlinkSync(kept);
  return isLinked;
}

/** Returns false if the link fails, as across file systems or on one without hard links. */
export function tryLink(existing: fs.PathLike, name: fs.PathLike): boolean {
  try {
    fs.linkSync(existing, name);
    return true;
  } catch {
    return false;
  }
}

async function withCopy<T>(
  store: SnapshotStore,
  path: BytePath,
  mustReflink: boolean,
  keep: (copy: string) => Promise<T>,
): Promise<T> {
  const copy = store.tempPath();
  try {
    if (!mustReflink && mayBeLockedHere(path)) await copyDatabase(path, copy, store.env);
    else
      await copyFile(toFsPath(path), copy, mustReflink ? COPYFILE_FICLONE_FORCE : COPYFILE_FICLONE);
    fs.chmodSync(copy, 0o400);
    return await keep(copy);
  } finally {
    fs.rmSync(copy, { force: true });
  }
}

/** Does not follow a link or block on a pipe, which a running command may have put there. */
function readPlainFile(file: fs.PathLike): Buffer {
  const descriptor = fs.openSync(file, O_NOFOLLOW | O_NONBLOCK);
  try {
    return fs.readFileSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

async function idOfFile(file: string): Promise<string> {
  const { size } = fs.statSync(file);
  const hash = createHash('sha1').update(`blob ${size}\0`);
  if (size < LIMITS.largeBytes) return hash.update(fs.readFileSync(file)).digest('hex');
  for await (const chunk of fs.createReadStream(file, { highWaterMark: LIMITS.largeBytes })) {
    hash.update(chunk);
  }
  return hash.digest('hex');
}

/** Stores whatever is at a path. An unreadable file gets a version without an id. */
export async function storeVersion(
  store: SnapshotStore,
  path: BytePath,
  stats = lstatIfPresent(toFsPath(path)),
): Promise<Version | undefined> {
  if (!stats) return undefined;
  if (stats.isDirectory()) return { kind: 'folder', mode: modeOf(stats) };
  const unreadable = { kind: 'file', mode: modeOf(stats) } as const;
  if (!stats.isFile() && !stats.isSymbolicLink()) return unreadable;
  return storeFile(store, path, stats).catch((error) =>
    hasCode(error, 'EACCES') && error.path === toFsPath(path) ? unreadable : Promise.reject(error),
  );
}

/** Whether the store has this content as a plain file in `large/`. */
export function isLarge(store: SnapshotStore, id: string | undefined): boolean {
  return id !== undefined && fs.existsSync(store.path('large', id));
}

/** Returns the path of a file that holds the version's content. */
export type ContentFileOf = (path: BytePath, version: Version) => string;

/**
 * Makes the contents of these versions readable, using `folder`, and verifies each against its id.
 */
export async function extract(
  store: SnapshotStore,
  folder: string,
  wanted: readonly { path: BytePath; version?: Version }[],
): Promise<ContentFileOf> {
  const fileOf: ContentFileOf = (path, { id }) => {
    if (!id) return store.path(MIRROR, objectName(path) ?? '');
    return isLarge(store, id) ? store.path('large', id) : join(folder, id);
  };
  const ids = [...new Set(wanted.flatMap(({ version }) => version?.id ?? []))].sort();
  const inGit = ids.filter((id) => !isLarge(store, id) && !fs.existsSync(join(folder, id)));
  try {
    if (inGit.length > 0) {
      const index = join(folder, 'index');
      const entries = inGit.map((id) => `100644 ${id}\t${id}`);
      fs.rmSync(index, { force: true });
      await store.git(['update-index', '--index-info'], { index, input: toList(entries) });
      await store.git(['checkout-index', '--all'], { index, workTree: folder });
    }
    for (const id of ids) {
      const found = await idOfFile(fileOf('', { kind: 'file', id, mode: 0 }));
      if (found !== id) throw new Error(`The object ${id} is damaged.`);
    }
    for (const { path, version } of wanted) {
      if (version?.kind === 'object') fs.accessSync(fileOf(path, version));
    }
  } catch (cause) {
    // If git itself is missing, report that instead of blaming the store.
    await store.git(['version']);
    const problem = `The snapshots in ${store.folder} cannot be read, so no file was changed.`;
    const advice = 'Delete that folder to give up undoing the runs so far.';
    throw new TenonError('store', `${problem} ${messageOf(cause)} ${advice}`, { cause });
  }
  return fileOf;
}
