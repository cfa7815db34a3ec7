import { type BytePath, selfAndAncestors } from '../../workspace/snapshots/byte-path.js';
import type { FileIndex } from '../../workspace/snapshots/file-index.js';
import { credentialFolderOf } from '../../workspace/snapshots/omissions.js';
import { declaresPath } from './declared-writes.js';
import type { OperationLine } from './log-format.js';
import type { Operation } from './open-operations.js';

/** Each path costs one mount in the sandbox. */
const MAX_PATHS = 500;

/**
 * The credentials and unreadable files that no snapshot holds. Undo could not restore them, so
 * commands must not change them.
 */
export class UnrecordablePaths {
  /** Paths that the agent certainly created, such as test fixtures. These stay writable. */
  readonly #made = new Set<BytePath>();

  constructor(private readonly index: FileIndex) {}

  /** Call this before the line's changes are saved to the index. */
  note({ isQuick, declared }: Operation, { files, gaps }: OperationLine): void {
    const unreadable = files.filter(({ after }) => after?.kind === 'file' && !after.id);
    const made = gaps.filter(
      ({ path, why }) => why === 'unreadable' || isQuick || declaresPath(declared, path),
    );
    for (const { path } of [...unreadable, ...made]) {
      if (!this.index.omitted.has(path)) this.#made.add(path);
    }
  }

  /** A credential folder is listed as one path, unless git tracks a file in it. */
  list(): BytePath[] {
    const paths = [...this.index.omitted]
      .filter(
        ([path, why]) => (why === 'credentials' || why === 'unreadable') && !this.#made.has(path),
      )
      .map(([path]) => path);
    const folders = new Set(paths.flatMap((path) => credentialFolderOf(path) ?? []));
    const whole = new Set([...folders].filter((folder) => !this.#holdsRecordedFile(folder)));
    const single = paths.filter((path) => ![...selfAndAncestors(path)].some((it) => whole.has(it)));
    return [...whole, ...single].slice(0, MAX_PATHS);
  }

  #holdsRecordedFile(folder: BytePath): boolean {
    return [...(this.index.entriesIn(folder) ?? [])].some(
      ([name, { kind, id }]) =>
        id !== undefined || (kind === 'folder' && this.#holdsRecordedFile(`${folder}/${name}`)),
    );
  }
}
