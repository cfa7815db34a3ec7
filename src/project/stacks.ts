import { join, relative } from 'node:path';
import * as z from 'zod';
import type { Stack } from '../core/project.js';
import { asFileError } from '../workspace/files/file-error.js';
import { statIfPresent } from '../workspace/files/folders.js';
import { plainText, readTextFile } from '../workspace/files/read.js';
import type { Place } from '../workspace/paths.js';

interface Clues {
  /** The manifest's text. */
  read(): string;
  /** Whether such a file lies beside the manifest, or at the root, where a monorepo keeps it. */
  has(name: string): boolean;
}

type Details = Omit<Stack, 'manifest'>;

const TOOLCHAINS: { file: string; language: string; inspect(clues: Clues): Partial<Details> }[] = [
  { file: 'package.json', language: 'JavaScript', inspect: inspectNode },
  { file: 'pyproject.toml', language: 'Python', inspect: inspectPython },
  { file: 'go.mod', language: 'Go', inspect: () => ({ testCommand: 'go test ./...' }) },
  { file: 'Cargo.toml', language: 'Rust', inspect: () => ({ testCommand: 'cargo test' }) },
];

/** The toolchains that manifests in `cwd` and at the root show, the nearer first. */
export function detectStacks({ root, cwd }: Place): { stacks: Stack[]; warnings: string[] } {
  const stacks: Stack[] = [];
  const warnings: string[] = [];
  for (const folder of new Set([cwd, root])) {
    const has = (name: string) => [folder, root].some((each) => statIfPresent(join(each, name)));
    for (const { file, language, inspect } of TOOLCHAINS) {
      const path = join(folder, file);
      if (!statIfPresent(path)?.isFile()) continue;
      const stack = { manifest: relative(root, path), summary: language };
      try {
        stacks.push({ ...stack, ...inspect({ read: () => plainText(readTextFile(path)), has }) });
      } catch (error) {
        stacks.push(stack);
        const problem = asFileError(error, path)?.problem ?? 'is not a valid JSON object';
        warnings.push(`${stack.manifest} ${problem}, so its test command is unknown.`);
      }
    }
  }
  return { stacks, warnings };
}

const NODE_LOCKFILES = {
  'pnpm-lock.yaml': 'pnpm',
  'pnpm-workspace.yaml': 'pnpm',
  'yarn.lock': 'yarn',
  'bun.lock': 'bun',
  'bun.lockb': 'bun',
};

function inspectNode({ read, has }: Clues): Details {
  const table = z.record(z.string(), z.unknown()).catch({});
  const { packageManager, scripts, dependencies, devDependencies } = z
    .object({
      packageManager: z.string().catch(''),
      scripts: table,
      dependencies: table,
      devDependencies: table,
    })
    .parse(JSON.parse(read()));
  const manager =
    /^(npm|pnpm|yarn|bun)\b/.exec(packageManager)?.[0] ??
    Object.entries(NODE_LOCKFILES).find(([file]) => has(file))?.[1] ??
    'npm';
  const isTyped = 'typescript' in { ...dependencies, ...devDependencies } || has('tsconfig.json');
  const summary = `${isTyped ? 'TypeScript' : 'JavaScript'}, ${manager}`;
  // `npm init` writes a test script that only fails.
  const { test } = scripts;
  if (typeof test !== 'string' || /^\s*$|no test specified/.test(test)) return { summary };
  return { summary, testCommand: manager === 'bun' ? 'bun run test' : `${manager} test` };
}

function inspectPython({ read, has }: Clues): Details {
  const text = read().replace(/#.*/g, '');
  const manager = ['uv', 'poetry', 'pdm'].find(
    (name) => has(`${name}.lock`) || new RegExp(`^[ \\t]*\\[+ *tool\\.${name}\\b`, 'm').test(text),
  );
  const summary = manager ? `Python, ${manager}` : 'Python';
  if (!/\bpytest\b/.test(text) && !has('pytest.ini') && !has('conftest.py')) return { summary };
  return { summary, testCommand: manager ? `${manager} run pytest` : 'python3 -m pytest' };
}
