import { getSystemErrorMap } from 'node:util';

/** A problem with one file. The path is a separate field, so that the caller can shorten it. */
export class FileError extends Error {
  override name = 'FileError';

  constructor(
    readonly path: string,
    /** Follows the path in a sentence, such as `is a folder`. */
    readonly problem: string,
    /** What a model can do about it. */
    readonly advice = '',
  ) {
    super(`${path} ${problem}. ${advice}`.trimEnd());
  }
}

const ASK_THE_USER = 'Tell the user if the task depends on it.';

const MESSAGES_BY_CODE: Record<string, [problem: string, advice: string]> = {
  ENOENT: ['does not exist', 'Find the right path with list_directory.'],
  ENOTDIR: ['cannot exist, because part of that path is a file', 'Check the path.'],
  EEXIST: ['already exists and is not a folder', 'Choose another path.'],
  ELOOP: ['is a loop of symbolic links', ASK_THE_USER],
  EACCES: ['is closed to this user by its permissions', ASK_THE_USER],
  ENAMETOOLONG: ['is too long a name', 'Choose a shorter one.'],
};

/** Converts a system error about a file to a `FileError`. `path` overrides the error's own path. */
export function asFileError(error: unknown, path?: string): FileError | undefined {
  if (error instanceof FileError) return error;
  if (!(error instanceof Error)) return undefined;
  const { errno, code = '', path: named }: NodeJS.ErrnoException = error;
  const file = path ?? named;
  if (errno === undefined || file === undefined) return undefined;
  const cause = getSystemErrorMap().get(errno)?.[1] ?? 'the system refused';
  return new FileError(
    file,
    ...(MESSAGES_BY_CODE[code] ?? [`cannot be used: ${cause}`, ASK_THE_USER]),
  );
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && 'code' in error && codes.includes(String(error.code));
}
