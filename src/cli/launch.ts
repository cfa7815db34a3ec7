#!/usr/bin/env node
// The `tenon` command. It runs the bundle of main.ts as one script, because V8 can keep such a script compiled.
// It is built as CommonJS, which Node starts sooner.
import {
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Script } from 'node:vm';
import { tenonHome } from '../system/tenon-home.js';
import { holdYoungGeneration } from './young-generation.js';

/** A hash of the bundle. V8 itself checks only its own version, and the bundle's length. */
declare const TENON_BUILD: string;

const filename = join(__dirname, 'command.js');
const warmFile = join(
  tenonHome(),
  'cache',
  'code',
  `${TENON_BUILD}-${process.version}-${process.arch}`,
);
const warm = readWarm();
// The build's own spares the parsing. One that is saved after a run has the functions of a run too.
const cachedData = warm ?? readFileSync(`${filename}.cache`);
const script = new Script(readFileSync(filename, 'latin1'), { filename, cachedData });

function readWarm(): Buffer | undefined {
  try {
    return readFileSync(warmFile);
  } catch {
    return undefined;
  }
}

function keepCode(): void {
  if (warm && !script.cachedDataRejected) return;
  try {
    const folder = dirname(warmFile);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const files = readdirSync(folder).map((name) => join(folder, name));
    const newestFirst = files.sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs);
    for (const old of newestFirst.slice(2)) rmSync(old);
    writeFileSync(`${warmFile}.${process.pid}`, script.createCachedData(), { flush: true });
    renameSync(`${warmFile}.${process.pid}`, warmFile);
  } catch {
    // The next start is only slower.
  }
}

process.once('tenon:ran', () => {
  const restoreFlags = holdYoungGeneration();
  process.once('exit', () => {
    // V8 accepts compiled code only under the flags that it was saved with.
    restoreFlags();
    keepCode();
  });
});
script.runInThisContext()(require, pathToFileURL(filename).href);
