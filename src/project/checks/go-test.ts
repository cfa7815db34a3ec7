import { dirname, relative } from 'node:path';
import { WHOLE_GO_MODULE } from '../toolchains.js';
import { textOfFile } from './text-of-file.js';

/** With more changed folders than this, the module is tested whole. */
const MAX_FOLDERS = 8;

/** It needs no quotes, and the go command does not pass over it. */
const PLAIN_FOLDER = /^(?!(testdata|vendor)$)[a-z\d][\w.-]*$/i;
const FOR_ONE_PLATFORM =
  /_(\w*bsd|aix|android|darwin|ios|js|linux|plan9|solaris|wasip1|windows|386|amd64|arm|arm64|riscv64|s390x|wasm)(_test)?\.go$/;

/**
 * Tests the changed packages of a module. `go test` fails for a folder with nothing to build, so
 * in any doubt it gets the whole module.
 */
export function goTest(root: string, module: string, files: readonly string[]): string {
  const folders = [...new Set(files.map((file) => relative(module, dirname(file))))];
  const isNarrow =
    folders.length <= MAX_FOLDERS &&
    folders.every((folder) => folder.split('/').every((name) => PLAIN_FOLDER.test(name))) &&
    files.every((file) => isAlwaysBuilt(root, file));
  return isNarrow ? `go test ${folders.map((it) => `./${it}/...`).join(' ')}` : WHOLE_GO_MODULE;
}

function isAlwaysBuilt(root: string, file: string): boolean {
  if (!/\/[^/_.][^/]*\.go$/.test(file) || FOR_ONE_PLATFORM.test(file)) return false;
  const text = textOfFile(root, file);
  return text !== '' && !/^\/\/(go:build| \+build) /m.test(text);
}
