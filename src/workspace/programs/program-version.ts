// Reads a program's version from the files that are installed with it.
import { readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { orElse } from '../../system/or-else.js';
import { textAt } from './resolve-program.js';

/** A path from the program's real folder, and a pattern whose groups are the version's numbers. */
type Source = readonly [path: string, pattern: RegExp];

const NPM_PACKAGE: Source = ['../package.json', /"version": *"(\d[\d.]*)/];

/** A path that ends in a slash is a folder, and the pattern is matched against its names. */
const SOURCES: Record<string, Source> = {
  node: ['../include/node/node_version.h', /MAJOR_VERSION (\d+)\s.*MINOR_VERSION (\d+)\s/s],
  npm: NPM_PACKAGE,
  pnpm: NPM_PACKAGE,
  go: ['../VERSION', /^go(\d[\d.]*)/],
  java: ['../release', /^JAVA_VERSION="(\d[\d.]*)/m],
  mvn: ['../lib/', /^maven-core-(\d+\.\d+)/m],
  gradle: ['../lib/', /^gradle-launcher-(\d+\.\d+)/m],
  cargo: ['../lib/rustlib/multirust-channel-manifest.toml', /\/cargo-(\d+\.\d+\.\d+)-/],
  cmake: ['../share/', /^cmake-(\d+\.\d+)$/m],
  dotnet: ['sdk/', /.*^(\d+\.\d+)\./ms],
};

/** As in `python3.12` and `gcc-14`. The number in `pip3.12` is not pip's. */
const IN_NAME = /(?:gcc-|g\+\+-|clang-|python|ruby|php)(\d[\d.]*\d)$/;
/** As in `versions/3.3.0/bin/ruby` and `Cellar/uv/0.9.2/bin/uv`. */
const IN_FOLDER = /[/-]v?(\d+\.\d+\.\d+)(?:_\d+)?\/bin$/;

/** `file` is the program's real path. Returns `undefined` if no file tells the version. */
export function programVersion(name: string, file: string): string | undefined {
  if (file === process.execPath && name === 'node') return process.versions.node;
  const folder = dirname(file);
  const [path, pattern] = SOURCES[name] ?? [];
  const matches = [
    path && pattern?.exec(read(join(folder, path))),
    IN_NAME.exec(basename(file)),
    // Other programs in such a folder, such as `bundle`, have the version of something else.
    /^(ruby|php|uv|bun|cargo)$/.test(name) && IN_FOLDER.exec(folder),
  ];
  return matches
    .find((it) => !!it)
    ?.slice(1)
    .filter(Boolean)
    .join('.');
}

function read(path: string): string {
  return path.endsWith('/') ? orElse([], () => readdirSync(path)).join('\n') : textAt(path);
}
