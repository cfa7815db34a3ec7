// Installs and builds whatever is missing or out of date, so that a fresh clone needs one command.
import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const BUILT = 'node_modules/.tenon-built';

const changedAt = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

function run(what, program, args) {
  console.error(`${what}…`);
  // Stdout is kept for Tenon's answer.
  const { status } = spawnSync(program, args, { cwd: root, stdio: ['ignore', 2, 2] });
  if (status === 0) return;
  console.error(`${what} failed. To see why, run in ${root}: ${program} ${args.join(' ')}`);
  process.exit(1);
}

const [major, minor] = process.versions.node.split('.').map(Number);
if (major < 20 || (major === 20 && minor < 19)) {
  console.error(`Tenon needs Node 20.19 or later, and this is ${process.versions.node}.`);
  process.exit(2);
}

const manifestOf = (folder) => JSON.parse(readFileSync(join(root, folder, 'package.json'), 'utf8'));
const isInstalled = ([name, version]) =>
  changedAt(`node_modules/${name}/package.json`) &&
  manifestOf(`node_modules/${name}`).version === version;

const { dependencies, devDependencies } = manifestOf('.');
const pinned = Object.entries({ ...dependencies, ...devDependencies });
// npm writes this file last, so an install that was cut short lacks it.
if (!changedAt('node_modules/.package-lock.json') || !pinned.every(isInstalled)) {
  // npm passes the flags of the command that ran this script, such as --global, down to this one.
  const flags = ['--ignore-scripts', '--include=dev', '--global=false', '--dry-run=false'];
  run('Installing packages', 'npm', [
    'ci',
    ...flags,
    '--no-audit',
    '--no-fund',
    '--loglevel=error',
  ]);
}

const sources = ['src', 'web', 'scripts'].flatMap((folder) =>
  readdirSync(join(root, folder), { recursive: true })
    .filter((path) => /(?<!\.test)\.(tsx?|css|html|mjs)$/.test(path))
    .map((path) => join(folder, path)),
);
const inputs = [...sources, 'package.json', 'package-lock.json'];
if (!changedAt('dist/cli.cjs') || inputs.some((path) => changedAt(path) > changedAt(BUILT))) {
  run('Building Tenon', process.execPath, ['scripts/build.mjs']);
  writeFileSync(join(root, BUILT), '');
}
