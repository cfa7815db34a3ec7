import { dirname, join, relative } from 'node:path';
import { statIfPresent } from '../../workspace/files/folders.js';
import { cluesIn, type Found, stacksIn } from '../stacks.js';
import { GO, PYTHON, TOOLCHAINS } from '../toolchains.js';

/** A command, and its folder from the project's root. */
export type Command = { command: string; folder: string };

/** With more changed folders than this, a Go module is tested whole. */
const MAX_GO_FOLDERS = 8;

/** The test commands of the packages that hold these files, and of no other. */
export function detectChecks(root: string, files: readonly string[]): Command[] {
  const known = new Map<string, Found[]>();
  const testedIn = (folder: string): Found[] => {
    const stacks = known.get(folder) ?? testedStacks(root, folder);
    known.set(folder, stacks);
    return stacks;
  };
  const changed = new Map<Found, string[]>();
  for (const file of files) {
    for (const stack of ownersOf(file, testedIn)) {
      changed.set(stack, changed.get(stack) ?? []);
      changed.get(stack)?.push(file);
    }
  }
  return [...changed].map(([{ toolchain, manifest, testCommand = '' }, own]) => {
    const folder = dirname(manifest);
    return { command: toolchain === GO ? goTest(root, folder, own) : testCommand, folder };
  });
}

/** The nearest package in the file's own language. For any other file, the nearest of any. */
function ownersOf(file: string, testedIn: (folder: string) => Found[]): Found[] {
  const folders = [dirname(file)];
  while (folders.at(-1) !== '.') folders.push(dirname(folders.at(-1) ?? '.'));
  const above = folders.map(testedIn).filter((stacks) => stacks.length > 0);
  const toolchain = TOOLCHAINS.find(
    ({ sources, manifests }) => sources.test(file) || manifests.includes(file.replace(/.*\//, '')),
  );
  const own = above.flat().find((stack) => stack.toolchain === toolchain);
  return own ? [own] : (above[0] ?? []);
}

function testedStacks(root: string, folder: string): Found[] {
  const stacks = stacksIn(join(root, folder), root);
  // A Python project often has tests and no manifest.
  if (folder === '.' && !stacks.some(({ toolchain }) => toolchain === PYTHON)) {
    const details = PYTHON.inspect('', cluesIn(root, root));
    stacks.push({ toolchain: PYTHON, manifest: '.', summary: '', ...details });
  }
  return stacks.filter(({ testCommand }) => testCommand);
}

function goTest(root: string, module: string, files: readonly string[]): string {
  const folders = [...new Set(files.map((file) => relative(module, dirname(file))))];
  const isNarrow =
    folders.length <= MAX_GO_FOLDERS &&
    folders.every((folder) => /^\w[\w./-]*$/.test(folder) && !folder.includes('testdata')) &&
    files.every((file) => GO.sources.test(file) && statIfPresent(join(root, file)));
  return `go test ${isNarrow ? folders.map((folder) => `./${folder}/...`).join(' ') : './...'}`;
}
