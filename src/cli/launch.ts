#!/usr/bin/env node
// The `tenon` command. It runs the bundle of main.ts as one script, because V8 can keep such a script compiled.
import { tenonHome } from '../system/tenon-home.js';

/** A hash of the bundle. V8 itself checks only its own version, and the bundle's length. */
declare const TENON_BUILD: string;

// An import would read every export of these, and load what the lazy ones need.
const fs = process.getBuiltinModule('node:fs');
const { dirname, join } = process.getBuiltinModule('node:path');
const { Script } = process.getBuiltinModule('node:vm');

const filename = process
  .getBuiltinModule('node:url')
  .fileURLToPath(new URL('command.js', import.meta.url));
const warmFile = join(
  tenonHome(),
  'cache',
  'code',
  `${TENON_BUILD}-${process.version}-${process.arch}`,
);
const isWarm = fs.existsSync(warmFile);
// The build's own spares the parsing. One that is saved after a run has the functions of a run too.
const cachedData = fs.readFileSync(isWarm ? warmFile : `${filename}.cache`);
const script = new Script(fs.readFileSync(filename, 'latin1'), { filename, cachedData });

function keepCode(): void {
  if (isWarm && !script.cachedDataRejected) return;
  try {
    const folder = dirname(warmFile);
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    for (const old of fs.readdirSync(folder).slice(2)) fs.rmSync(join(folder, old));
    fs.writeFileSync(`${warmFile}.${process.pid}`, script.createCachedData(), { flush: true });
    fs.renameSync(`${warmFile}.${process.pid}`, warmFile);
  } catch {
    // The next start is only slower.
  }
}

process.once('tenon:ran', () => process.once('exit', keepCode));
script.runInThisContext()(
  process.getBuiltinModule('node:module').createRequire(filename),
  import.meta.url,
);
