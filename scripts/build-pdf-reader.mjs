// Builds dist/pdf-reader: a program in a folder of its own, which a hosted sandbox is shown.
import { cpSync } from 'node:fs';
import { build } from 'esbuild';

export async function buildPdfReader() {
  const result = await build({
    entryPoints: ['src/workspace/pdf/reader-main.ts'],
    outfile: 'dist/pdf-reader/main.mjs',
    bundle: true,
    format: 'esm',
    platform: 'node',
    target: 'node20.19',
    // PDF.js would look for a native canvas package from there, which text does not need.
    define: { 'import.meta.url': 'undefined' },
    minify: true,
    metafile: true,
    logLevel: 'warning',
  });
  cpSync('node_modules/pdfjs-dist/cmaps', 'dist/pdf-reader/cmaps', { recursive: true });
  return result;
}
