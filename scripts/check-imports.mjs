// Fails when a folder of src/ imports from one that it may not. docs/architecture.md says why.
import { readdirSync, readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { dirname, join, sep } from 'node:path';

const ENGINE = 'core system compose models store workspace mcp project coder extensions'.split(' ');

const MAY_IMPORT = {
  core: [],
  system: [],
  compose: ['core'],
  rpc: ['core'],
  models: ['core', 'system', 'rpc'],
  store: ['core', 'system'],
  workspace: ['core', 'system', 'rpc'],
  mcp: ['core', 'system'],
  project: ['core', 'system', 'workspace', 'mcp'],
  coder: ['core', 'compose'],
  extensions: ['core', 'compose', 'coder'],
  api: ['core', 'rpc'],
  react: ['core', 'api'],
  threads: [...ENGINE, 'rpc', 'api'],
  server: [...ENGINE, 'rpc', 'api', 'threads', 'settings'],
  settings: [...ENGINE, 'threads'],
  cli: [...ENGINE, 'api', 'threads', 'server', 'settings'],
  testing: ['core'],
  'index.ts': [...ENGINE, 'threads', 'settings'],
};

/** These run in browsers too. */
const WITHOUT_NODE = ['core', 'rpc', 'compose', 'coder', 'api', 'react', 'testing'];

const IMPORT = /(?:\bfrom |\bimport |\bimport\(|\bgetBuiltinModule\()\s*'([^']+)'/g;

const source = process.argv[2] ?? 'src';
const files = readdirSync(source, { recursive: true }).filter((it) => /(?<!\.test)\.ts$/.test(it));
const problems = files.flatMap((file) => {
  const [folder] = file.split(sep);
  if (!MAY_IMPORT[folder]) return [`${file}: add ${folder} to scripts/check-imports.mjs`];
  const isForbidden = (specifier) => {
    if (isBuiltin(specifier)) return WITHOUT_NODE.includes(folder);
    if (!specifier.startsWith('.')) return false;
    const [target] = join(dirname(file), specifier).split(sep);
    return target !== folder && !MAY_IMPORT[folder].includes(target);
  };
  return [...readFileSync(join(source, file), 'utf8').matchAll(IMPORT)]
    .map(([, specifier]) => specifier)
    .filter(isForbidden)
    .map((specifier) => `${file}: ${folder} may not import ${specifier}`);
});

console.log(problems.join('\n') || `The imports of ${files.length} files all point the right way.`);
process.exitCode = problems.length > 0 || files.length === 0 ? 1 : 0;
