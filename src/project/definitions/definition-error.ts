import { preview } from '../../core/clip.js';
import { messageOf } from '../../core/errors.js';
import { asFileError } from '../../workspace/files/file-error.js';

/** A mistake at a line of a definition file. The message is shown after the file and the line. */
export class DefinitionError extends Error {
  constructor(
    readonly line: number,
    cause: string,
  ) {
    super(cause);
  }
}

/** Formats the warning for a skipped definition: the file, the line if known, and the cause. */
export function describeSkipped(file: string, error: unknown): string {
  if (error instanceof DefinitionError)
    return `Skipped ${file}, line ${error.line}: ${error.message}`;
  const problem = asFileError(error, file)?.problem;
  return `Skipped ${file}: ${problem ? `it ${problem}.` : preview(messageOf(error), 300)}`;
}
