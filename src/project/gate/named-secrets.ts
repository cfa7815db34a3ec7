import { basename, resolve } from 'node:path';
import { followPath, Survey } from '../../workspace/commands/survey.js';
import { statIfPresent } from '../../workspace/files/folders.js';
import type { Place } from '../../workspace/paths.js';
import { isFolder, isInside, realPath } from '../../workspace/paths.js';
import { printsFiles } from './operands.js';
import { isUnsearchable } from './secrets.js';
import type { Part } from './shell-parts.js';

/** The start of a line that grep or ripgrep prints from a file: its path, then `:` or `-12-`. */
const FOUND_LINE = /^([^\s:]{1,300}?)(?::|-\d+-).*$/gm;

// Programs in the sandbox can read the project's `.env`, since its tests need to. These two keep
// it from the model in the ways that a model comes across it.

/** The secret file of the project, if any, that a part such as `cat .env` would print. */
export function secretPrintedBy(part: Part, place: Place, cwd: string): string | undefined {
  const redirected = part.files.flatMap(({ kind, path }) => (kind === 'read' ? path : []));
  const words = [...(printsFiles(part) ? part.words.slice(1) : []), ...redirected];
  for (const route of part.routes) {
    const folder = resolve(realPath(place.cwd, cwd), ...route.map(({ value }) => value));
    const paths = words.flatMap(({ kind, value }) =>
      kind === 'glob' ? attempt(() => new Survey().expand(folder, value), []) : value,
    );
    const secret = paths.find((path) => isSecret(place, folder, path));
    if (secret) return secret;
  }
  return undefined;
}

/** A search's output without what it found in secret files that the command did not name. */
export function withoutFoundSecrets(
  output: string,
  place: Place,
  command: string,
  cwd: string,
): string {
  if (!/\b([ef]?grep|rg|ag|ack)\b/.test(command)) return output;
  const moved = [...command.matchAll(/\bcd +([\w./-]+)/g)].map(([, to = '']) => resolve(cwd, to));
  return output.replace(FOUND_LINE, (line, path: string) => {
    const isNamed = command.split(/[\s/"']/).includes(basename(path));
    const isFound = [cwd, ...moved].some((folder) => isSecret(place, folder, path));
    return isFound && !isNamed ? `${path}: [left out, as it may hold secrets]` : line;
  });
}

function isSecret(place: Place, folder: string, path: string): boolean {
  return attempt(() => {
    const real = followPath(folder, path);
    const isFile = statIfPresent(real) && !isFolder(real) && isInside(place.root, real);
    return Boolean(isFile) && [resolve(folder, path), real].some(isUnsearchable);
  }, false);
}

/** Most words are no path, and the system refuses to look some of them up. */
function attempt<T>(lookUp: () => T, otherwise: T): T {
  try {
    return lookUp();
  } catch {
    return otherwise;
  }
}
