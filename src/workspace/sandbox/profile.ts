import { readdirSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { isInside } from '../paths.js';
import { identityOf, linkTarget } from './guarded-paths.js';
import type { Profile } from './protocol.js';
import { IS_LINUX_ROOT } from './root-user.js';
import type { Layout, SandboxOptions } from './sandbox.js';
import { SandboxUnavailable } from './unavailable.js';

/** Sorts a layout's paths by the means that this system has to protect them. */
export function profileFor(layout: Layout, options: SandboxOptions): Profile {
  const { writable, hidden = [], readable } = layout;
  const { env, hosts = [], quarantine = join(tmpdir(), 'tenon-blocked') } = options;
  const inReach = (layout.protected ?? []).filter((path) =>
    writable.some((folder) => isInside(folder, path)),
  );
  const pattern = [...writable, ...inReach, ...hidden].find((path) => /[*?[\]]/.test(path));
  if (pattern) {
    throw new SandboxUnavailable(`it would take ${pattern} for a pattern. Rename it without *?[].`);
  }
  const foreign = IS_LINUX_ROOT && writable.find(isAnotherUsers);
  if (foreign) {
    throw new SandboxUnavailable(
      `${foreign} belongs to another user, and in the sandbox root cannot write there. ` +
        'Run Tenon as that user.',
    );
  }
  // Seatbelt judges names, so it needs no watching.
  const needsMounts = process.platform === 'linux';
  const exposed = needsMounts && [...inReach, ...hidden].find(hasOtherSpellings);
  if (exposed) {
    throw new SandboxUnavailable(
      `${exposed} is on a file system that ignores case, where Linux cannot protect it. ` +
        "Move it to one that does not, such as WSL's own or a container's volume.",
    );
  }
  const paths = (needsMounts ? inReach : [])
    .filter((path) => !identityOf(path) || linkTarget(path))
    .map((path) => ({ path, linkTo: linkTarget(path) }));
  return {
    writable: [...writable],
    readOnly: inReach.filter((path) => !paths.some((each) => each.path === path)),
    hidden: [...hidden],
    readable: readable && [...readable],
    hosts: [...hosts],
    upstream: {
      http: env.http_proxy ?? env.HTTP_PROXY,
      https: env.https_proxy ?? env.HTTPS_PROXY,
      noProxy: env.no_proxy ?? env.NO_PROXY,
    },
    guarded: { paths, quarantine },
  };
}

/** A mount covers one name, so `.git/CONFIG` would be a way round the one on `.git/config`. */
function hasOtherSpellings(path: string): boolean {
  const [folder, other] = [dirname(path), basename(path).toUpperCase()];
  return Boolean(identityOf(join(folder, other))) && !readdirSync(folder).includes(other);
}

function isAnotherUsers(folder: string): boolean {
  const stats = statSync(folder, { throwIfNoEntry: false });
  return stats !== undefined && stats.uid !== 0 && (stats.mode & 0o002) === 0;
}
