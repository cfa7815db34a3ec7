import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, relative } from 'node:path';
import { abortable } from '../core/abort.js';
import { preview } from '../core/clip.js';
import { messageOf, TenonError } from '../core/errors.js';
import { folderOf } from '../project/definitions/find.js';
import { ownFolder } from '../system/own-package.js';
import { tenonHome } from '../system/tenon-home.js';
import { isInside } from '../workspace/paths.js';

const LOAD_MS = 60_000;
const EXPORTS = ['coder', 'mcp', 'store', 'testing'];

/**
 * Runs a user's TypeScript as it is now, and gives its default export. It needs no `npm install`:
 * `tenon` is always this copy, and so is `zod` unless its own folder has one.
 */
export async function importCode(entry: string): Promise<unknown> {
  const { createJiti } = await import('jiti');
  const dist = join(ownFolder(), 'dist');
  const zod = dirname(createRequire(import.meta.url).resolve('zod/package.json'));
  // A parent folder's zod does not count, because the agent can write to the project's `node_modules`.
  const hasZod = existsSync(join(folderOf(entry), 'node_modules', 'zod'));
  const jiti = createJiti(entry, {
    alias: {
      ...Object.fromEntries(EXPORTS.map((name) => [`tenon/${name}`, join(dist, `${name}.js`)])),
      tenon: join(dist, 'index.js'),
      ...(!hasZod && { zod }),
    },
    // The default cache is in `node_modules` or a shared folder, where others could put code.
    fsCache: join(tenonHome(), 'cache', 'jiti'),
    moduleCache: false,
    sourceMaps: false,
  });
  const deadline = AbortSignal.timeout(LOAD_MS);
  const keepAlive = setTimeout(() => undefined, LOAD_MS + 1_000);
  try {
    return await abortable(jiti.import(entry, { default: true }), deadline);
  } catch (cause) {
    const late = `${displayPath(entry)}: it did not load within ${LOAD_MS / 1000} s.`;
    throw new TenonError('usage', deadline.aborted ? late : describe(entry, cause), { cause });
  } finally {
    clearTimeout(keepAlive);
  }
}

/** The error's first line, after the first position in the user's own files that it names. */
function describe(entry: string, error: unknown): string {
  const text = `${messageOf(error)}\n${Object(error).stack}`;
  const places = [...text.matchAll(/(?<=[\s(])(?:file:\/\/)?(\/[^\n():]+):(\d+):\d+/g)];
  const isOwn = (path = '') => isInside(folderOf(entry), path) && !path.includes('/node_modules/');
  const [, file = entry, line] = places.find(([, path]) => isOwn(path)) ?? [];
  const cause = preview(messageOf(error).split('\n')[0] ?? '', 300);
  const advice = /^Cannot find (module|package) '[^./]/.test(cause)
    ? `. Run npm install in ${displayPath(folderOf(entry))}`
    : '';
  return `${displayPath(file)}${line ? `, line ${line}` : ''}: ${cause}${advice}`;
}

function displayPath(path: string): string {
  return isInside(process.cwd(), path) ? relative(process.cwd(), path) : path;
}
