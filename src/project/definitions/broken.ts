import { preview } from '../../core/clip.js';
import { messageOf } from '../../core/errors.js';
import { asFileError } from '../../workspace/files/file-error.js';

/** Why a definition cannot be used. The message follows the file and the line. */
export class Broken extends Error {
  constructor(
    readonly line: number,
    cause: string,
  ) {
    super(cause);
  }
}

/** A sentence with the file, the line if there is one, and the cause. */
export function describeBroken(file: string, error: unknown): string {
  if (error instanceof Broken) return `Skipped ${file}, line ${error.line}: ${error.message}`;
  const problem = asFileError(error, file)?.problem;
  return `Skipped ${file}: ${problem ? `it ${problem}.` : preview(messageOf(error), 300)}`;
}
