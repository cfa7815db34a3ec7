import * as z from 'zod';
import type { Stack } from '../core/project.js';

/** What can be seen from a package's folder. Names are relative to it. */
export interface Clues {
  /** The way to such a file, if it lies here or further up, where a monorepo keeps it. */
  find(name: string): string | undefined;
  list(folder: string): string[];
  read(name: string): string;
}

type Details = Partial<Omit<Stack, 'manifest'>>;

export interface Toolchain {
  language: string;
  /** The first of these that a folder has makes it a package. */
  manifests: readonly string[];
  /** The files that are its own. */
  sources: RegExp;
  inspect(manifest: string, clues: Clues): Details;
}

export const PYTHON: Toolchain = {
  language: 'Python',
  manifests: ['pyproject.toml', 'setup.cfg', 'setup.py', 'pytest.ini', 'tox.ini'],
  sources: /\.pyi?$/,
  inspect: inspectPython,
};

export const WHOLE_GO_MODULE = 'go test ./...';

export const GO: Toolchain = {
  language: 'Go',
  manifests: ['go.mod'],
  sources: /\.go$/,
  inspect: () => ({ testCommand: WHOLE_GO_MODULE }),
};

export const TOOLCHAINS: readonly Toolchain[] = [
  {
    language: 'JavaScript',
    manifests: ['package.json'],
    sources: /\.([cm]?[jt]sx?|vue|svelte)$/,
    inspect: inspectNode,
  },
  PYTHON,
  GO,
  {
    language: 'Rust',
    manifests: ['Cargo.toml'],
    sources: /\.rs$/,
    inspect: () => ({ testCommand: 'cargo test' }),
  },
];

const NODE_LOCKFILES = {
  'pnpm-lock.yaml': 'pnpm',
  'pnpm-workspace.yaml': 'pnpm',
  'yarn.lock': 'yarn',
  'bun.lock': 'bun',
  'bun.lockb': 'bun',
};

/** Runners that only watch by default, as vitest does, stop doing so when `CI` is set. */
const WATCHES =
  /--watch(All)?(=true)?(\s|$)|\b(vitest|tsc|mocha|ava)\b[^&|;]* (-w|watch)(\s|$)|\b(nodemon|vitest dev)\b|\bng test\b(?!.*--(no-watch|watch[= ]false))/;

const RUN_ONCE: Record<string, string> = {
  jest: '--watch=false --watchAll=false',
  vitest: '--run',
  ng: '--watch=false',
};

function inspectNode(manifest: string, { find }: Clues): Details {
  const table = z.record(z.string(), z.unknown()).catch({});
  const { packageManager, scripts, dependencies, devDependencies } = z
    .object({
      packageManager: z.string().catch(''),
      scripts: table,
      dependencies: table,
      devDependencies: table,
    })
    .parse(JSON.parse(manifest));
  const manager =
    /^(npm|pnpm|yarn|bun)\b/.exec(packageManager)?.[0] ??
    Object.entries(NODE_LOCKFILES).find(([file]) => find(file))?.[1] ??
    'npm';
  const isTyped = 'typescript' in { ...dependencies, ...devDependencies } || find('tsconfig.json');
  const summary = `${isTyped ? 'TypeScript' : 'JavaScript'}, ${manager}`;
  const testCommand = nodeTestCommand(manager, scripts);
  return testCommand ? { summary, testCommand } : { summary };
}

function nodeTestCommand(manager: string, scripts: Record<string, unknown>): string | undefined {
  // A script that only passes on to another is judged by that one.
  const textOf = (name: string): string => {
    const script = typeof scripts[name] === 'string' ? scripts[name] : '';
    const other = scripts[/^(?:npm|pnpm|yarn|bun)(?: run)? (\S+)$/.exec(script)?.[1] ?? ''];
    return typeof other === 'string' && WATCHES.test(other) ? `${script} --watch` : script;
  };
  // `npm init` writes a test script that only fails.
  const runsOnce = (name: string): boolean =>
    !/^\s*$|no test specified/.test(textOf(name)) && !WATCHES.test(textOf(name));
  const test = manager === 'bun' ? 'bun run test' : `${manager} test`;
  if (runsOnce('test')) return test;
  const other = ['test:ci', 'test:run', 'test:once'].find(runsOnce);
  if (other) return `${manager} run ${other}`;

  const runner = /^(jest|vitest|ng)\b[^&|;]*$/.exec(textOf('test'))?.[1];
  return runner && `${test} ${manager === 'npm' ? '-- ' : ''}${RUN_ONCE[runner]}`;
}

function inspectPython(manifest: string, clues: Clues): Details {
  const { find } = clues;
  const text = manifest.replace(/#.*/g, '');
  const manager = ['uv', 'poetry', 'pdm'].find(
    (name) => find(`${name}.lock`) || new RegExp(`^[ \\t]*\\[+ *tool\\.${name}\\b`, 'm').test(text),
  );
  const summary = manager ? `Python, ${manager}` : 'Python';
  const namesPytest = /\bpytest\b/.test(text) || find('pytest.ini') || find('conftest.py');
  const runner = namesPytest ? 'pytest' : runnerOfTests(clues);
  if (!runner) return { summary };
  const python = find('.venv/bin/python') ?? find('venv/bin/python') ?? 'python3';
  if (!manager) return { summary, testCommand: `${python} -m ${runner}` };
  return {
    summary,
    testCommand: `${manager} run ${runner === 'pytest' ? '' : 'python -m '}${runner}`,
  };
}

/** Tests written for unittest alone may well live where pytest is not installed. */
function runnerOfTests({ list, read }: Clues): string | undefined {
  const tests = ['.', 'tests', 'test'].flatMap((folder) =>
    list(folder)
      .filter((name) => /^(test_.*|.*_test)\.py$/.test(name))
      .map((name) => ({ folder, name })),
  );
  const [first] = tests;
  if (!first) return undefined;
  const isPlainUnittest = tests.every(({ folder, name }) => {
    if (folder !== first.folder || !name.startsWith('test')) return false;
    const text = read(`${folder}/${name}`);
    return /\bTestCase\b/.test(text) && !/\bpytest\b|^def test/m.test(text);
  });
  if (!isPlainUnittest) return 'pytest';
  return first.folder === '.' ? 'unittest' : `unittest discover -s ${first.folder}`;
}
