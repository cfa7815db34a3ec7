import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join } from 'node:path';
import { orElse } from '../../system/or-else.js';
import { isFolder } from '../paths.js';

/** On macOS, `/usr/bin/python3` only passes the call on to this folder, or offers to install it. */
const APPLE_TOOLS = '/Library/Developer/CommandLineTools/usr/bin';

export interface Python {
  program: string;
  /** The folders of its libraries. The rest of its prefix, such as `~/.local`, is not its own. */
  libraries: string[];
}

/**
 * The installations of Python 3, best first, by their real paths. It looks at files and runs
 * nothing, since a shim or a virtual environment may run the project's code.
 */
export function findPythons(path: string, home: string): Python[] {
  const onPath = path.split(delimiter).filter(isAbsolute);
  const shims = onPath.filter((folder) => basename(folder) === 'shims').map(dirname);
  // Where pyenv, asdf, mise and uv keep their versions.
  const stores = [
    ...shims.flatMap((root) => [join(root, 'versions'), join(root, 'installs/python')]),
    join(home, '.local/share/uv/python'),
  ];
  const found = [
    ...onPath.flatMap((folder) => pythonIn(folder) ?? []),
    ...stores.flatMap((store) => newestIn(store) ?? []),
    ...(onPath.includes('/usr/bin') ? [APPLE_TOOLS] : []).flatMap((it) => pythonIn(it) ?? []),
  ];
  return [...new Map(found.map((python) => [python.program, python])).values()];
}

function newestIn(store: string): Python | undefined {
  return namesIn(store)
    .sort((a, b) => b.localeCompare(a, 'en', { numeric: true }))
    .map((version) => pythonIn(join(store, version, 'bin')))
    .find(Boolean);
}

/** A link in the project can lead anywhere, and what is accepted here becomes readable. */
function pythonIn(folder: string): Python | undefined {
  if (!existsSync(join(folder, 'python3'))) return undefined;
  const program = realpathSync.native(join(folder, 'python3'));
  const libraries = ['lib', 'lib64']
    .map((name) => join(program, '../..', name))
    .filter(isFolder)
    .map((library) => realpathSync.native(library));
  const isReal = /^python[\d.]*t?$/.test(basename(program)) && libraries.some(hasStandardLibrary);
  return isReal ? { program, libraries } : undefined;
}

function hasStandardLibrary(library: string): boolean {
  return namesIn(library).some(
    (name) => name.startsWith('python3') && existsSync(join(library, name, 'os.py')),
  );
}

function namesIn(folder: string): string[] {
  return orElse([], () => readdirSync(folder));
}
