// What no snapshot may or can hold, and commands therefore must not change.
import { type BytePath, upFrom } from '../../workspace/snapshots/byte-path.js';
import type { FileIndex } from '../../workspace/snapshots/file-index.js';
import { credentialFolderOf } from '../../workspace/snapshots/left-out.js';

/** Each is a mount in the sandbox. */
const MAX_PATHS = 500;

/** Credentials and unreadable files. A credential folder counts whole, unless git tracks a part. */
export function unrecordableIn(
  index: FileIndex,
  isExempt: (path: BytePath) => boolean,
): BytePath[] {
  const paths = [...index.omitted]
    .filter(([path, why]) => (why === 'credentials' || why === 'unreadable') && !isExempt(path))
    .map(([path]) => path);
  const folders = new Set(paths.flatMap((path) => credentialFolderOf(path) ?? []));
  const whole = new Set([...folders].filter((folder) => !holdsRecordedFile(index, folder)));
  const single = paths.filter((path) => ![...upFrom(path)].some((it) => whole.has(it)));
  return [...whole, ...single].slice(0, MAX_PATHS);
}

function holdsRecordedFile(index: FileIndex, folder: BytePath): boolean {
  return [...(index.entriesIn(folder) ?? [])].some(
    ([name, { kind, id }]) =>
      id !== undefined || (kind === 'folder' && holdsRecordedFile(index, `${folder}/${name}`)),
  );
}
