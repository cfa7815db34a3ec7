// macOS cannot show one folder at another's path. So the private home has a path of its own, which
// commands get as HOME. Toolchains are linked into it, and its caches start empty.
import { chmodSync, existsSync, rmSync, symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { isInside } from '../../paths.js';
import { installSettings, preparePath, privateFolderFor } from '../home/private-folders.js';
import { type Layout, type PrivateHome, SYSTEM_PATH } from '../layout.js';

/** The name of the pnpm store in the private home. The usual one lies in a linked toolchain. */
const PNPM_STORE = '.pnpm-store';

const PROGRAMS = '.tenon-programs';

/** The system's `mktemp` ignores TMPDIR unless it is given a template. */
const MKTEMP = `#!/bin/sh
flags= prefix=tmp
while getopts :dqut: flag; do
  case $flag in
    t) prefix=$OPTARG ;;
    [dqu]) flags="$flags -$flag" ;;
    *) exec /usr/bin/mktemp "$@" ;;
  esac
done
[ "$OPTIND" -gt $# ] || exec /usr/bin/mktemp "$@"
exec /usr/bin/mktemp $flags "$TMPDIR/$prefix.XXXXXXXXXX"
`;

/** Folders in `writable` are linked too, so that `~/…` means the same to commands and file tools. */
export function prepareMovedHome(home: PrivateHome, writable: readonly string[] = []): void {
  const [real] = home.folders;
  if (!real) return;
  const files = Object.entries(home.files).map(([path, text]) => [path, movedSettings(home, text)]);
  const mktemp = join(real, PROGRAMS, 'mktemp');
  installSettings({ ...home, files: { ...Object.fromEntries(files), [mktemp]: MKTEMP } });
  chmodSync(preparePath(home, mktemp) ?? mktemp, 0o755);
  const linked = [...home.tools.filter((it) => !it.isCache).map(({ path }) => path), ...writable];
  for (const path of linked) {
    const isNested = linked.some((other) => other !== path && isInside(other, path));
    const link = !isNested && existsSync(path) && preparePath(home, path);
    if (!link) continue;
    rmSync(link, { force: true });
    symlinkSync(path, link);
  }
}

/** A copied file is now below `~`, while a repository is where it was. */
function movedSettings(home: PrivateHome, text: string): string {
  const [real = ''] = home.folders;
  const copies = Object.keys(home.files).filter((path) => isInside(real, path));
  return copies
    .reduce((all, path) => all.replaceAll(path, () => `~/${relative(real, path)}`), text)
    .replace(/(?<=gitdir(\/i)?:)~(?=\/)/g, () => real)
    .replace(/^(store-dir=|storeDir: ).*/m, (_, key) => key + JSON.stringify(movedPnpmStore(home)));
}

/** Leads every variable that names a place in the home to that place in the private one. */
export function movedVariables(layout: Layout, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const { home, writable, readOnly, temporary } = layout;
  const move = (value = ''): string => {
    const folder = value.startsWith('/') && home?.folders.findLast((it) => isInside(it, value));
    const stays =
      value.includes(':') || [...writable, ...readOnly].some((it) => isInside(it, value));
    return home && folder && !stays
      ? join(privateFolderFor(home, folder), relative(folder, value))
      : value;
  };
  const moved = Object.entries({ ...env, HOME: home?.folders[0] ?? env.HOME }).map(
    ([name, value]) => [name, name === 'PATH' ? value : move(value)],
  );
  const programs = home?.folders[0] && move(join(home.folders[0], PROGRAMS));
  const PATH = [programs, env.PATH ?? SYSTEM_PATH].filter(Boolean).join(':');
  return { ...Object.fromEntries(moved), PATH, TMPDIR: temporary };
}

/** The store that pnpm uses with this private home. */
export function movedPnpmStore(home: PrivateHome): string {
  return join(privateFolderFor(home, home.folders[0] ?? ''), PNPM_STORE);
}
