// Finds changed code that a passing build has left out, such as a file behind a Cargo feature or a
// CMake option. Compilers list what they read in dependency files, whose names end in `.d`.
import { basename, dirname, join, resolve } from 'node:path';
import { filesBelow, isReadable, statIfPresent } from '../../workspace/files/folders.js';
import { isFolder, isInside } from '../../workspace/paths.js';
import { type Command, foldersAbove } from './detect-checks.js';
import { isTest } from './file-kinds.js';
import { textOfFile } from './text-of-file.js';

const BUILDS = [
  { command: /^cargo test$/, sources: /\.rs$/, output: 'target' },
  { command: /^cmake -B build /, sources: /\.(c|cc|cpp|cxx)$/, output: 'build' },
];
const CACHES = ['incremental', '.fingerprint', 'doc'];
const PATH_IN_RULE = /(?:\\ |[^\s:])+/g;

/** Those of `files` that the checks which have `passed` should have compiled, and did not. */
export function uncompiledAmong(
  root: string,
  files: readonly string[],
  passed: readonly Command[],
): string[] {
  const known = new Map<string, Map<string, number>>();
  return files.filter((file) => {
    const path = join(root, file);
    const build = BUILDS.find(({ sources }) => sources.test(file));
    const isDue = ({ command, folder }: Command) =>
      build?.command.test(command) && isInside(join(root, folder), path);
    const changedAt = passed.some(isDue) && !isTest(file) && statIfPresent(path)?.mtimeMs;
    if (!build || !changedAt) return false;
    const output = foldersAbove(file)
      .map((folder) => join(root, folder, build.output))
      .find(isFolder);
    if (!output) return false;
    const compiled = known.get(output) ?? compiledInto(output);
    known.set(output, compiled);
    // An earlier build may have had other options. A file's time also changes without its content.
    const since = Math.min(changedAt, performance.timeOrigin);
    // Ninja keeps no dependency files.
    return compiled.size > 0 && (compiled.get(path) ?? 0) < since;
  });
}

/** When each file was last read by a compiler that wrote to this folder. */
function compiledInto(output: string): Map<string, number> {
  const times = new Map<string, number>();
  const mayEnter = (it: string) =>
    isInside(output, it) && !CACHES.includes(basename(it)) && isReadable(it);
  for (const rules of filesBelow(output, mayEnter).filter((it) => it.endsWith('.d'))) {
    const builtAt = statIfPresent(rules)?.mtimeMs ?? 0;
    for (const word of textOfFile(rules).match(PATH_IN_RULE) ?? []) {
      const path = resolve(dirname(output), word.replaceAll('\\ ', ' '));
      times.set(path, Math.max(builtAt, times.get(path) ?? 0));
    }
  }
  return times;
}
