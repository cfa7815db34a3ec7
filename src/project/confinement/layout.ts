import { basename, dirname, join } from 'node:path';
import { statIfPresent } from '../../workspace/files/folders.js';
import { gitLayout } from '../../workspace/git/layout.js';
import { isInside, realPath, userHome } from '../../workspace/paths.js';
import type { Layout } from '../../workspace/sandbox/sandbox.js';
import type { Surroundings } from '../surroundings.js';
import { credentialPaths } from './credentials.js';

const SETTINGS = ['.tenon', '.mcp.json'];
/** Within reach only when the project is the user's home. Each starts programs later. */
const START_UP = `.gitconfig .config/git .bash_login .zlogin .config/autostart .config/systemd
  Library/LaunchAgents`.split(/\s+/);

/** What sandboxed commands may do with the files of this machine, as they are now. */
export async function layOut({
  place,
  home,
  env,
}: Surroundings): Promise<Required<Omit<Layout, 'readable'>>> {
  const { root } = place;
  const git = await gitLayout({ root, env });
  const secret = [home, ...credentialPaths(env)];
  const guarded = [
    ...git.steering,
    ...SETTINGS.map((name) => join(root, name)),
    ...START_UP.map((name) => join(userHome(env), name)),
    ...secret,
  ];
  return {
    // A git folder inside the project is named too, which keeps it from being renamed.
    writable: [root, ...git.folders],
    protected: unique(guarded.flatMap(namesOf)).filter((path) => !isInside(path, root)),
    hidden: unique(
      secret
        .flatMap(namesOf)
        .filter(statIfPresent)
        .map((it) => realPath(root, it)),
    ),
    awaited: [...secret, join(root, '.git')],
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

function unique(paths: string[]): string[] {
  return [...new Set(paths)];
}
