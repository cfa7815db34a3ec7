#!/usr/bin/env node
// The `tenon` command. It runs the bundle of main.ts as one script, so that V8's code cache can
// spare it the compiling. This file is built as CommonJS, which Node starts faster than a module.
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

/** A hash of the bundle, for the cache's name: V8 checks only its own version and the length. */
declare const TENON_BUILD: string;

const OLD_CACHES_KEPT = 2;

const filename = join(__dirname, 'command.js');
const cacheFile = join(
  tenonHome(),
  'cache',
  'code',
  `${TENON_BUILD}-${process.version}-${process.arch}`,
);
const savedCache = readSavedCache();
// The cache from the build saves parsing. A cache saved after a run also holds the compiled functions.
const cachedData = savedCache ?? readFileSync(`${filename}.cache`);
const script = new Script(readFileSync(filename, 'latin1'), { filename, cachedData });

function readSavedCache(): Buffer | undefined {
  try {
    return readFileSync(cacheFile);
  } catch {
    return undefined;
  }
}

function saveCache(): void {
  if (savedCache && !script.cachedDataRejected) return;
  try {
    const folder = dirname(cacheFile);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const files = readdirSync(folder).map((name) => join(folder, name));
    const newestFirst = files.sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs);
    for (const old of newestFirst.slice(OLD_CACHES_KEPT)) rmSync(old);
    writeFileSync(`${cacheFile}.${process.pid}`, script.createCachedData(), { flush: true });
    renameSync(`${cacheFile}.${process.pid}`, cacheFile);
  } catch {
    // Without a cache the next start is slower, but works.
  }
}

// Only a start that runs an agent saves the cache. After `--help`, it would lack most functions.
process.once('tenon:ran', () => process.once('exit', saveCache));
script.runInThisContext()(require, pathToFileURL(filename).href);
