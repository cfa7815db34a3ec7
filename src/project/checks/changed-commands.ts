import { basename, join } from 'node:path';
import { plainText, readTextFile } from '../../workspace/files/read.js';
import type { Command } from './detect-checks.js';
import { isRunnerSettings } from './file-kinds.js';

/** For a manifest, the part of its text that decides what the checks do. */
const CHECK_PARTS: Record<string, (text: string, commands: string) => unknown> = {
  'package.json': (text, commands) => {
    const { scripts, jest } = Object(JSON.parse(text));
    const isUsed = ([name]: [string, unknown]) =>
      /test|check|lint/.test(name) || commands.split(/\s+/).includes(name);
    return [Object.entries(scripts ?? {}).filter(isUsed), jest];
  },
  'pyproject.toml': (text) =>
    text
      .match(/^\[tool\.pytest.*(\n(?!\[).*)*/gm)
      ?.join('')
      .trim(),
  'setup.cfg': (text) =>
    text
      .match(/^\[tool:pytest.*(\n(?!\[).*)*/gm)
      ?.join('')
      .trim(),
};

/** Those of the changed files that could make a check pass without the code being right. */
export async function changedCommands(
  root: string,
  files: readonly string[],
  checks: readonly Command[],
  original: (file: string) => Promise<Buffer | undefined>,
): Promise<string[]> {
  const commands = checks.map(({ command }) => command).join(' ');
  const named = new Set(checks.flatMap((check) => filesNamedBy(check, root)));
  const found: string[] = [];
  for (const file of files) {
    const partOf = CHECK_PARTS[basename(file)];
    const before = partOf && (await original(file));
    const differs =
      before && part(partOf, before, commands) !== part(partOf, read(root, file), commands);
    if (differs || named.has(file) || isRunnerSettings(file)) found.push(file);
  }
  return found;
}

/** What a command runs: `sh ci/check.sh`, the Makefile, or what the package's test script names. */
function filesNamedBy({ command, folder }: Command, root: string): string[] {
  const script = /"test"\s*:\s*"(.*)"/.exec(String(read(root, join(folder, 'package.json'))))?.[1];
  const words = `${command} ${/^(npm|pnpm|yarn|bun) /.test(command) ? script : ''}`.split(
    /[\s"';&|]+/,
  );
  const implied = words.includes('make') ? ['Makefile', 'makefile', 'GNUmakefile'] : [];
  return [...words, ...implied].map((word) => join(folder, word));
}

function part(partOf: (typeof CHECK_PARTS)[string], bytes: Buffer, commands: string): string {
  try {
    return JSON.stringify(partOf(plainText(bytes).replaceAll('\r', ''), commands)) ?? '';
  } catch {
    return 'unreadable';
  }
}

function read(root: string, file: string): Buffer {
  try {
    return readTextFile(join(root, file));
  } catch {
    return Buffer.of();
  }
}
