import { appendFileSync, closeSync, openSync, readSync, truncateSync } from 'node:fs';
import { inodeIdOf, lstatIfPresent } from '../files/folders.js';
import { identityOf } from '../files/untrusted.js';
import { type BytePath, childOf, nameOf, parentOf } from './byte-path.js';
import type { Refs } from './refs.js';
import { FILE_INDEX, parseJson, type SnapshotStore } from './store.js';
import type { FileStats, Omission, Version } from './version.js';

/** A path's version or the reason it is omitted, with the stats that reveal a later change. */
export interface IndexEntry {
  kind: Version['kind'] | Omission;
  id: string | undefined;
  mode: number;
  size: number;
  ino: number;
  /**
   * See `timeOf`. Zero if the file was read so soon after a change that the next change may get the
   * same timestamp. That forces a reread.
   */
  time: number;
}

/** The differences between the disk and the index that one snapshot found. */
export interface IndexUpdate {
  entries: Map<BytePath, IndexEntry | undefined>;
  /** Keyed by git folder, then by ref name. */
  refs: Map<BytePath, Map<string, string | undefined>>;
}

type Row = [name: string, kind?: IndexEntry['kind'], id?: string, ...numbers: number[]];
type IndexLine = { entries: [BytePath, Row[]][]; refs: [BytePath, [string, string | null][]][] };

export function timeOf({ mtimeMs, ctimeMs }: FileStats): number {
  return mtimeMs + ctimeMs;
}

export function isCurrent(entry: IndexEntry | undefined, stats: FileStats): boolean {
  return entry?.time === timeOf(stats) && entry.size === stats.size && entry.ino === stats.ino;
}

export function versionOf(entry: IndexEntry | undefined): Version | undefined {
  if (!entry || isOmitted(entry.kind)) return undefined;
  return { kind: entry.kind, id: entry.id, mode: entry.mode };
}

export function isOmitted(kind: IndexEntry['kind']): kind is Omission {
  return kind !== 'file' && kind !== 'folder' && kind !== 'object' && kind !== 'link';
}

/**
 * The state of every file and ref at the last snapshot. All processes share it through a file to
 * which each update appends a line, so each change is found only once. Use it under the store's
 * lock.
 */
export class FileIndex {
  readonly repositories = new Map<BytePath, Refs>();
  /** The paths that exist but whose content is not recorded. */
  readonly omitted = new Map<BytePath, Omission>();
  size = 0;
  /** Called for each changed entry, whichever process changed it. */
  readonly listeners = new Set<(path: BytePath, before?: IndexEntry, after?: IndexEntry) => void>();
  /**
   * Incremented when the index is reloaded from scratch. Listeners must then discard their state.
   */
  generation = 0;
  readonly #store: SnapshotStore;
  readonly #folders = new Map<BytePath, Map<string, IndexEntry>>();
  /** Which index file has been read, and how far. */
  #read = { identity: '', bytes: 0, rows: 0 };

  constructor(store: SnapshotStore) {
    this.#store = store;
  }

  get(path: BytePath): IndexEntry | undefined {
    return this.#folders.get(parentOf(path))?.get(nameOf(path));
  }

  entriesIn(folder: BytePath): ReadonlyMap<string, IndexEntry> | undefined {
    return this.#folders.get(folder);
  }

  *entries(): Generator<[BytePath, IndexEntry]> {
    for (const [folder, entries] of this.#folders) {
      for (const [name, entry] of entries) yield [childOf(folder, name), entry];
    }
  }

  /**
   * Reads the lines that other processes appended. Returns false if the index was reset instead.
   */
  catchUp(): boolean {
    const stats = lstatIfPresent(this.#store.path(FILE_INDEX));
    const [identity, size] = [stats ? inodeIdOf(stats) : '', stats?.size ?? 0];
    const isUnchanged = identity === this.#read.identity && size >= this.#read.bytes;
    if (!isUnchanged) this.#clear(identity);
    if (size === this.#read.bytes) return isUnchanged;
    try {
      this.#readUpTo(size);
      return isUnchanged;
    } catch {
      // The file is damaged. With an empty index, the next snapshot rereads every file.
      truncateSync(this.#store.path(FILE_INDEX));
      this.#clear(identity);
      return false;
    }
  }

  save(update: IndexUpdate): void {
    if (update.entries.size + update.refs.size === 0) return;
    const file = this.#store.path(FILE_INDEX);
    const text = toLine(update.entries, update.refs);
    appendFileSync(file, text);
    this.#read.identity ||= identityOf(file) ?? '';
    this.#read.bytes += Buffer.byteLength(text);
    for (const [path, entry] of update.entries) this.#set(parentOf(path), nameOf(path), entry);
    for (const [folder, refs] of update.refs) this.#setRefs(folder, refs);
  }

  /** Rewrites the index file if most of its rows are obsolete. */
  compact(): void {
    if (this.#read.rows < 2 * this.size + 10_000) return;
    const text = toLine(this.entries(), this.repositories);
    this.#store.write(FILE_INDEX, text);
    const identity = identityOf(this.#store.path(FILE_INDEX)) ?? '';
    this.#read = { identity, bytes: Buffer.byteLength(text), rows: this.size };
  }

  #readUpTo(size: number): void {
    const file = this.#store.path(FILE_INDEX);
    const bytes = Buffer.allocUnsafe(size - this.#read.bytes);
    const descriptor = openSync(file, 'r');
    readSync(descriptor, bytes, { position: this.#read.bytes });
    closeSync(descriptor);
    const whole = bytes.lastIndexOf('\n') + 1;
    for (const text of bytes.toString('utf8', 0, whole).split('\n').slice(0, -1)) {
      const { entries, refs } = parseJson(text) as IndexLine;
      for (const [folder, rows] of entries) {
        for (const row of rows) this.#set(folder, row[0], fromRow(row));
      }
      for (const [folder, values] of refs) this.#setRefs(folder, values);
    }
    this.#read.bytes += whole;
    // Drop a last line that a kill or a full disk left incomplete.
    if (whole < bytes.length) truncateSync(file, this.#read.bytes);
  }

  #set(folder: BytePath, name: string, entry: IndexEntry | undefined): void {
    const entries = this.#folders.get(folder) ?? new Map<string, IndexEntry>();
    const before = entries.get(name);
    if (entry) entries.set(name, entry);
    else entries.delete(name);
    if (entries.size > 0) this.#folders.set(folder, entries);
    else this.#folders.delete(folder);
    this.size += Number(Boolean(entry)) - Number(Boolean(before));
    this.#read.rows += 1;
    if (entry && isOmitted(entry.kind)) this.omitted.set(childOf(folder, name), entry.kind);
    else if (before && isOmitted(before.kind)) this.omitted.delete(childOf(folder, name));
    for (const listener of this.listeners) listener(childOf(folder, name), before, entry);
  }

  #setRefs(folder: BytePath, values: Iterable<[string, string | null | undefined]>): void {
    const refs = new Map(this.repositories.get(folder));
    for (const [name, value] of values) {
      if (value) refs.set(name, value);
      else refs.delete(name);
    }
    if (refs.size > 0) this.repositories.set(folder, refs);
    else this.repositories.delete(folder);
  }

  #clear(identity: string): void {
    for (const map of [this.#folders, this.repositories, this.omitted]) map.clear();
    this.size = 0;
    this.#read = { identity, bytes: 0, rows: 0 };
    this.generation += 1;
  }
}

function toLine(
  entries: Iterable<[BytePath, IndexEntry | undefined]>,
  refs: ReadonlyMap<BytePath, ReadonlyMap<string, string | undefined>>,
): string {
  const folders = new Map<BytePath, Row[]>();
  for (const [path, entry] of entries) {
    const [folder, name] = [parentOf(path), nameOf(path)];
    const rows = folders.get(folder) ?? [];
    folders.set(folder, rows);
    if (!entry) rows.push([name]);
    else
      rows.push([name, entry.kind, entry.id ?? '', entry.mode, entry.size, entry.ino, entry.time]);
  }
  const values = Array.from(refs, ([folder, each]) => [folder, [...each]]);
  return `${JSON.stringify({ entries: [...folders], refs: values })}\n`;
}

function fromRow([, kind, id, mode = 0, size = 0, ino = 0, time = 0]: Row): IndexEntry | undefined {
  return kind && { kind, id: id || undefined, mode, size, ino, time };
}
