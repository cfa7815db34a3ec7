import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, realpathSync } from 'node:fs';
import { basename, delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Place } from '../paths.js';

const FOLDERS = {
  npm_config_cache: 'npm',
  PNPM_HOME: 'pnpm',
  YARN_GLOBAL_FOLDER: 'yarn',
  BUN_INSTALL_CACHE_DIR: 'bun',
  PIP_CACHE_DIR: 'pip',
  UV_CACHE_DIR: 'uv',
  GOCACHE: 'go-build',
  GOPATH: 'go',
  GOMODCACHE: 'go/pkg/mod',
  CARGO_HOME: 'cargo',
  COMPOSER_CACHE_DIR: 'composer',
};

/** Cargo has no second place to look in, so its cache gets links to the crates that the user has. */
const LINK_CRATES = `
mkdir -p "$CARGO_HOME/registry" "$CARGO_HOME/git"
ln -s "$USERS_CARGO"/config* "$CARGO_HOME"
cp -Rsn "$USERS_CARGO/registry/cache" "$CARGO_HOME/registry"
cp -Rn "$USERS_CARGO/registry/index" "$CARGO_HOME/registry"
cp -Rn "$USERS_CARGO/git/db" "$CARGO_HOME/git"
`;

/**
 * A project's own caches. With the user's, or another project's, a command could change a package
 * that later runs outside the sandbox.
 */
export interface PackageCaches {
  folder: string;
  variables: NodeJS.ProcessEnv;
  /** To run in the sandbox, with `variables`, before any other command. */
  setup?: { command: string; env: NodeJS.ProcessEnv };
}

/** They are kept in the user's cache folder, or, if that cannot be written, below `temporary`. */
export function packageCaches(
  { root, cwd }: Place,
  env: NodeJS.ProcessEnv & { HOME: string },
  temporary: string,
): PackageCaches {
  const name = `${basename(root).replace(/\W+/g, '-')}-${digest(root)}`;
  const kept = join(env.XDG_CACHE_HOME || join(env.HOME, '.cache'), 'tenon', name);
  const folder = created(kept) ?? join(temporary, 'caches');
  const own = Object.entries(FOLDERS).map(([variable, below]) => [variable, join(folder, below)]);
  const variables = { ...Object.fromEntries(own), ...goVariables(env) };

  const USERS_CARGO = env.CARGO_HOME || join(env.HOME, '.cargo');
  const isRust = [root, cwd].some((each) => existsSync(join(each, 'Cargo.toml')));
  const setup = { command: LINK_CRATES, env: { USERS_CARGO } };
  return { folder, variables, ...(isRust && { setup }) };
}

/** Go can take the user's downloads for a proxy, so what they already have needs no network. */
function goVariables(env: NodeJS.ProcessEnv & { HOME: string }): NodeJS.ProcessEnv {
  const settings = process.platform === 'darwin' ? 'Library/Application Support' : '.config';
  const file = env.GOENV || join(env.XDG_CONFIG_HOME || join(env.HOME, settings), 'go/env');
  const saved = existsSync(file) ? readFileSync(file, 'utf8') : '';
  const setting = (name: string) => env[name] || new RegExp(`^${name}=(.+)`, 'm').exec(saved)?.[1];
  const path = setting('GOPATH')?.split(delimiter)[0] ?? join(env.HOME, 'go');
  const downloads = join(setting('GOMODCACHE') ?? join(path, 'pkg/mod'), 'cache/download');
  const proxies = setting('GOPROXY') ?? 'https://proxy.golang.org,direct';
  return {
    GOPROXY: `${pathToFileURL(downloads)},${proxies}`,
    // Otherwise `rm -r` cannot remove the cache.
    GOFLAGS: `${setting('GOFLAGS') ?? ''} -modcacherw`.trim(),
  };
}

function created(folder: string): string | undefined {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    return realpathSync.native(folder);
  } catch {
    return undefined;
  }
}

function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 12);
}
