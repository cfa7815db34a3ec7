// Tells what a build generated from the project's own files, whether or not git ignores it.
import { basename, dirname, join } from 'node:path';
import { toByteString } from '../../workspace/byte-string.js';
import { isPresent, isReadable, listFolder } from '../../workspace/files/folders.js';
import { readStart } from '../../workspace/files/read.js';
import { isFolder } from '../../workspace/paths.js';
import { guessFolderOmission } from '../../workspace/snapshots/omissions.js';
import { isSource } from '../toolchains/toolchains.js';
import type { ChangeLog } from '../undo/change-log.js';
import type { Originals } from '../undo/originals.js';
import { foldersAbove, isManifest } from './detect-checks.js';
import { isTestData } from './file-kinds.js';

/** What CMake, Meson, Autotools, qmake and gyp leave in the folder that they build in. */
const MARKER =
  /^(CMakeCache\.txt|meson-private|config\.status|autom4te\.cache|\.qmake\.stash|config\.gypi)$/;
const BUILD_SCRIPT = /^(CMakeLists\.txt|meson\.build|configure(\.ac)?|.*\.(pro|gyp))$/;

/** How to recognise the output of a build that writes among the sources. */
const OUTPUT_FOLDER = /(^|\/)(CMakeFiles|Testing\/Temporary|autom4te\.cache|\.deps|\.libs)\//;
const OUTPUT_NAME =
  /^(CMakeCache\.txt|cmake_install\.cmake|config\.(status|guess|sub)|stamp-h\d+|install-sh|ltmain\.sh|compile|depcomp|missing|test-driver|.*\.(trs|lo|la))$/;
const OUTPUT_HEADER =
  /^(#|\/\*).*\b(CMake generated|generated .*by (GNU )?(auto(make|conf|header)|aclocal|configure|qmake))\b/im;
/** The first bytes of ELF, Mach-O and `ar` files. */
const COMPILED = /^(\x7fELF|\xcf\xfa\xed\xfe|!<arch>)/;
const HEADER_BYTES = 400;

/**
 * The `files` that a build generated: everything in a build folder, and a manifest that was copied
 * to a folder such as `dist`. With `originalsOf`, also the known output of a build among the
 * sources. A file that git tracks is never one of them.
 */
export async function generatedAmong(
  root: string,
  files: readonly string[],
  changeLog: ChangeLog,
  originalsOf?: (files: string[]) => Promise<Originals>,
): Promise<Set<string>> {
  const candidates = files.filter((it) => !isTestData(it));
  const names = new Map(
    [...new Set(candidates.flatMap(foldersAbove))].map((it) => [it, namesIn(join(root, it))]),
  );
  // A build folder that the run removed shows only in the list of files.
  for (const file of candidates) names.get(dirname(file))?.push(basename(file));
  const foldersWith = (pattern: RegExp) =>
    new Set([...names].flatMap(([it, own]) => (own.some((name) => pattern.test(name)) ? it : [])));
  const [built, sources] = [foldersWith(MARKER), foldersWith(BUILD_SCRIPT)];
  const isOutput = (folder: string) =>
    isFolder(join(root, folder)) &&
    guessFolderOmission(toByteString(join(root, folder)), [], true) !== undefined;

  const suspects = candidates.flatMap((file) => {
    const above = foldersAbove(file);
    const folders = above
      .filter((it) => it !== '.' && !sources.has(it))
      .filter((it) => built.has(it) || (isManifest(file) && isOutput(it)));
    const isInBuild = above.some((it) => built.has(it));
    return isInBuild || folders.length > 0 ? { file, folders, isInBuild } : [];
  });
  if (suspects.length === 0) return new Set();
  const paths = new Set(suspects.flatMap(({ file, folders }) => [file, ...folders]));
  const tracked = await changeLog.trackedAmong([...paths]);
  const isApart = (folders: string[]) => folders.some((it) => !tracked.has(it));
  const untracked = suspects.filter(({ file }) => !tracked.has(file));
  const doubtful = untracked.filter(({ file, folders }) => !isApart(folders) || isSource(file));
  const originals = await originalsOf?.(doubtful.map(({ file }) => file));
  const generated = untracked.filter(({ file, folders, isInBuild }) => {
    // Without git, a folder that someone has built in may hold their own code too.
    const isEditedCode = originals?.get(file) && isPresent(join(root, file));
    if (isApart(folders) && !isEditedCode) return true;
    return isInBuild && originals && looksGenerated(root, file, originals);
  });
  return new Set(generated.map(({ file }) => file));
}

function looksGenerated(root: string, file: string, originals: Originals): boolean {
  if (OUTPUT_FOLDER.test(file) || OUTPUT_NAME.test(basename(file))) return true;
  const [path, original] = [join(root, file), originals.get(file)];
  const start = (startOf(path) ?? original?.bytes)?.toString('latin1', 0, HEADER_BYTES) ?? '';
  // Automake's Makefile is the project's check, so an edit to it has to be judged.
  const isEditedCheck = original && isManifest(file) && isPresent(path);
  return COMPILED.test(start) || (OUTPUT_HEADER.test(start) && !isEditedCheck);
}

function namesIn(folder: string): string[] {
  const entries = isFolder(folder) && isReadable(folder) ? listFolder(folder) : [];
  return entries.map((it) => basename(it));
}

function startOf(path: string): Buffer | undefined {
  try {
    return readStart(path, HEADER_BYTES).bytes;
  } catch {
    return undefined;
  }
}
