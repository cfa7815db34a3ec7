// Builds dist/: the command and the SDK as bundles whose rare parts load lazily, and the types.

import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { buildCommand } from './build-command.mjs';
import { buildImageShrinker } from './build-image-shrinker.mjs';
import { buildPdfReader } from './build-pdf-reader.mjs';
import { buildWeb } from './build-web.mjs';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
// pg asks for pg-native only if it is told to.
const installed = [...Object.keys(manifest.dependencies), 'pg-native'];

const shared = {
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  mainFields: ['module', 'main'],
  target: 'node20.19',
  outdir: 'dist',
  metafile: true,
  logLevel: 'warning',
  // Bundled CommonJS packages ask for Node's built-ins with require.
  banner: { js: 'const require = (name) => process.getBuiltinModule(name);' },
};

rmSync('dist', { recursive: true, force: true });
const results = await Promise.all([
  // The SDK shares zod with its user. The command starts sooner with a trimmed copy of its own.
  buildCommand({ version: manifest.version, external: installed.filter((name) => name !== 'zod') }),
  build({
    ...shared,
    entryPoints: {
      index: 'src/index.ts',
      client: 'src/api/index.ts',
      server: 'src/server/index.ts',
      coder: 'src/coder/index.ts',
      mcp: 'src/mcp/index.ts',
      store: 'src/store/index.ts',
      testing: 'src/testing/index.ts',
    },
    chunkNames: 'chunks/sdk/[name]-[hash]',
    // Google's library imports a CommonJS copy lazily, and a chunk of one has no named exports.
    alias: { 'https-proxy-agent': 'https-proxy-agent' },
    external: installed,
  }),
  // Child processes. Each is a single file, because a sandbox may see no other file of Tenon.
  build({
    ...shared,
    entryPoints: {
      'local-engine': 'src/models/local/engine/main.ts',
      'html-converter/main': 'src/workspace/web/converter-main.ts',
      'sandbox-executor': 'src/workspace/sandbox/linux/executor-main.ts',
    },
    splitting: false,
    outExtension: { '.js': '.mjs' },
    external: installed,
  }),
  // What runs in a hosted thread's sandbox, where no package can be looked up.
  build({
    ...shared,
    entryPoints: { 'hosted-sandbox': 'src/server/hosted/sandbox/main.ts' },
    splitting: false,
    outExtension: { '.js': '.mjs' },
    alias: { '@vscode/ripgrep': './src/server/hosted/sandbox/ripgrep-path.ts' },
    plugins: [
      replacing(/^\.\/lock\.js$/, 'src/server/hosted/sandbox/in-process-lock.ts'),
      replacing(/\/system\/dist-folder\.js$/, 'src/server/hosted/sandbox/dist-folder.ts'),
    ],
    minify: true,
  }),
  build({
    ...shared,
    entryPoints: { react: 'src/react/index.ts' },
    platform: 'neutral',
    splitting: false,
    banner: { js: "'use client';" },
    external: ['react', 'zod'],
  }),
  buildImageShrinker(),
  buildPdfReader(),
  buildWeb(),
]);
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', licencesOf(results.flat()));
execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', '--emitDeclarationOnly'], {
  stdio: 'inherit',
});

function replacing(filter, file) {
  const setup = (it) => it.onResolve({ filter }, () => ({ path: resolve(file) }));
  return { name: file, setup };
}

function licencesOf(builds) {
  const inputs = builds.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  const folders = inputs.flatMap((path) => path.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []);
  const describe = (folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json')));
    const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    const texts = files.map((file) => readFileSync(join(folder, file), 'utf8').trim());
    return [`== ${name} ${version} (${license}) ==`, ...texts].join('\n\n');
  };
  return `${[...new Set(folders)].sort().map(describe).join('\n\n')}\n`;
}
