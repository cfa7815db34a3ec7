// Finds the user's toolchains and caches: the only parts of their home that a sandbox shows.
import { type Dirent, existsSync, readdirSync, readlinkSync, realpathSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { orElse } from '../../../system/or-else.js';
import { lstatIfPresent } from '../../files/folders.js';
import { isFolder, isInside } from '../../paths.js';
import { isSystemPath, type PrivateHome, type ToolFolder } from '../layout.js';
import { pnpmSettings } from './pnpm.js';
import { copySettings } from './settings-copies.js';
import {
  CACHES,
  CERTIFICATES,
  INSTALLED_AT,
  MOVED_BY,
  SETTINGS,
  TOOLCHAINS,
} from './tool-places.js';

/**
 * At the top of a tool's folder, files with these names hold its login, or what pre-commit stashed
 * in any project.
 */
const PRIVATE = /credential|token|secret|passw|^auth\b|^\.env|^\.netrc$|\.key$|^patch\d/i;
/** The folders beside `bin` that are shown when a prefix holds other things too, such as a checkout. */
const BESIDE_BIN = ['lib', 'lib64', 'libexec', 'share', 'include', 'versions'];

export interface User {
  /** The real path of their home. */
  home: string;
  env: NodeJS.ProcessEnv;
  /** The project, then the other folders that commands can change. Nothing in those is trusted. */
  writable: readonly string[];
  /** Paths that must not be shown, whatever names them. */
  forbidden: readonly string[];
}

export interface FoundTools extends Omit<PrivateHome, 'layer'> {
  /** Single files that tools need, such as certificates. */
  readOnly: string[];
  hidden: string[];
}

export function findTools(user: User): FoundTools {
  const { home, env, writable, forbidden } = user;
  const [alias] = absolutePathsIn(env.HOME).filter(
    (it) => !isInside(home, it) && isOutsideSystem(it),
  );
  const pathsIn = (variable?: string): string[] =>
    absolutePathsIn(variable).map((it) =>
      alias && isInside(alias, it) ? join(home, relative(alias, it)) : it,
    );
  const isShowable = (path: string): boolean =>
    [path, realPathOf(path) ?? path].every(
      (it) => !isInside(it, home) && ![...writable, ...forbidden].some((no) => isInside(no, it)),
    );
  const moved = Object.entries(MOVED_BY).flatMap(([name, usual]) =>
    pathsIn(env[name]).map((folder) => ({ usual, folder })),
  );
  const placesOf = (usual: string): string[] => [
    join(home, usual),
    ...moved
      .filter((it) => isInside(`/${it.usual}`, `/${usual}`))
      .map((it) => join(it.folder, relative(it.usual, usual))),
  ];

  const settings = copySettings(SETTINGS.flatMap(placesOf), home, isShowable);
  const pnpm = pnpmSettings(user, settings.files);
  const programs = programsOn(pathsIn(env.PATH).filter(isShowable), isShowable);
  const installed = [
    ...INSTALLED_AT.flatMap((name) => pathsIn(env[name])),
    ...programs.folders.flatMap((folder) => installationOf(folder, home)),
  ];
  const toolchains = [...TOOLCHAINS.flatMap(placesOf), ...installed, ...settings.toolchains];
  const caches = [...CACHES.flatMap(placesOf), ...settings.caches, pnpm.store];
  const usable = (paths: string[]) => [...new Set(paths)].filter(isFolder).filter(isShowable);
  const tools: ToolFolder[] = [
    ...usable(toolchains.filter(isOutsideSystem)).map((path) => ({ path, isCache: false })),
    ...usable(caches).map((path) => ({ path, isCache: true })),
  ];
  const elsewhere = [...moved.map(({ folder }) => folder), pnpm.store]
    .filter((it) => isOutsideSystem(it) && isShowable(it) && !isInside(home, it))
    .filter((it) => !tools.some(({ path }) => isInside(path, it)));
  const certificates = CERTIFICATES.flatMap((name) => pathsIn(env[name]));
  return {
    folders: writable.some((it) => isInside(it, home)) ? [] : [...new Set([home, ...elsewhere])],
    alias,
    tools,
    files: { ...settings.files, ...pnpm.files },
    pnpmStore: pnpm.store,
    readOnly: [...certificates, ...settings.certificates, ...programs.files].filter(isShowable),
    hidden: tools.flatMap(({ path }) => privateFilesIn(path)),
  };
}

/** The folders of a PATH, and those that its links lead to, as `pipx` and `npm link` make them. */
function programsOn(
  path: string[],
  isShowable: (path: string) => boolean,
): { folders: string[]; files: string[] } {
  const own = path.filter(isOutsideSystem).filter(isFolder);
  const links = own.flatMap((folder) =>
    entriesOf(folder).flatMap((it) => (it.isSymbolicLink() ? join(folder, it.name) : [])),
  );
  const targets = links.filter(existsSync).flatMap((link) => linkTargets(link, isShowable));
  const files = [...new Set(targets)].filter((it) => isOutsideSystem(it) && !isFolder(it));
  // A script in a package needs the rest of that package, and its dependencies.
  const packages = files.flatMap((it) => /^.*?\/node_modules(?=\/)/.exec(it) ?? []);
  // pyenv and rbenv keep the user's default version beside their shims, wherever they are installed.
  const shims = own.filter((it) => basename(it) === 'shims');
  const defaults = shims.map((it) => join(it, '../version')).filter(existsSync);
  return {
    folders: [...new Set([...own, ...files.map(dirname).filter(isBin), ...packages])],
    files: [...files, ...defaults],
  };
}

/** Each target in a chain of links. It stops at a path that the sandbox may not show. */
function linkTargets(link: string, isShowable: (path: string) => boolean): string[] {
  if (!lstatIfPresent(link)?.isSymbolicLink()) return [];
  const next = resolve(realPathOf(dirname(link)) ?? '/', readlinkSync(link));
  return isShowable(next) ? [next, ...linkTargets(next, isShowable)] : [];
}

/** What a program in this folder needs: its whole prefix, if that is nothing but an installation. */
function installationOf(folder: string, home: string): string[] {
  const prefix = dirname(folder);
  if (!isBin(folder) || [home, join(home, '.local')].includes(prefix)) return [folder];
  const has = (name: string) => existsSync(join(prefix, name));
  // A checkout is another project, unless a tool has installed itself that way, in a dot folder.
  if (has('.git') && !prefix.includes('/.')) return [folder];
  // A JDK, a virtual environment, Go and Maven: each needs more than its libraries.
  const isInstallation = ['release', 'pyvenv.cfg', 'conda-meta', 'go.env', 'boot'].some(has);
  if (isInstallation && has('lib') && !has('.git')) return [prefix];
  return [folder, ...BESIDE_BIN.map((name) => join(prefix, name))];
}

function privateFilesIn(folder: string): string[] {
  // In a `bin`, such a name is a program's, as in git-credential-manager.
  const files = isBin(folder) ? [] : entriesOf(folder).filter((it) => it.isFile());
  return files.filter(({ name }) => PRIVATE.test(name)).map(({ name }) => join(folder, name));
}

function isBin(folder: string): boolean {
  return ['bin', 'sbin', 'shims', 'condabin'].includes(basename(folder));
}

function isOutsideSystem(path: string): boolean {
  return !isSystemPath(path);
}

function absolutePathsIn(variable = ''): string[] {
  return variable
    .split(delimiter)
    .filter(isAbsolute)
    .map((it) => resolve(it));
}

function entriesOf(folder: string): Dirent[] {
  return orElse([], () => readdirSync(folder, { withFileTypes: true }));
}

function realPathOf(path: string): string | undefined {
  return orElse(undefined, () => realpathSync.native(path));
}
