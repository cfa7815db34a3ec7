import { relative, resolve, sep } from 'node:path';
import { isInside, realPath, showPath } from '../../workspace/paths.js';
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
  const { place, policy, home, scratch } = situation;
  if (kind === 'write' && mayChangeNothing(situation)) {
    return denyChange(situation, `${path} cannot be changed.`);
  }
  if (policy.permissions === 'full') return ALLOW;

  const written = resolve(place.cwd, path);
  const real = realPath(place.cwd, path);
  if (isInside(fold(realPath(place.cwd, home)), fold(real))) {
    return deny(`${path} is in Tenon's own folder, which is off limits.`);
  }
  if (kind === 'read' && isInside(scratch, real)) return ALLOW;
  if (!isInside(place.root, real)) {
    const how = isInside(place.root, written) ? `is a link to ${real},` : 'is';
    return deny(
      `${path} ${how} outside the project (${place.root}). Work inside it, or tell the user ` +
        'that this needs `--permissions full`.',
    );
  }

  const ask = (reason: string, permissions: string): Verdict => {
    const action = kind === 'read' ? 'Read a file' : 'Change a file';
    const request = { action, subject: showPath(place, real), reason };
    return { decision: 'ask', request, flags: `\`--permissions ${permissions}\`` };
  };
  const paths = [written, real];
  if (kind === 'read')
    return paths.some(isSecretFile) ? ask('It may hold secrets.', 'full') : ALLOW;

  const names = paths.flatMap((each) => fold(relative(place.root, each)).split(sep));
  const guarded = names.find((name) => PROTECTED.has(name));
  if (guarded) return ask(`A change to ${guarded} can make programs run later.`, 'full');
  return policy.permissions === 'ask' ? ask('Every change needs approval.', 'workspace') : ALLOW;
}

/** A name as macOS compares it: without case, and without the invisible marks that HFS+ ignores. */
function fold(path: string): string {
  return path
    .normalize('NFKC')
    .replace(/\p{Cf}/gu, '')
    .toLowerCase();
}
