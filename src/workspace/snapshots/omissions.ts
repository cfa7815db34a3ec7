// Decides which paths snapshots omit: caches, dependencies, build output and credentials. A path is
// first guessed from its name, and the guess is then confirmed with git.
import { readdirSync } from 'node:fs';
import { type BytePath, nameOf, parentOf, toFsPath } from './byte-path.js';
import type { Omission } from './version.js';
import type { WorkTrees } from './work-trees.js';

const words = (text: string): Set<string> => new Set(text.split(/\s+/));

/** Caches, which change constantly and are never worth restoring. */
const CACHES = words(`__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis
  .coverage .nyc_output .eslintcache .DS_Store`);
/** Temporary files of Tenon and git, git's locks, and SQLite's shared memory. */
const TRANSIENT = new RegExp(
  [
    /\/\.tenon-[\w-]+\.tmp$/,
    /\/objects\/(\w+\/)?\.?tmp[_-](obj|pack|idx|rev|\d+)[_-][^/]*$/,
    /\/\.git\/.*\.lock$/,
    /\.(db3?|sqlite3?)-shm$/,
  ]
    .map(({ source }) => source)
    .join('|'),
  's',
);

/** Folders that only package managers and build tools write to. */
const INSTALLED = words(`node_modules bower_components .pnpm-store site-packages .venv .tox .nox
  .next .nuxt .svelte-kit .angular .turbo .parcel-cache .gradle .dart_tool .terraform`);
const IN_VIRTUAL_ENVIRONMENT = words(`pyvenv.cfg bin lib lib64 include share etc man
  .gitignore .lock CACHEDIR.TAG`);

/**
 * Folder names that can also hold source code. Each counts as build output only if a matching
 * manifest is beside it.
 */
const BUILD_OUTPUT: ReadonlyMap<string, RegExp> = new Map([
  ['dist', /^(package\.json|pyproject\.toml|setup\.py)$/],
  ['build', /^(package\.json|pyproject\.toml|setup\.py|build\.gradle.*|CMakeLists\.txt)$/],
  ['target', /^(Cargo\.toml|pom\.xml|build\.sbt)$/],
  ['coverage', /^package\.json$/],
  ['bin', /\.[cf]sproj$/],
  ['obj', /\.[cf]sproj$/],
  ['vendor', /^composer\.json$/],
  ['Pods', /^Podfile$/],
  ['.build', /^Package\.swift$/],
  ['_build', /^(mix\.exs|dune-project|conf\.py)$/],
  ['deps', /^mix\.exs$/],
]);

/** Folders that hold nothing but credentials and their settings, in a home or anywhere else. */
export const CREDENTIAL_FOLDERS = [
  ...words(`.ssh .gnupg .password-store .aws .azure .kube .oci .terraform.d .local/share/keyrings
  .config/gcloud .config/doctl .config/op .config/rclone .config/gh .config/glab-cli`),
];
const CREDENTIAL_FOLDER = new RegExp(
  `/(${CREDENTIAL_FOLDERS.join('|').replaceAll('.', '\\.')})(?=/)`,
);

/** Why a path's name suggests omitting it. `confirmOmissions` makes the decision. */
export type OmissionGuess = 'installed' | 'output' | 'credentials';

export function isNeverRecorded(path: BytePath): boolean {
  return CACHES.has(nameOf(path)) || TRANSIENT.test(path);
}

/**
 * `names` are the folder's entries. If the folder `isRecorded` already, marker files such as
 * `CACHEDIR.TAG` are ignored, so that adding one cannot remove it from the snapshots.
 */
export function guessFolderOmission(
  folder: BytePath,
  names: readonly string[],
  isRecorded: boolean,
): OmissionGuess | undefined {
  if (INSTALLED.has(nameOf(folder))) return 'installed';
  const marked = isRecorded ? undefined : guessByMarker(names);
  if (marked) return marked;
  const manifest = BUILD_OUTPUT.get(nameOf(folder));
  const beside = manifest ? readdirSync(toFsPath(parentOf(folder)), 'latin1') : [];
  return beside.some((name) => manifest?.test(name)) ? 'output' : undefined;
}

/** What a folder with these entries is, if a tool has left its marker file there. */
export function guessByMarker(names: readonly string[]): OmissionGuess | undefined {
  const has = (marker: string) => names.includes(marker);
  const isVirtualEnvironment =
    has('pyvenv.cfg') && names.every((name) => IN_VIRTUAL_ENVIRONMENT.has(name));
  if (isVirtualEnvironment || has('CACHEDIR.TAG') || has('conda-meta')) return 'installed';
  return has('CMakeCache.txt') ? 'output' : undefined;
}

export function guessFileOmission(path: BytePath): OmissionGuess | undefined {
  return CREDENTIAL_FOLDER.test(path) || path.endsWith('/.docker/config.json')
    ? 'credentials'
    : undefined;
}

export function credentialFolderOf(path: BytePath): BytePath | undefined {
  const found = CREDENTIAL_FOLDER.exec(path);
  return found ? path.slice(0, found.index + found[0].length) : undefined;
}

/**
 * The guessed paths that are really omitted. Whatever git tracks is recorded, and build output is
 * omitted only if git ignores it.
 */
export async function confirmOmissions(
  guesses: ReadonlyMap<BytePath, OmissionGuess>,
  workTrees: WorkTrees,
): Promise<Map<BytePath, Omission>> {
  const isOutput = (path: BytePath) => guesses.get(path) === 'output';
  const paths = [...guesses.keys()];
  const [ignored, tracked] = await Promise.all([
    workTrees.ignoredAmong(paths.filter(isOutput)),
    workTrees.trackedAmong(paths.filter((path) => !isOutput(path))),
  ]);
  return new Map(
    paths
      .filter((path) => (isOutput(path) ? ignored.has(path) : !tracked.has(path)))
      .map((path) => [path, guesses.get(path) === 'credentials' ? 'credentials' : 'generated']),
  );
}
