// Finds out from files alone what a command's name would start. Running the program would be slow,
// and a version manager may run code that the project names.
import { lstatSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, delimiter, dirname, join, resolve } from 'node:path';
import { orElse } from '../../system/or-else.js';
import { readStart } from '../files/read.js';

/** The machine as commands see it. */
export interface CommandView {
  env: NodeJS.ProcessEnv;
  cwd: string;
  /** Where a file such as `.python-version` counts, the nearest first. */
  settingsFolders: readonly string[];
  /** The paths at which this process finds what commands see at `path`. The first that exists wins. */
  onDisk(path: string): string[];
}

export type ResolvedProgram =
  | { kind: 'found'; file: string }
  | { kind: 'missing' }
  /** A version manager's shim that has no program behind it. */
  | { kind: 'empty-shim'; manager: string; wanted: string }
  /** A shim that picks, or downloads, its program only when it runs. */
  | { kind: 'shim'; manager: string };

/** The managers that descend from rbenv and share its layout, with their version files. */
const VERSION_FILES: Record<string, string> = {
  pyenv: '.python-version',
  rbenv: '.ruby-version',
  nodenv: '.node-version',
  goenv: '.go-version',
  jenv: '.java-version',
};

const MAX_SETTINGS_BYTES = 8_192;

export function resolveProgram(name: string, view: CommandView): ResolvedProgram {
  let emptyShim: ResolvedProgram | undefined;
  for (const entry of (view.env.PATH ?? '/usr/bin:/bin').split(delimiter)) {
    const path = resolve(view.cwd, entry, name);
    const file = executableAt(path, view);
    if (!file) continue;
    const resolved = behindShim(path, file, view);
    // pyenv goes on along the PATH when the chosen version lacks the program.
    if (resolved.kind === 'empty-shim' && resolved.manager === 'pyenv') emptyShim = resolved;
    else if (resolved.kind !== 'missing') return resolved;
  }
  return emptyShim ?? { kind: 'missing' };
}

/** The start of a file, or an empty string if it cannot be read. */
export function textAt(file: string): string {
  return orElse('', () => readStart(file, MAX_SETTINGS_BYTES).bytes.toString());
}

/** `missing` means that the shim leaves the name to the rest of the PATH. */
function behindShim(path: string, file: string, view: CommandView): ResolvedProgram {
  const [name, folder] = [basename(path), dirname(path)];
  const manager = /\/(corepack)\/|\/(mise|volta)(?:-shim)?$/.exec(file)?.slice(1).find(Boolean);
  if (manager) return { kind: 'shim', manager };
  if (isSameFile(file, join(folder, 'rustup'))) return behindRustup(name, view);
  if (basename(folder) !== 'shims') return { kind: 'found', file };

  const script = textAt(file);
  const [, prefix = '', root = ''] = /^export (\w+)_ROOT="(.*)"$/m.exec(script) ?? [];
  if (VERSION_FILES[prefix.toLowerCase()]) return behindRbenv(name, prefix, root, view);
  if (script.includes('asdf')) return behindAsdf(name, script, dirname(folder), view);
  return { kind: 'shim', manager: 'version manager' };
}

function behindRbenv(
  name: string,
  prefix: string,
  root: string,
  view: CommandView,
): ResolvedProgram {
  const manager = prefix.toLowerCase();
  const chosen =
    view.env[`${prefix}_VERSION`] ||
    settingsNamed(VERSION_FILES[manager] ?? '', view)[0] ||
    readAt(join(root, 'version'), view);
  const versions = chosen.replace(/#.*/g, '').match(/[^\s:]+/g) ?? ['system'];
  for (const version of versions) {
    if (version === 'system') return { kind: 'missing' };
    const file = installedProgram(
      join(root, 'versions'),
      version.replace(/^(ruby-|v)(?=\d)/, ''),
      name,
      view,
    );
    if (file) return { kind: 'found', file };
  }
  return { kind: 'empty-shim', manager, wanted: versions.join(' ') };
}

function behindAsdf(
  name: string,
  script: string,
  root: string,
  view: CommandView,
): ResolvedProgram {
  const plugin = /^# asdf-plugin: (\S+)/m.exec(script)?.[1] ?? '';
  const [, wanted] =
    settingsNamed('.tool-versions', view)
      .flatMap((text) => text.split('\n').map((line) => line.trim().split(/\s+/)))
      .find(([tool]) => tool === plugin) ?? [];
  if (wanted === 'system') return { kind: 'missing' };
  const installs = join(root, 'installs', plugin);
  if (wanted && !namesAt(installs, view).includes(wanted)) {
    return { kind: 'empty-shim', manager: 'asdf', wanted };
  }
  // A plugin may read other version files, and keep its programs outside `bin`.
  const file = wanted && installedProgram(installs, wanted, name, view);
  return file ? { kind: 'found', file } : { kind: 'shim', manager: 'asdf' };
}

function behindRustup(name: string, view: CommandView): ResolvedProgram {
  const { RUSTUP_HOME, RUSTUP_TOOLCHAIN, HOME = '/' } = view.env;
  const root = RUSTUP_HOME || join(HOME, '.rustup');
  const settings = readAt(join(root, 'settings.toml'), view);
  const quotedAfter = (key: string, text: string) =>
    text.split(key)[1]?.match(/^ *= *["'](.+?)["']/)?.[1];
  const chosenIn = (folder: string): string | undefined => {
    const text = ['', '.toml'].map((it) => textAt(join(folder, `rust-toolchain${it}`))).join('\n');
    const inFile = /^\s*channel *= *["'](.+?)["']/m.exec(text) ?? /^\s*([\w.-]+)\s*$/.exec(text);
    return quotedAfter(`"${folder}"`, settings) ?? inFile?.[1];
  };
  const wanted =
    RUSTUP_TOOLCHAIN ||
    view.settingsFolders.map(chosenIn).find(Boolean) ||
    quotedAfter('default_toolchain', settings);
  // A toolchain's folder is named for its channel and its host, as in `stable-x86_64-apple-darwin`.
  const toolchain = namesAt(join(root, 'toolchains'), view).find(
    (it) => it === wanted || it.replace(/-[a-z]\w*-[a-z][\w-]*$/, '') === wanted,
  );
  const file = toolchain && executableAt(join(root, 'toolchains', toolchain, 'bin', name), view);
  if (file) return { kind: 'found', file };
  return { kind: 'empty-shim', manager: 'rustup', wanted: wanted ?? 'a default toolchain' };
}

/** The program in the folder of that version. `3.12` means the latest `3.12.x`. */
function installedProgram(
  installs: string,
  version: string,
  name: string,
  view: CommandView,
): string | undefined {
  const names = namesAt(installs, view);
  const patchOf = (it: string) => Number(it.slice(version.length + 1).replace(/\.\d+$/, ''));
  const [latest] = names
    .filter((it) => it.startsWith(`${version}.`) && patchOf(it) >= 0)
    .sort((a, b) => patchOf(b) - patchOf(a));
  const folder = names.includes(version) ? version : latest;
  return folder && executableAt(join(installs, folder, 'bin', name), view);
}

/** The real path of the program, if commands can run one at `path`. */
function executableAt(path: string, view: CommandView): string | undefined {
  return orElse(undefined, () => {
    const found = view.onDisk(path).find((it) => lstatSync(it, { throwIfNoEntry: false }));
    if (!found) return undefined;
    const stats = statSync(found, { throwIfNoEntry: false });
    // A link that a command has made may lead to a file that only commands see.
    if (!stats) return found === path ? undefined : found;
    if (!stats.isFile() || (stats.mode & 0o111) === 0) return undefined;
    const file = realpathSync.native(found);
    return found !== path || view.onDisk(file).length > 0 ? file : undefined;
  });
}

function isSameFile(one: string, other: string): boolean {
  const [a, b] = [one, other].map((it) => statSync(it, { throwIfNoEntry: false }));
  return b !== undefined && a?.ino === b.ino && a.dev === b.dev;
}

function settingsNamed(name: string, view: CommandView): string[] {
  return view.settingsFolders.map((folder) => textAt(join(folder, name)).trim()).filter(Boolean);
}

function readAt(path: string, view: CommandView): string {
  return view.onDisk(path).map(textAt).find(Boolean) ?? '';
}

function namesAt(folder: string, view: CommandView): string[] {
  return view.onDisk(folder).flatMap((it) => orElse([], () => readdirSync(it)));
}
