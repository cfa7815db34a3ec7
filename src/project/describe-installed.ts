// Which of the programs that a project needs its commands can run, and whether its dependencies
// are installed. No program runs for it.
import { existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import type { Installed } from '../core/project.js';
import { isInside, type Place, userHome } from '../workspace/paths.js';
import { programVersion } from '../workspace/programs/program-version.js';
import { type CommandView, resolveProgram, textAt } from '../workspace/programs/resolve-program.js';
import { layerOf, pathsInLayer } from '../workspace/sandbox/home/layers.js';
import { credentialPaths } from './sandbox/credentials.js';
import { type Package, probeFolder, upTo } from './stacks.js';
import { ENVIRONMENTS, PYTHON } from './toolchains/python.js';

/** Models write scripts in these in any project. */
const SCRIPTING = ['python3', 'node'];
/** For a folder without a manifest, where the task may be in any language. */
const COMMON = ['cargo', 'cc', 'go', 'java', 'make', 'node', 'npm', 'pip', 'python3', 'uv'];
/** For compiled languages, which come without a debugger. */
const DEBUGGERS = ['gdb', 'lldb'];

export interface CommandSetting {
  place: Place;
  /** The variables of commands. */
  env: NodeJS.ProcessEnv;
  /** Tenon's own folder, if commands run in the local sandbox. */
  sandboxHome: string | undefined;
}

export function describeInstalled(
  packages: readonly Package[],
  setting: CommandSetting,
): Installed {
  const view = commandView(setting);
  const needed = packages.flatMap(({ toolchain, manager }) =>
    [...toolchain.programs, manager ?? []].flat(),
  );
  const hasLanguage = packages.some(({ toolchain }) => toolchain.sources);
  const installed: Installed = { programs: [], missing: [], dependencies: [] };
  const names = [...needed, ...(hasLanguage ? SCRIPTING : COMMON)];
  const isCompiled = names.includes('cc') || names.includes('cargo');
  for (const name of new Set([...names, ...(isCompiled ? DEBUGGERS : [])])) {
    const { isUsable, text } = describeProgram(name, view);
    if (isUsable) installed.programs.push(text);
    else if (needed.includes(name) || name === 'python3') installed.missing.push(text);
  }
  // `python` is worth a word only where it is not the same as `python3`.
  const python = describeProgram('python', view);
  if (!python.isUsable) installed.missing.push(python.text);
  else if (!installed.programs.includes(python.text.replace('python', 'python3'))) {
    installed.programs.push(python.text);
  }
  const dependencies = packages.map((it) => describeDependencies(it, setting.place));
  const environment = describeVirtualEnvironment(packages, setting);
  installed.dependencies = [...new Set([...dependencies, environment].flatMap((it) => it ?? []))];
  return installed;
}

function describeProgram(name: string, view: CommandView): { isUsable: boolean; text: string } {
  const program = resolveProgram(name, view);
  switch (program.kind) {
    case 'found':
      return { isUsable: true, text: `${name} ${programVersion(name, program.file) ?? ''}`.trim() };
    case 'shim':
      return { isUsable: true, text: `${name} (${program.manager} shim, not tried)` };
    case 'empty-shim': {
      // The version comes from a file of the project.
      const wanted = /^[\w .-]{1,40}$/.test(program.wanted) ? program.wanted : 'the chosen version';
      return { isUsable: false, text: `${name} (${program.manager} has none for ${wanted})` };
    }
    case 'missing':
      return { isUsable: false, text: name };
  }
}

function describeDependencies(it: Package, { root, cwd }: Place): string | undefined {
  const { installsTo = [] } = it.toolchain;
  const { find } = probeFolder(it.folder, { root, programs: undefined });
  const shown = (path: string) => relative(cwd, join(root, it.folder, path));
  const found = installsTo.map(find).find(Boolean);
  if (found) return `${shown(found)} is there`;
  return installsTo[0] && it.dependencies?.length
    ? `${shown(installsTo[0])} is missing`
    : undefined;
}

function describeVirtualEnvironment(
  packages: readonly Package[],
  { place: { root, cwd }, env }: CommandSetting,
): string | undefined {
  const folder = [
    env.VIRTUAL_ENV ?? [],
    ...upTo(root, cwd).map((it) => ENVIRONMENTS.map((name) => join(it, name))),
  ]
    .flat()
    .find((it) => existsSync(join(it, 'pyvenv.cfg')));
  if (!folder) {
    const isPython = packages.some(({ toolchain }) => toolchain === PYTHON);
    return isPython ? 'the project has no virtual environment' : undefined;
  }
  const name = `the virtual environment ${isInside(root, folder) ? relative(cwd, folder) : folder}`;
  if (!existsSync(join(folder, 'bin/python'))) return `${name} is broken: its Python is gone`;
  if (env.PATH?.split(':').includes(join(folder, 'bin'))) return `${name} is active`;
  const version = /^version\w* *= *(\d+\.\d+)/m.exec(textAt(join(folder, 'pyvenv.cfg')))?.[1];
  return `${name}${version ? ` (Python ${version})` : ''} is there, but not active`;
}

/**
 * The sandbox shows the folders of the PATH, unless they are private, and on top of them what
 * earlier commands have installed into the project's layer.
 */
function commandView({ place: { root, cwd }, env, sandboxHome }: CommandSetting): CommandView {
  const home = userHome(env);
  if (!sandboxHome) return { env, cwd, settingsFolders: upTo('/', cwd), onDisk: (path) => [path] };
  const hidden = [sandboxHome, ...credentialPaths(env)].filter((it) => !isInside(it, root));
  const inLayer = pathsInLayer(layerOf(sandboxHome, root));
  return {
    env,
    cwd,
    settingsFolders: [...upTo(root, cwd), ...(isInside(home, root) ? [home] : [])],
    onDisk(path) {
      if (isInside(root, path)) return [path];
      if (dirname(path) === home || hidden.some((it) => isInside(it, path))) return [];
      return [...inLayer(path), path];
    },
  };
}
