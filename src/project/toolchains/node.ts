import * as z from 'zod';
import { shellWord } from '../../core/shell-word.js';
import type { Clues, Details, Toolchain } from './toolchain.js';

export const NODE: Toolchain = {
  language: 'JavaScript',
  manifests: [/^package\.json$/],
  sources: /\.([cm]?[jt]sx?|vue|svelte)$/,
  inspect: inspectNode,
};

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

const TYPE_SCRIPT =
  /^((test|check|lint)[:-]types?|type[:-]?check|check[:-]?types|types[:-]check|tsc)$/;
const OTHER_SCRIPT = /^(?:npm|pnpm|yarn|bun)(?: run)? (\S+)$/;
const RUNNER = /\b(jest|vitest|_?mocha|ava|tape?)\b|\bnode .*--test\b/;
const IMPORTED = /(?<=\b(?:from |require\()['"])[^'"]+/g;
const MAX_TESTS_READ = 10;
const CHECKS_TYPES = /\b(vue-)?tsc\b|\bsvelte-check\b/;
const BUILT_FILE = /"(\.\/)?(dist|build|lib|out)\//;

function inspectNode(manifest: string, clues: Clues): Details {
  const { find, which } = clues;
  const table = z.record(z.string(), z.unknown()).catch({});
  const { name, packageManager, scripts, main, exports, ...lists } = z
    .object({
      name: z.string().optional().catch(undefined),
      packageManager: z.string().catch(''),
      main: z.unknown().optional(),
      exports: z.unknown().optional(),
      scripts: table,
      dependencies: table,
      devDependencies: table,
      peerDependencies: table,
    })
    .parse(JSON.parse(manifest));
  const dependencies = Object.values(lists).flatMap(Object.keys);
  const preferred =
    /^(npm|pnpm|yarn|bun)\b/.exec(packageManager)?.[0] ??
    Object.entries(NODE_LOCKFILES).find(([file]) => find(file))?.[1] ??
    'npm';
  // npm runs the scripts of any package, whoever installed its dependencies.
  const manager = which(preferred) ? preferred : 'npm';
  const isTyped = dependencies.includes('typescript') || find('tsconfig.json');
  const isBuilt = 'build' in scripts && BUILT_FILE.test(JSON.stringify([main, exports]));
  const test = withoutObstacles(nodeTestCommand(manager, scripts), scripts, which);
  const mustBuild = test && testsUseBuild(scripts, isBuilt ? (name ?? '') : undefined, clues);
  const typeScript = isTyped ? typeScriptAmong(scripts) : undefined;
  const isCovered = !typeScript || (mustBuild && typeScript === 'build');
  return {
    summary: `${isTyped ? 'TypeScript' : 'JavaScript'}, ${preferred}`,
    testCommand: mustBuild ? `${manager} run build && ${test}` : test,
    testsAlone: testsAloneIn(scripts),
    typeCheck: isCovered ? undefined : `${manager} run ${typeScript}`,
    build: isBuilt ? `${manager} run build` : undefined,
    name,
    dependencies,
  };
}

/**
 * Whether the tests load files that the build makes, and do not make them first. `builtName` is the
 * package's own name, if that leads to such a file.
 */
function testsUseBuild(
  scripts: Record<string, unknown>,
  builtName: string | undefined,
  { list, read }: Clues,
): boolean {
  const test = `${scripts.pretest} ${scripts.test}`;
  if (!('build' in scripts) || /\b(build|compile|tsc)(\s|$)/.test(test)) return false;
  const files = ['test', 'tests'].flatMap((folder) => list(folder).map((it) => `${folder}/${it}`));
  const imports = files
    .slice(0, MAX_TESTS_READ)
    .flatMap((file) => read(file).match(IMPORTED) ?? []);
  const isOwnEntry = (it: string) =>
    builtName !== undefined && [builtName, '..', '../'].includes(it);
  return (
    /\bdist\//.test(test) ||
    imports.some((it) => /^\.\.\/(dist|build)\b/.test(it) || isOwnEntry(it))
  );
}

function testsAloneIn(scripts: Record<string, unknown>): string | undefined {
  const steps = String(scripts.test).split(' && ');
  const textOf = (step: string) => String(scripts[OTHER_SCRIPT.exec(step)?.[1] ?? ''] ?? step);
  const tests = steps.map(textOf).find((step) => RUNNER.test(step));
  return tests && (steps.length > 1 || scripts.pretest)
    ? `npm exec -c ${shellWord(tests)}`
    : undefined;
}

/** Goes round a package manager that the script calls and is not installed, and round an audit. */
function withoutObstacles(
  command: string | undefined,
  { pretest, test, posttest }: Record<string, unknown>,
  which: Clues['which'],
): string | undefined {
  if (command !== 'npm test') return command;
  const script = String(test).replace(/\b(pnpm|yarn)( run| exec)? /g, (call, program, verb) => {
    if (which(program)) return call;
    return verb === ' exec' ? '' : 'npm run ';
  });
  // An audit needs the network, and says nothing about the change.
  const hasAudit = /\b(audit|aud)\b/.test(String(posttest));
  if (script === test && !hasAudit) return command;
  const own = script === test ? 'npm test --ignore-scripts' : `npm exec -c ${shellWord(script)}`;
  return pretest ? `npm run pretest && ${own}` : own;
}

/** The script that checks types, unless the tests run it anyway. */
function typeScriptAmong(scripts: Record<string, unknown>): string | undefined {
  const textOf = (name: string): string => String(scripts[name] ?? '');
  const test = `${textOf('pretest')} ${textOf('test')}`;
  const names = Object.keys(scripts).filter((name) => !WATCHES.test(textOf(name)));
  const found =
    names.find((name) => TYPE_SCRIPT.test(name)) ??
    names.find((name) => name === 'build' && CHECKS_TYPES.test(textOf(name)));
  return CHECKS_TYPES.test(test) || test.split(/\s+/).includes(found ?? '') ? undefined : found;
}

function nodeTestCommand(manager: string, scripts: Record<string, unknown>): string | undefined {
  // A script that only passes on to another is judged by that one.
  const textOf = (name: string): string => {
    const script = typeof scripts[name] === 'string' ? scripts[name] : '';
    const other = scripts[OTHER_SCRIPT.exec(script)?.[1] ?? ''];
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
