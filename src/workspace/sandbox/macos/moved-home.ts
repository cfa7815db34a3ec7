// macOS cannot show one folder at another's path. So the private home has a path of its own, which
// commands get as HOME. Toolchains are linked into it, and its caches start empty.
import { existsSync, rmSync, symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { isInside } from '../../paths.js';
import { furnish, roomFor, standInFor } from '../home/furnish.js';
import type { Layout, PrivateHome } from '../layout.js';

/** The name of the pnpm store in the private home. The usual one lies in a linked toolchain. */
const PNPM_STORE = '.pnpm-store';

export function prepareMovedHome(home: PrivateHome): void {
  const store = JSON.stringify(movedPnpmStore(home));
  const files = Object.entries(home.files).map(([path, text]) => [
    path,
    text.replace(/^(store-dir=|storeDir: ).*/m, (_line, key) => key + store),
  ]);
  furnish({ ...home, files: Object.fromEntries(files) });
  const toolchains = home.tools.filter((it) => !it.isCache).map(({ path }) => path);
  for (const path of toolchains) {
    const isNested = toolchains.some((other) => other !== path && isInside(other, path));
    const link = !isNested && existsSync(path) && roomFor(home, path);
    if (!link) continue;
    rmSync(link, { force: true });
    symlinkSync(path, link);
  }
}

/** Leads every variable that names a place in the home to that place in the private one. */
export function movedVariables(layout: Layout, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const { home, writable, readOnly, temporary } = layout;
  const move = (value = ''): string => {
    const folder = value.startsWith('/') && home?.folders.findLast((it) => isInside(it, value));
    const stays =
      value.includes(':') || [...writable, ...readOnly].some((it) => isInside(it, value));
    return home && folder && !stays
      ? join(standInFor(home, folder), relative(folder, value))
      : value;
  };
  const moved = Object.entries({ ...env, HOME: home?.folders[0] ?? env.HOME }).map(
    ([name, value]) => [name, name === 'PATH' ? value : move(value)],
  );
  return { ...Object.fromEntries(moved), TMPDIR: temporary };
}

/** The store that pnpm uses with this private home. */
export function movedPnpmStore(home: PrivateHome): string {
  return join(standInFor(home, home.folders[0] ?? ''), PNPM_STORE);
}
