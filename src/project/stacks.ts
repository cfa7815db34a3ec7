// Finds the packages in a project's folders, as they are or as they were. No program runs for it.
import { basename, dirname, join, relative } from 'node:path';
import type { Stack } from '../core/project.js';
import { asFileError } from '../workspace/files/file-error.js';
import { listFolder, statIfPresent } from '../workspace/files/folders.js';
import { plainText, readTextFile } from '../workspace/files/read.js';
import { isFolder, isInside, type Place } from '../workspace/paths.js';
import { findProgram } from '../workspace/trusted-path.js';
import type { FolderProbe, PackageDetails, Toolchain } from './toolchains/toolchain.js';
import { TOOLCHAINS } from './toolchains/toolchains.js';

/** Where to look. */
export interface PackageSearch {
  root: string;
  /** The PATH of commands. */
  programs: string | undefined;
  /** By path from the root, what to see in place of the file that is there. */
  replaced?: ReadonlyMap<string, { bytes: Buffer } | undefined>;
}

export interface Package extends PackageDetails {
  toolchain: Toolchain;
  /** Both from the root. */
  folder: string;
  manifest: string;
  warning?: string;
}

/** The toolchains that manifests in `cwd` and at the root show, the nearer first. */
export function detectStacks(
  { root, cwd }: Place,
  programs: string | undefined,
): { packages: Package[]; stacks: Stack[]; warnings: string[] } {
  const folders = new Set([relative(root, cwd) || '.', '.']);
  const found = [...folders].flatMap((folder) => packagesIn(folder, { root, programs }));
  return {
    packages: found,
    stacks: found
      .filter(({ toolchain, testCommand }) => toolchain.sources || testCommand)
      .map(({ manifest, toolchain, summary = toolchain.language, testCommand }) => ({
        manifest,
        summary,
        ...(testCommand && { testCommand }),
      })),
    warnings: found.flatMap(({ warning }) => warning ?? []),
  };
}

/** One for each toolchain that has a manifest in the folder. */
export function packagesIn(folder: string, site: PackageSearch): Package[] {
  const clues = probeFolder(folder, site);
  const names = clues.list('.');
  return TOOLCHAINS.flatMap((toolchain) => {
    const [name] = toolchain.manifests.flatMap((it) => names.filter((each) => it.test(each)));
    if (!name) return [];
    const manifest = join(folder, name);
    const found = { toolchain, folder, manifest };
    try {
      const text = readText(manifest, site);
      return { ...found, dependencies: wordsIn(text), ...toolchain.inspect(text, clues) };
    } catch (error) {
      const problem = asFileError(error, manifest)?.problem ?? 'is not a valid JSON object';
      return { ...found, warning: `${manifest} ${problem}, so its test command is unknown.` };
    }
  });
}

export function probeFolder(folder: string, site: PackageSearch): FolderProbe {
  const { root, replaced = new Map() } = site;
  const isThere = (path: string): boolean => {
    const name = relative(root, path);
    return (replaced.has(name) ? replaced.get(name) : statIfPresent(path)) !== undefined;
  };
  return {
    find: (name) =>
      upTo(root, join(root, folder))
        .map((each) => join(each, name))
        .filter(isThere)
        .map((path) => relative(join(root, folder), path))[0],
    list(name) {
      const [own, path] = [join(folder, name), join(root, folder, name)];
      const names = new Set(isFolder(path) ? listFolder(path) : []);
      for (const [file, content] of replaced) {
        if (dirname(file) !== own) continue;
        if (content) names.add(basename(file));
        else names.delete(basename(file));
      }
      return [...names];
    },
    read(name) {
      try {
        return readText(join(folder, name), site);
      } catch {
        return '';
      }
    },
    which: (program) => findProgram(program, site.programs),
  };
}

/** The folder and its parents, as far as `root`. */
export function upTo(root: string, folder: string): string[] {
  return folder === root || !isInside(root, folder)
    ? [folder]
    : [folder, ...upTo(root, dirname(folder))];
}

function readText(file: string, { root, replaced }: PackageSearch): string {
  if (!replaced?.has(file)) return plainText(readTextFile(join(root, file)));
  return plainText(replaced.get(file)?.bytes ?? Buffer.of());
}

function wordsIn(text: string): string[] {
  return text.match(/\w[\w./-]*/g)?.flatMap((it) => [it, ...it.split(/[./]/)]) ?? [];
}
