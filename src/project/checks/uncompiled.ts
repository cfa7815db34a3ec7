// Finds changed code that a passing build did not compile, such as a file behind a Cargo feature or
// a CMake option. Compilers list the files that they read in `.d` dependency files.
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

/** The `files` that the `passed` checks should have compiled, but did not. */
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
    // Ignore builds that predate both the change and this process: they may have had other options.
    // The file's time alone is not enough, since it can change while the content stays the same.
    const since = Math.min(changedAt, performance.timeOrigin);
    // Ninja keeps no dependency files.
    return compiled.size > 0 && (compiled.get(path) ?? 0) < since;
  });
}

/** By source file, when a compiler that wrote to `output` last read it. */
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
