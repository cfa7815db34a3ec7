// Copies the project so that a variant can run where there is no overlay.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { mkdir, readdir, readlink, symlink, writeFile } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { shellWord } from '../../core/shell-word.js';
import { isInside } from '../../workspace/paths.js';

const CACHES = /^(__pycache__|\.tox|\.nox|\.gradle|\.cache)$/;

/**
 * Returns shell commands that copy the project to a temporary folder and change to it. The shell
 * does the copying, so files are read with a command's rights and not with Tenon's. Nothing in the
 * copy links back to a writable project file. `folder` is an empty scratch folder.
 */
export async function commandsToCopy(root: string, folder: string): Promise<string> {
  const [files, imports]: [string[], string[]] = [[], []];
  const skeleton = join(folder, 'skeleton');
  const placeOf = (path: string) => join(skeleton, relative(root, path));

  async function addFolder(path: string): Promise<void> {
    await mkdir(placeOf(path), { recursive: true });
    if (path.endsWith('/.git/objects')) return borrowObjects(path);
    const entries = await readdir(path, { withFileTypes: true }).catch(() => []);
    const names = entries.map(({ name }) => name);
    if (path !== root && isBuildFolder(path, names)) return;
    if (names.includes('pyvenv.cfg')) imports.push(...editableFolders(path));
    for (const entry of entries) {
      const inner = join(path, entry.name);
      if (entry.isSymbolicLink()) await addLink(inner);
      // Skip a `.git` file, which points to the real repository.
      else if (entry.isFile() && entry.name !== '.git') files.push(`./${relative(root, inner)}`);
      else if (entry.isDirectory() && !CACHES.test(entry.name)) await addFolder(inner);
    }
  }

  /**
   * Makes links within the project relative, so that a workspace link leads to the copied package.
   */
  async function addLink(path: string): Promise<void> {
    const target = resolve(dirname(path), await readlink(path));
    const own = relative(dirname(path), target) || '.';
    await symlink(isInside(root, target) ? own : target, placeOf(path));
  }

  async function borrowObjects(path: string): Promise<void> {
    await mkdir(join(placeOf(path), 'info'));
    await writeFile(join(placeOf(path), 'info/alternates'), `${path}\n`);
  }

  await addFolder(root);
  await writeFile(join(folder, 'files'), files.map((file) => `${file}\0`).join(''));
  // An environment outside the project may also have an editable install of it.
  const sources = [...imports, join(root, 'src'), root].filter((it) => isInside(root, it));
  const path = [...new Set(sources)].map((it) => `"$PWD"/${shellWord(relative(root, it) || '.')}`);
  return [
    `copy=$(mktemp -d) && trap 'chmod -R u+w "$copy"; rm -rf "$copy"' EXIT`,
    `cp -RP ${shellWord(skeleton)}/. "$copy"`,
    `tar -cf - --null -T ${shellWord(join(folder, 'files'))} 2>/dev/null | tar -xf - -C "$copy"`,
    'cd -P "$copy"',
    `export UV_NO_SYNC=1 PYTHONPATH=${path.join(':')}`,
  ].join(' && ');
}

/**
 * Build folders of CMake and Cargo are not copied: at another path they would be rebuilt anyway.
 */
function isBuildFolder(path: string, names: readonly string[]): boolean {
  const isTarget = basename(path) === 'target' && names.includes('CACHEDIR.TAG');
  return isTarget || names.includes('CMakeCache.txt');
}

/** The source folders that a virtual environment's editable installs point to. */
function editableFolders(environment: string): string[] {
  const namesIn = (folder: string) => (existsSync(folder) ? readdirSync(folder) : []);
  return namesIn(join(environment, 'lib')).flatMap((version) => {
    const packages = join(environment, 'lib', version, 'site-packages');
    return namesIn(packages).flatMap((name) => {
      const isFinder = /^__editable__.*\.py$/.test(name);
      if (!isFinder && !name.endsWith('.pth')) return [];
      const text = readFileSync(join(packages, name), 'utf8');
      if (!isFinder) return text.split('\n').filter((line) => line.startsWith('/'));
      const mapping = /^MAPPING\b.*/m.exec(text)?.[0] ?? '';
      return (mapping.match(/(?<=: ')\/[^']+/g) ?? []).map(dirname);
    });
  });
}
