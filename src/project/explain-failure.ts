import { messageOf } from '../core/errors.js';
import { asFileError, hasCode } from '../workspace/files/file-error.js';
import { nearPaths } from '../workspace/files/folders.js';
import { isInside, type Place, showPath } from '../workspace/paths.js';

/** A tool's exception: what happened, to what, and for a model, what to do next. */
export async function explainFailure(
  error: unknown,
  place: Place,
  isFromCode = false,
): Promise<string> {
  const failure = asFileError(error);
  if (!failure) return messageOf(error);
  const { path, problem } = failure;
  if (isFromCode) return `${showPath(place, path)} ${problem}.`;
  const mayBeSlip = hasCode(error, 'ENOENT') && isInside(place.root, path);
  const near = mayBeSlip ? await nearPaths(path).catch(() => []) : [];
  const suggestions = near.map((other) => showPath(place, other)).join(' or ');
  const advice = suggestions ? `Did you mean ${suggestions}?` : failure.advice;
  return `${showPath(place, path)} ${problem}. ${advice}`.trimEnd();
}
