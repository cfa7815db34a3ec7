// Detects the commands that cover the changed files.
import { basename, dirname, extname, relative } from 'node:path';
import { shellWord } from '../../core/shell-word.js';
import { type Package, type PackageSearch, packagesIn, probeFolder } from '../stacks.js';
import { PYTHON } from '../toolchains/python.js';
import { isSource, TOOLCHAINS } from '../toolchains/toolchains.js';
import { isNotebook, isTestData } from './file-kinds.js';
import { textOfFile } from './text-of-file.js';

/** A command, and its folder relative to the project's root. */
export type Command = { command: string; folder: string };

export interface DetectedCheck extends Command {
  /** The check's package is unchanged, but depends on a changed package. */
  isIndirect?: boolean;
  /** Runs only the tests, without the commands (such as a linter) that `command` runs first. */
  testsAlone?: string;
  /** A task such as `make test`, which is run too if `command` finds no tests. */
  fallback?: Command;
}

interface Detected {
  commands: DetectedCheck[];
  /** The files that none of the commands covers. */
  uncovered: string[];
}

export function isManifest(file: string): boolean {
  const name = basename(file);
  return TOOLCHAINS.some(({ manifests }) => manifests.some((it) => it.test(name)));
}

/** Whether tests run the examples in a document. */
export function hasDoctests(root: string, document: string): boolean {
  const crate = textOfFile(root, dirname(document), 'src/lib.rs');
  const pytest = ['pyproject.toml', 'setup.cfg', 'pytest.ini', 'tox.ini'];
  return (
    crate.includes(`/${basename(document)}")`) ||
    pytest.some((name) => textOfFile(root, name).includes('--doctest-glob'))
  );
}

/**
 * The checks of the packages that contain these files, and of the packages that depend on those.
 * `manifests` lists every manifest in the project.
 */
export function detectChecks(
  site: PackageSearch,
  files: readonly string[],
  manifests: readonly string[] = [],
): Detected {
  const known = new Map<string, Package[]>();
  const packagesOf = (folder: string): Package[] => {
    const found =
      known.get(folder) ?? (isTestData(`${folder}/`) ? [] : findIn(folder, site, files));
    known.set(folder, found);
    return found;
  };
  const [changed, tested, typed] = [new Set<Package>(), new Set<Package>(), new Set<Package>()];
  const uncovered = new Map<string, Package | undefined>();
  for (const file of files) {
    const above = foldersAbove(file).flatMap(packagesOf);
    const { owners, covers } = ownersOf(file, above);
    for (const owner of owners) tested.add(owner);
    const nearest = above.find((it) => isOwn(file, it) || !isSource(file));
    if (nearest) changed.add(nearest);
    const checker = above.find((it) => it.typeCheck && isOwn(file, it));
    if (checker) typed.add(checker);
    // Few test suites run notebooks, so only a check's results can show that one is covered.
    if (!covers || isNotebook(file)) uncovered.set(file, nearest);
  }

  const others = [...new Set(manifests.map(dirname))];
  const isNamed = [...changed].some(({ name }) => name);
  const dependents = dependentsOf(changed, isNamed ? others.flatMap(packagesOf) : []);
  const commands: DetectedCheck[] = [...new Set([...tested, ...dependents.keys()])].flatMap(
    (it) => {
      const builds = (dependents.get(it) ?? []).flatMap(({ build, folder }) =>
        build ? `(cd ${shellWord(relative(it.folder, folder))} && ${build})` : [],
      );
      const about = { folder: it.folder, ...(!tested.has(it) && { isIndirect: true }) };
      const types = dependents.has(it) || typed.delete(it) ? it.typeCheck : undefined;
      const fallback = tested.has(it) ? taskAmong(packagesOf(it.folder)) : undefined;
      const ofTests = { testsAlone: it.testsAlone, fallback };
      return [it.testCommand, types].flatMap((command) => {
        const more = { ...about, ...(command === it.testCommand && ofTests) };
        return command ? { command: [...builds, command].join(' && '), ...more } : [];
      });
    },
  );
  for (const it of typed) {
    if (!dependents.has(it)) commands.push({ command: it.typeCheck ?? '', folder: it.folder });
  }
  const testedByOthers = new Set(
    [...dependents].flatMap(([it, needs]) => (it.testCommand ? needs : [])),
  );
  const rest = [...uncovered].filter(([, owner]) => !owner || !testedByOthers.has(owner));
  return { commands, uncovered: rest.map(([file]) => file) };
}

/**
 * Finds the nearest package with tests in the file's language, or else a task runner such as Make.
 * Failing both, it takes the nearest package of any kind. Its tests may use the file, but do not
 * count as covering source code.
 */
function ownersOf(file: string, above: Package[]): { owners: Package[]; covers: boolean } {
  const tested = above.filter(({ testCommand }) => testCommand);
  const outermost = (it: Package): Package =>
    (it.toolchain.hasModules && tested.findLast(({ toolchain }) => toolchain === it.toolchain)) ||
    it;
  const own = tested.find((it) => it.toolchain.sources && isOwn(file, it));
  if (own) return { owners: [outermost(own)], covers: true };
  const tasks = tested.find(({ toolchain }) => !toolchain.sources);
  const native = tested.filter(({ toolchain }) => toolchain.sources);
  const isCode = isSource(file) && !isTestData(file);
  // A task runner beside a package may run only that package's tests, so it must mention the file's
  // extension or folder.
  const words = [extname(file).slice(1), relative(tasks?.folder ?? '.', file).split('/')[0]];
  const isMentioned =
    isCode && !isNotebook(file) && words.some((word) => tasks?.dependencies?.includes(word ?? ''));
  if (tasks && (isMentioned || isOwn(file, tasks) || native.length === 0)) {
    return { owners: [tasks], covers: true };
  }
  const owners = native.filter(({ folder }) => folder === native[0]?.folder).map(outermost);
  return { owners, covers: owners.length > 0 && !isCode };
}

function taskAmong(packages: Package[]): Command | undefined {
  const tasks = packages.find((it) => it.testCommand && !it.toolchain.sources);
  return tasks?.testCommand ? { command: tasks.testCommand, folder: tasks.folder } : undefined;
}

function isOwn(file: string, { toolchain }: Package): boolean {
  const name = basename(file);
  return toolchain.sources?.test(file) || toolchain.manifests.some((it) => it.test(name));
}

/** Maps each package that depends on changed packages, directly or not, to those packages. */
function dependentsOf(changed: Set<Package>, all: readonly Package[]): Map<Package, Package[]> {
  const dependents = new Map<Package, Package[]>();
  for (const origin of changed) {
    // Iterating over a Set also visits the items that are added meanwhile.
    const reached = new Set([origin]);
    for (const { name, toolchain } of reached) {
      const needs = (it: Package) =>
        it.toolchain === toolchain && it.dependencies?.includes(name ?? '');
      for (const it of all.filter(needs)) if (!isExample(it.folder)) reached.add(it);
    }
    reached.delete(origin);
    for (const it of reached) dependents.set(it, [...(dependents.get(it) ?? []), origin]);
  }
  return dependents;
}

/** Examples mostly use a published release, and their dependencies are seldom installed. */
function isExample(folder: string): boolean {
  return /(^|\/)_?(examples?|demos?|samples?|docs?|website|bench(marks?|es)?|fuzz|templates?|tests?|e2e)(\/|$)/.test(
    folder,
  );
}

export function foldersAbove(path: string): string[] {
  const folder = dirname(path);
  return folder === path ? [] : [folder, ...foldersAbove(folder)];
}

function findIn(folder: string, site: PackageSearch, changed: readonly string[]): Package[] {
  const found = packagesIn(folder, site).map((it) => {
    // Breaking package.json must not remove its check. `npm test` then reports the syntax error.
    const { manifest, warning } = it;
    const isBroken = warning && basename(manifest) === 'package.json' && changed.includes(manifest);
    return isBroken ? { ...it, testCommand: 'npm test' } : it;
  });
  // A Python project often has tests and no manifest.
  if (folder === '.' && !found.some(({ toolchain }) => toolchain === PYTHON)) {
    const details = PYTHON.inspect('', probeFolder(folder, site));
    if (details.testCommand) found.push({ toolchain: PYTHON, folder, manifest: '.', ...details });
  }
  return found;
}
