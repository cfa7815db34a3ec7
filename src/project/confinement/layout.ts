import { basename, dirname, join } from 'node:path';
import { withGitFolders, worktreePointers } from '../../workspace/git/common-folder.js';
import { isInside, realPath } from '../../workspace/paths.js';
import { findTools } from '../../workspace/sandbox/home/find-tools.js';
import type { Layout } from '../../workspace/sandbox/layout.js';
import type { Surroundings } from '../surroundings.js';
import { credentialPaths } from './credentials.js';
import type { Folders } from './folders.js';

const SETTINGS = ['.tenon', '.mcp.json'];
/** Within reach only when the user has added their home. Each starts programs later. */
const START_UP = `.gitconfig .config/git .bash_aliases .bash_login .bash_logout .zlogin .zlogout
  .config/autostart .config/systemd Library/LaunchAgents`.split(/\s+/);

/** Homebrew keeps databases and logs beside its programs. */
const DATA_OF_SERVICES = ['/opt/homebrew/var', '/usr/local/var', '/home/linuxbrew/.linuxbrew/var'];

export interface ProjectLayout extends Layout {
  /** Paths in the writable folders that a command may neither change nor create. */
  reserved: readonly string[];
}

interface Parts {
  folders: Folders;
  temporary: string;
  /** The folder that keeps what commands write to the home. */
  layer: string;
  /** Folders of Tenon's that commands can read. */
  readable: readonly string[];
}

/** What the agent may do with the files of this machine, as they are now. */
export function layOut({ home, env }: Surroundings, parts: Parts): ProjectLayout {
  const { folders, temporary, layer, readable } = parts;
  const { all, userHome } = folders;
  const writable = withGitFolders(all);
  const isWritable = (path: string) => writable.some((folder) => isInside(folder, path));
  // A project that lies in one of these is the user's own choice.
  const isChosen = (path: string) =>
    writable.some((it) => isInside(path, it)) && !isWritable(dirname(path));
  const secret = [home, ...credentialPaths(env)]
    .flatMap(namesOf)
    .filter((it) => !isChosen(it) && !writable.includes(it));
  const guarded = [
    ...all.flatMap((folder) => SETTINGS.map((name) => join(folder, name))),
    ...START_UP.map((name) => join(userHome, name)),
  ]
    .flatMap(namesOf)
    .filter((it) => isWritable(it) && !writable.includes(it));

  // Or `git worktree prune` would forget the user's other worktrees, which the sandbox does not show.
  const pointers = writable
    .flatMap((folder) => [folder, join(folder, '.git')].flatMap(worktreePointers))
    .filter((it) => !isWritable(it) && !secret.some((place) => isInside(place, it)));

  const { readOnly, hidden, ...own } = findTools({
    home: userHome,
    env,
    writable,
    forbidden: secret,
  });
  return {
    writable,
    readOnly: [...new Set([...guarded.filter(isReal), ...pointers, ...readOnly, ...readable])],
    hidden: [
      ...new Set([
        ...secret.filter(isReal),
        ...hidden,
        ...DATA_OF_SERVICES.filter((it) => !isChosen(it)),
      ]),
    ],
    reserved: [...new Set([...guarded, ...secret.filter(isWritable)])],
    temporary,
    home: { ...own, layer },
  };
}

/** A link and its target both need protecting. A path that cannot be followed has neither. */
function namesOf(path: string): string[] {
  try {
    return [join(realPath('/', dirname(path)), basename(path)), realPath('/', path)];
  } catch {
    return [];
  }
}

function isReal(path: string): boolean {
  return namesOf(path)[1] === path;
}
