import { dirname, join, relative } from 'node:path';
import type { Stack } from '../core/project.js';
import { asFileError } from '../workspace/files/file-error.js';
import { listFolder, statIfPresent } from '../workspace/files/folders.js';
import { plainText, readTextFile } from '../workspace/files/read.js';
import { isFolder, isInside, type Place } from '../workspace/paths.js';
import { type Clues, TOOLCHAINS, type Toolchain } from './toolchains.js';

export type Found = Stack & { toolchain: Toolchain; warning?: string };

/** The toolchains that manifests in `cwd` and at the root show, the nearer first. */
export function detectStacks({ root, cwd }: Place): { stacks: Stack[]; warnings: string[] } {
  const found = [...new Set([cwd, root])].flatMap((folder) => stacksIn(folder, root));
  return {
    stacks: found.map(({ toolchain: _toolchain, warning: _warning, ...stack }) => stack),
    warnings: found.flatMap(({ warning }) => warning ?? []),
  };
}

/** The toolchains that one folder's manifests show. */
export function stacksIn(folder: string, root: string): Found[] {
  return TOOLCHAINS.flatMap((toolchain) => {
    const path = toolchain.manifests
      .map((name) => join(folder, name))
      .find((each) => statIfPresent(each)?.isFile());
    if (!path) return [];
    const stack = { toolchain, manifest: relative(root, path), summary: toolchain.language };
    try {
      return { ...stack, ...toolchain.inspect(readText(path), cluesIn(folder, root)) };
    } catch (error) {
      const problem = asFileError(error, path)?.problem ?? 'is not a valid JSON object';
      return { ...stack, warning: `${stack.manifest} ${problem}, so its test command is unknown.` };
    }
  });
}

export function cluesIn(folder: string, root: string): Clues {
  return {
    find: (name) =>
      upTo(root, folder)
        .map((each) => join(each, name))
        .filter(statIfPresent)
        .map((path) => relative(folder, path))[0],
    list: (name) => (isFolder(join(folder, name)) ? listFolder(join(folder, name)) : []),
    read: (name) => readText(join(folder, name)),
  };
}

function upTo(root: string, folder: string): string[] {
  return folder === root || !isInside(root, folder)
    ? [folder]
    : [folder, ...upTo(root, dirname(folder))];
}

function readText(path: string): string {
  return plainText(readTextFile(path));
}
