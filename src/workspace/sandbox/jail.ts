import { existsSync, lstatSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Helper, startHelper } from './helper-process.js';
import { profileFor } from './profile.js';
import { SandboxUnavailable } from './unavailable.js';

/** Where a jail sees its folder. It is the same in all, so that what one has installed works in the next. */
export const JAIL_ROOT = '/tmp/workspace';

export interface JailOptions {
  /** The one folder that it can change. */
  folder: string;
  /** The module that runs in it, and speaks on its stdin and stdout. */
  program: string;
  /** What it can read besides the system's own folders. */
  readable: readonly string[];
  /** What it must not see even there, except for what is `readable`. */
  hidden: readonly string[];
  env: NodeJS.ProcessEnv;
  allowHost(host: string): Promise<boolean>;
}

let privateSettings: string[] | undefined;

/** A sandbox for a whole program of a stranger's, which sees nothing of this machine's users. */
export function startJail({
  folder,
  program,
  readable,
  hidden,
  env,
  allowHost,
}: JailOptions): Helper {
  if (process.platform !== 'linux') {
    throw new SandboxUnavailable('only on Linux can it keep threads apart. Run the server there.');
  }
  privateSettings ??= privateBelow('/etc', 2);
  const node = dirname(dirname(process.execPath));
  const layout = {
    writable: [],
    readable: [program, ...readable, join(node, 'bin'), join(node, 'include')].filter(existsSync),
    hidden: [...hidden, ...privateSettings],
  };
  const profile = {
    ...profileFor(layout, { env }),
    program,
    mount: { from: folder, to: JAIL_ROOT },
  };
  return startHelper(profile, { path: env.PATH ?? '', allowHost });
}

/** The jail's user is the server's own, who may well be able to read a file of keys there. */
function privateBelow(folder: string, depth: number): string[] {
  return readdirSync(folder).flatMap((name) => {
    const path = join(folder, name);
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats || stats.isSymbolicLink() || /[*?[\]]/.test(path)) return [];
    if ((stats.mode & 0o004) === 0) return [path];
    return stats.isDirectory() && stats.mode & 0o001 && depth > 0
      ? privateBelow(path, depth - 1)
      : [];
  });
}
