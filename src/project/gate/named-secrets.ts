import { basename, join, resolve } from 'node:path';
import { FileFinder, followPath } from '../../workspace/commands/file-finder.js';
import { listFolder, statIfPresent } from '../../workspace/files/folders.js';
import { readStart } from '../../workspace/files/read.js';
import { isFolder, isInside, type Place, realPath } from '../../workspace/paths.js';
import { printsFiles } from './operands.js';
import { isSecretFile, isUnsearchable } from './secrets.js';
import type { Part } from './shell-parts.js';

/** Where the path may end in a line that grep or ripgrep prints: at `:`, or for context, at `-`. */
const AFTER_PATH = /[:-]/g;
const MAX_PATH = 300;
const MAX_SECRET_FILE = 100_000;
const LEFT_OUT = '[left out, as it may hold secrets]';

// Programs in the sandbox can read the project's `.env`, since its tests need to. These two keep
// it from the model in the ways that a model comes across it.

/** The secret file of the project, if any, that a part such as `cat .env` would print. */
export function secretPrintedBy(part: Part, place: Place, cwd: string): string | undefined {
  const redirected = part.files.flatMap(({ kind, path }) => (kind === 'read' ? path : []));
  const words = [...(printsFiles(part) ? part.words.slice(1) : []), ...redirected];
  for (const route of part.routes) {
    const folder = resolve(realPath(place.cwd, cwd), ...route.map(({ value }) => value));
    const paths = words.flatMap(({ kind, value }) =>
      kind === 'glob' ? attempt(() => new FileFinder().expand(folder, value), []) : value,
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
  const folders = [cwd, ...moved];
  const words = command.split(/[\s/"']/);
  const isUnnamed = (path: string) => !words.includes(basename(path));
  const isFound = (path: string) =>
    isSecretFile(path) && isUnnamed(path) && folders.some((it) => isSecret(place, it, path));
  // With `grep -h` no path is printed, so the lines of the nearest secret files are known by heart.
  const settings = [...new Set([...folders, place.root])]
    .flatMap((folder) => attempt(() => listFolder(folder), []).map((name) => join(folder, name)))
    .filter(isFound)
    .flatMap((file) =>
      attempt(() => String(readStart(file, MAX_SECRET_FILE).bytes), '').split('\n'),
    )
    .map((line) => line.trim())
    .filter((line) => /\w=\S/.test(line));
  return output.replace(/^.+$/gm, (line) => {
    const ends = [...line.slice(0, MAX_PATH).matchAll(AFTER_PATH)];
    const path = ends.map(({ index }) => line.slice(0, index)).find(isFound);
    if (path) return `${path}: ${LEFT_OUT}`;
    return settings.includes(line.replace(/^\d+[:-]/, '').trim()) ? LEFT_OUT : line;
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
