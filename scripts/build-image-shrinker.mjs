// Builds dist/image-shrinker: a program in a folder of its own, which a hosted sandbox is shown.
import { copyFileSync } from 'node:fs';
import { build } from 'esbuild';

const WASM = 'photon_rs_bg.wasm';

export async function buildImageShrinker() {
  const result = await build({
    entryPoints: ['src/workspace/images/shrinker-main.ts'],
    outfile: 'dist/image-shrinker/main.cjs',
    bundle: true,
    platform: 'node',
    target: 'node20.19',
    minify: true,
    metafile: true,
    logLevel: 'warning',
  });
  copyFileSync(`node_modules/@silvia-odwyer/photon-node/${WASM}`, `dist/image-shrinker/${WASM}`);
  return result;
}
