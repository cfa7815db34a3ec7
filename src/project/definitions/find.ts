// Where definitions are kept. Nothing here reads one, so a project without any pays almost nothing.
import { basename, dirname, join, relative } from 'node:path';
import { listFolder, statIfPresent } from '../../workspace/files/folders.js';
import { isFolder, isInside, realPath } from '../../workspace/paths.js';

const MAX_DEPTH = 5;
const MAX_FOLDERS = 2_000;

const AGENT_FOLDERS = ['.claude/agents', '.github/agents', '.codebolt/agents/remix'];
const SKILL_FOLDERS = ['.agents/skills', '.claude/skills'];
const ENTRIES = ['src/index.ts', 'src/index.js'];

export const MANIFEST = /^(codebolt)?agent\.ya?ml$/;
const ABOUT_THE_FOLDER = /^(readme|changelog|contributing|license|agents|claude)(\.[\w-]+)?\.md$/i;
const MODULE = /^[^_.][^.]*\.m?[jt]s$/;

/** The project's root, and the real path of Tenon's own folder. */
export interface Homes {
  root: string;
  home: string;
}

export interface Found {
  path: string;
  /** The path to show. */
  file: string;
  /** It is in Tenon's own folder, and did not come with the project. */
  isUsers: boolean;
}

/** Markdown files, and the manifests or else the modules of code agents. The first of a name wins. */
export function findAgents(homes: Homes): Found[] {
  const markdown = (names: string[]) =>
    names.filter((name) => /\.md$/i.test(name) && !ABOUT_THE_FOLDER.test(name));
  return search(homes, 'agents', AGENT_FOLDERS, (folder, names, isOurs) => {
    const code = isOurs && (names.find((name) => MANIFEST.test(name)) ?? entryIn(folder));
    return code ? { files: [code], isEnd: true } : { files: markdown(names) };
  });
}

/** A skill's own folder is not searched further, since its dependencies may have skills too. */
export function findSkills(homes: Homes): Found[] {
  return search(homes, 'skills', SKILL_FOLDERS, (_folder, names) => {
    const files = names.filter((name) => /^skill\.md$/i.test(name));
    return { files, isEnd: files.length > 0 };
  });
}

/** In `actions` and `tools`: each module, and the `src/index.ts` of each folder. */
export function findModules(homes: Homes, kind: 'actions' | 'tools'): Found[] {
  return search(homes, kind, [], (folder, names, _isOurs, depth) => {
    if (depth > 0) return { files: [entryIn(folder) ?? []].flat(), isEnd: true };
    return { files: kind === 'actions' ? names.filter((name) => MODULE.test(name)) : [] };
  });
}

/** The module of a folder with code, relative to that folder. */
export function entryIn(folder: string): string | undefined {
  return ENTRIES.find((name) => statIfPresent(join(folder, name))?.isFile());
}

/** The folder that a manifest or an entry belongs to. */
export function folderOf(path: string): string {
  return basename(dirname(path)) === 'src' ? dirname(dirname(path)) : dirname(path);
}

/** Which of a folder's names are definitions, and whether the search ends there. */
type Picker = (
  folder: string,
  names: string[],
  isOurs: boolean,
  depth: number,
) => { files: string[]; isEnd?: boolean };

function search({ root, home }: Homes, kind: string, foreign: string[], pick: Picker): Found[] {
  const entered = new Set<string>();
  function walk(folder: string, isOurs: boolean, depth: number): string[] {
    if (depth > MAX_DEPTH || entered.size > MAX_FOLDERS || !isFolder(folder)) return [];
    const real = realPath(folder, '.');
    if (entered.has(real)) return [];
    entered.add(real);
    const names = namesIn(folder);
    const { files, isEnd } = pick(folder, names, isOurs, depth);
    const below = names.filter((name) => /^(?!\.|node_modules\/).*\/$/s.test(name) && !isEnd);
    return [
      ...files.map((name) => join(folder, name)),
      ...below.flatMap((name) => walk(join(folder, name), isOurs, depth + 1)),
    ];
  }
  // The user's own are walked first, so that they stay theirs when the project's folder is the same.
  const users = walk(join(home, kind), true, 0);
  const projects = [
    ...walk(join(root, '.tenon', kind), true, 0),
    ...foreign.flatMap((folder) => walk(join(root, folder), false, 0)),
  ];
  return [...projects, ...users].map((path, n) => {
    const isUsers = n >= projects.length;
    return { path, file: isUsers || !isInside(root, path) ? path : relative(root, path), isUsers };
  });
}

function namesIn(folder: string): string[] {
  try {
    return listFolder(folder);
  } catch {
    return [];
  }
}
