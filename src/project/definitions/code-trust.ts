import { createHash } from 'node:crypto';
import { basename, join, relative } from 'node:path';
import { FileError } from '../../workspace/files/file-error.js';
import { filesBelow, statIfPresent } from '../../workspace/files/folders.js';
import { formatSize, MEGABYTE, readStart } from '../../workspace/files/read.js';
import { readHead } from '../../workspace/git/head.js';
import { inspectingGit } from '../../workspace/git/inspect.js';
import { isFolder, isInside, realPath } from '../../workspace/paths.js';
import { trustedPath } from '../../workspace/trusted-path.js';
import { type Found, findAgents, findModules, folderOf, type Homes } from './find.js';

const MAX_FILES = 10_000;
const MAX_BYTES = 100 * MEGABYTE;

/** What is no code, or is left behind by installing or running it. It must not end the trust. */
const NOT_COUNTED =
  /^(package-lock\.json|pnpm-lock\.yaml|(yarn|bun)\.lock|\.DS_Store|.*\.(md|log|db|sqlite3?)(-wal|-shm|-journal)?)$/;

/** What the user has trusted of one project. */
export interface Trust {
  /** They have trusted it at some time, with its settings as they are now. */
  isProjectTrusted: boolean;
  /** The fingerprint that its code had then. */
  code?: string;
}

/** The project's code agents, action blocks and servers. */
export function findCode(homes: Homes): Found[] {
  const agents = findAgents(homes).filter(({ path }) => !/\.md$/i.test(path));
  const all = [...agents, ...findModules(homes, 'actions'), ...findModules(homes, 'tools')];
  return all.filter(({ isUsers }) => !isUsers);
}

/** Changes with any code in `.tenon`. It is one for all, since each part can import any other. */
export async function codeFingerprint(root: string): Promise<string> {
  const folder = realPath(root, '.tenon');
  if (!isFolder(folder)) return '';
  let hasPackages = false;
  const mayEnter = (real: string): boolean => {
    hasPackages ||= basename(real) === 'node_modules';
    return (
      isInside(folder, real) && basename(real) !== 'node_modules' && real !== join(folder, 'skills')
    );
  };
  const files = filesBelow(folder, mayEnter).filter(
    (path) => !NOT_COUNTED.test(basename(path)) && path !== join(folder, 'config.yaml'),
  );
  const hash = createHash('sha256');
  let room = MAX_BYTES;
  for (const path of files.filter((it) => statIfPresent(it)?.isFile())) {
    const { bytes, size } = readStart(path, room);
    room -= size;
    if (room < 0 || files.length > MAX_FILES) {
      throw new FileError(folder, `has over ${MAX_FILES} files, or over ${formatSize(MAX_BYTES)}`);
    }
    hash.update(`${relative(folder, path)}\0${size}\0`).update(bytes);
  }
  return hash.update(hasPackages ? await committedPackages(root) : '').digest('hex');
}

/** What the user installs is their own choice. What a commit puts in `node_modules` is not. */
async function committedPackages(root: string): Promise<string> {
  if (!readHead(root)) return '';
  const env = { PATH: trustedPath(process.env.PATH, [root]), HOME: process.env.HOME };
  const git = await inspectingGit({ root, env });
  const paths = [':(glob,icase).tenon/**/node_modules', ':(glob,icase).tenon/**/node_modules/**'];
  const { output, truncated } = await git.run('ls-files', '--stage', '--', ...paths);
  if (truncated) throw new FileError(join(root, '.tenon'), 'has too many packages in git');
  return output;
}

/** Throws for code that links to where the agent could change it after it was checked. */
export function assertGuarded(root: string, { path }: Pick<Found, 'path'>): void {
  const guarded = realPath(root, '.tenon');
  const isGuarded = (real: string): true => {
    if (isInside(guarded, real) && !isInside(join(guarded, 'skills'), real)) return true;
    throw new FileError(
      path,
      'has a link that leads out of .tenon, where the agent could change it',
    );
  };
  const mayEnter = (real: string) => basename(real) !== 'node_modules' && isGuarded(real);
  for (const file of filesBelow(folderOf(path), mayEnter)) isGuarded(realPath(root, file));
}
