import { dirname, join, relative, resolve, sep } from 'node:path';
import { isFolder, isInside, realPath, showPath } from '../../workspace/paths.js';
import { credentialPaths } from '../confinement/credentials.js';
import { isSecretFile } from './secrets.js';
import {
  ALLOW,
  deny,
  denyChange,
  mayChangeNothing,
  type Situation,
  type Verdict,
} from './verdict.js';

/** What is written under these names makes git, Tenon or an MCP client run code later. */
const PROTECTED = new Set(['.git', '.tenon', '.mcp.json']);

/** Decides on reading or writing one path, which is absolute or relative to the starting folder. */
export function judgeFile(kind: 'read' | 'write', path: string, situation: Situation): Verdict {
  const { place, policy, home, scratch, temporary, env } = situation;
  if (kind === 'write' && mayChangeNothing(situation)) {
    return denyChange(situation, `${path} cannot be changed.`);
  }
  if (policy.permissions === 'full') return ALLOW;

  const written = resolve(place.cwd, path);
  const real = realPath(place.cwd, path);
  if (isInside(fold(realPath(place.cwd, home)), fold(real))) {
    return deny("Tenon's own folder", `${path} is in Tenon's own folder, which is off limits.`);
  }
  if (kind === 'read' && isInside(scratch, real)) return ALLOW;
  if (!isInside(place.root, real) && !isInside(temporary, real)) {
    const how = isInside(place.root, written) ? `is a link to ${real},` : 'is';
    const meant = intendedPath(place.cwd, written, real);
    const advice = meant
      ? `Call the tool again with the path "${meant}", if that is what you mean.`
      : 'Work inside it, or tell the user that this needs `--permissions full`.';
    return deny(
      'outside the project',
      `${path} ${how} outside the project (${place.root}). ${advice}`,
    );
  }

  const isBelow = (folder: string) =>
    !isInside(folder, place.root) && [written, real].some((it) => isInside(fold(folder), fold(it)));
  if (credentialPaths(env).some(isBelow)) {
    return deny('credentials', `${path} is where credentials are kept, which is off limits.`);
  }

  const ask = (reason: string, permissions: string): Verdict => {
    const action = kind === 'read' ? 'Read a file' : 'Change a file';
    const allowedBy = `--permissions ${permissions}`;
    return {
      decision: 'ask',
      request: { action, subject: showPath(place, real), reason, allowedBy },
    };
  };
  const paths = [written, real];
  if (kind === 'read')
    return paths.some(isSecretFile) ? ask('It may hold secrets.', 'full') : ALLOW;

  const steering = situation.protectedPaths?.find(isBelow);
  const guarded =
    protectedName(place.root, written) ??
    protectedName(place.root, real) ??
    (steering && showPath(place, steering));
  if (guarded) return ask(`A change to ${guarded} can make programs run later.`, 'full');
  return policy.permissions === 'ask' ? ask('Every change needs approval.', 'workspace') : ALLOW;
}

/** Small models invent or mistype the start of a path. This is the longest end of it that fits. */
function intendedPath(cwd: string, written: string, real: string): string | undefined {
  if (written !== real || isFolder(dirname(real))) return undefined;
  const names = written.split(sep).slice(1);
  const ends = names.map((_, start) => names.slice(start).join(sep));
  return ends.find((end) => isFolder(join(cwd, dirname(end))));
}

/** The name, such as `.git`, that makes a change to this path need approval. */
export function protectedName(root: string, path: string): string | undefined {
  const names = fold(relative(root, path)).split(sep);
  return names.find((name) => PROTECTED.has(name));
}

/** A name as macOS compares it: without case, and without the invisible marks that HFS+ ignores. */
function fold(path: string): string {
  return path
    .normalize('NFKC')
    .replace(/\p{Cf}/gu, '')
    .toLowerCase();
}
