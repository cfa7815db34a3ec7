import { basename, dirname, join } from 'node:path';
import { cluesIn, type Found, stacksIn } from '../stacks.js';
import { GO, PYTHON, TOOLCHAINS } from '../toolchains.js';
import { isTestData } from './file-kinds.js';
import { goTest } from './go-test.js';
import { textOfFile } from './text-of-file.js';

/** A command, and its folder from the project's root. */
export type Command = { command: string; folder: string };

/** The test commands of the packages that hold these files, and of no other. */
export function detectChecks(root: string, files: readonly string[]): Command[] {
  const known = new Map<string, Found[]>();
  const testedIn = (folder: string): Found[] => {
    const stacks = known.get(folder) ?? testedStacks(root, folder, files);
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
  const above = foldersAbove(file)
    .filter((folder) => !isTestData(`${folder}/`))
    .map(testedIn)
    .filter((stacks) => stacks.length > 0);
  const toolchain = TOOLCHAINS.find(
    ({ sources, manifests }) => sources.test(file) || manifests.includes(basename(file)),
  );
  const own = above.flat().find((stack) => stack.toolchain === toolchain);
  return own ? [own] : (above[0] ?? []);
}

function foldersAbove(path: string): string[] {
  const folder = dirname(path);
  return folder === path ? [] : [folder, ...foldersAbove(folder)];
}

function testedStacks(root: string, folder: string, changed: readonly string[]): Found[] {
  const stacks = stacksIn(join(root, folder), root).map((stack) => {
    // Breaking a manifest must not be a way to have no checks. npm says what is wrong with it.
    const { manifest, warning } = stack;
    const isBroken = warning && basename(manifest) === 'package.json' && changed.includes(manifest);
    return isBroken ? { ...stack, testCommand: 'npm test' } : stack;
  });
  // A Python project often has tests and no manifest.
  if (folder === '.' && !stacks.some(({ toolchain }) => toolchain === PYTHON)) {
    const clues = { ...cluesIn(root, root), read: (name: string) => textOfFile(root, name) };
    stacks.push({ toolchain: PYTHON, manifest: '.', summary: '', ...PYTHON.inspect('', clues) });
  }
  return stacks.filter(({ testCommand }) => testCommand);
}
