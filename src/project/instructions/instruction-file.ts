import { isUtf8 } from 'node:buffer';
import { join } from 'node:path';
import { FileError } from '../../workspace/files/file-error.js';
import { formatSize, plainText, readStart, requireText } from '../../workspace/files/read.js';
import { isInside, realPath } from '../../workspace/paths.js';
import { isPrivate, type ProjectEnvironment } from '../environment.js';

const MAX_FILE_BYTES = 64 * 1024;

export interface InstructionFile {
  /** The file's real path. Its imports are resolved from there. */
  real: string;
  text: string;
  /** A problem that did not prevent reading. It is shown after the path. */
  warning?: string;
}

/**
 * Reads a file that the repository names. Throws if it leads outside the project or to a secret.
 */
export function readRepositoryFile(environment: ProjectEnvironment, path: string): InstructionFile {
  const { root } = environment.place;
  const real = realPath(root, path);
  if (!isInside(root, real)) throw new FileError(path, 'leads outside the project');
  // Git's configuration may hold a token in a remote's address.
  const isGitsOwn = isInside(join(root, '.git').toLowerCase(), real.toLowerCase());
  if (isGitsOwn || isPrivate(environment, path) || isPrivate(environment, real)) {
    throw new FileError(path, 'leads to a file that may hold secrets');
  }
  return readInstructionFile(real);
}

export function readInstructionFile(real: string): InstructionFile {
  const file = readStart(real, MAX_FILE_BYTES);
  requireText(real, file);
  // In Markdown and YAML, a carriage return on its own ends a line too.
  const text = plainText(file.bytes).replaceAll('\r', '\n');
  if (file.size > MAX_FILE_BYTES) {
    const [size, limit] = [file.size, MAX_FILE_BYTES].map(formatSize);
    const warning = `is ${size}; only the first ${limit} are used`;
    return { real, text: `${text}\n[The rest of this file is left out.]`, warning };
  }
  if (isUtf8(file.bytes)) return { real, text };
  return { real, text, warning: 'is not saved as UTF-8, so some of its characters are lost' };
}
