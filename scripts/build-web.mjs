// Builds dist/web. The names of its files have their hashes, so a browser can keep them for good.
import { readFileSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { build } from 'esbuild';

export async function buildWeb() {
  const result = await build({
    entryPoints: { app: 'web/src/main.tsx' },
    outdir: 'dist/web',
    entryNames: '[name]-[hash]',
    publicPath: '/assets',
    bundle: true,
    splitting: true,
    minify: true,
    format: 'esm',
    target: 'es2023',
    loader: { '.woff2': 'file' },
    metafile: true,
    logLevel: 'warning',
  });
  const [script, { cssBundle }] = Object.entries(result.metafile.outputs).find(
    ([, { entryPoint }]) => entryPoint === 'web/src/main.tsx',
  );
  const page = readFileSync('web/index.html', 'utf8')
    .replace('app.js', basename(script))
    .replace('app.css', basename(cssBundle));
  writeFileSync('dist/web/index.html', page);
  return result;
}
