import { dirname, join, relative, resolve, sep } from 'node:path';
import { shellWord } from '../../core/shell-word.js';
import { isPresent } from '../../workspace/files/folders.js';
import {
  isFolder,
  isInside,
  realPath,
  repositoryOf,
  showPath,
  withHome,
} from '../../workspace/paths.js';
import { credentialPaths } from '../confinement/credentials.js';
import type { Located } from '../confinement/locate.js';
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
/** The kernel's own folders, and those with the sockets of services. */
const NOT_FILES = /^\/(proc|dev|sys|run(?!\/media\/))(\/|$)/;

type Kind = 'read' | 'write';

/** Decides on reading or writing the path that the model wrote as `given`. */
export function judgeFile(
  kind: Kind,
  given: string,
  { path, zone }: Located,
  situation: Situation,
): Verdict {
  if (kind === 'write' && mayChangeNothing(situation)) {
    return denyChange(situation, `${given} cannot be changed.`);
  }
  if (situation.policy.permissions === 'full') return ALLOW;
  const written = resolve(situation.place.cwd, withHome(given, situation.userHome));
  switch (zone) {
    case 'shared':
      return judgeShared(kind, written, path, situation);
    case 'private':
      return ALLOW;
    case 'read-only':
      if (kind === 'read') return ALLOW;
      return deny('not writable', `${given} is outside the project, and can only be read.`);
    case 'off-limits':
      return denySecret(written, path, situation) ?? offLimits(given);
    case 'outside':
      return denySecret(written, path, situation) ?? askForOutside(kind, written, path, situation);
  }
}

/** For a path in the project or an added folder: as it was written, and with its links followed. */
export function judgeShared(
  kind: Kind,
  written: string,
  real: string,
  situation: Situation,
): Verdict {
  const { place, policy, protectedPaths } = situation;
  const denial = denySecret(written, real, situation);
  if (denial || kind === 'read') return denial ?? ALLOW;
  if (mayChangeNothing(situation)) return denyChange(situation, `${written} cannot be changed.`);
  const steering = protectedPaths?.find((folder) => isBelow(folder, [written, real], situation));
  const guarded =
    protectedName(place.root, written) ??
    protectedName(place.root, real) ??
    (steering && showPath(place, steering));
  const about = { action: 'Change a file', subject: showPath(place, real) };
  if (guarded) {
    const reason = `A change to ${guarded} can make programs run later.`;
    return { decision: 'ask', request: { ...about, reason } };
  }
  if (policy.permissions !== 'ask') return ALLOW;
  const reason = 'Every change needs approval.';
  return { decision: 'ask', request: { ...about, reason, allowedBy: '--permissions workspace' } };
}

/** Whether a command that no sandbox confines may read this real path without a question. */
export function isOpen(real: string, situation: Situation): boolean {
  const isShared = [...situation.folders, situation.scratch].some((it) => isInside(it, real));
  return isShared && !denySecret(real, real, situation);
}

export function askForFolder(folder: string, action: string, reason: string): Verdict {
  const allowedBy = `--add-dir ${shellWord(folder)}`;
  const request = { action, subject: folder, reason, allowedBy, always: { dirs: [folder] } };
  return { decision: 'ask', request, folder };
}

function askForOutside(kind: Kind, written: string, real: string, situation: Situation): Verdict {
  const { place, userHome } = situation;
  const link = isInside(place.root, written) ? `${showPath(place, written)} is a link, and ` : '';
  const outside = `${link}${real} is outside the project (${place.root}).`;
  const meant = intendedPath(place.cwd, written, real);
  if (meant || NOT_FILES.test(real) || (kind === 'read' && !isPresent(real))) {
    const advice = meant
      ? `Call the tool again with the path "${meant}", if that is what you mean.`
      : 'There is no such file to ask the user for.';
    return deny('outside the project', `${outside} ${advice}`);
  }
  const nearest = nearestFolder(real);
  const folder = repositoryOf(nearest, userHome) ?? nearest;
  // Nobody means to open all of such a folder for the sake of one file.
  if (isInside(folder, userHome) || dirname(folder) === '/') {
    if (isFolder(real)) return deny('outside the project', `${outside} Name a folder in it.`);
    const action = `${kind === 'read' ? 'Read' : 'Change'} a file outside the project`;
    return { decision: 'ask', request: { action, subject: real, reason: outside } };
  }
  const effect =
    'A yes lets the agent read and change this folder until Tenon exits, and ends background jobs.';
  return askForFolder(folder, 'Add a folder', `${outside} ${effect}`);
}

function nearestFolder(path: string): string {
  return isFolder(path) ? path : nearestFolder(dirname(path));
}

function denySecret(written: string, real: string, situation: Situation): Verdict | undefined {
  const { place, home, env } = situation;
  if (isInside(fold(realPath(place.cwd, home)), fold(real))) {
    const name = showPath(place, written);
    return deny("Tenon's own folder", `${name} is in Tenon's own folder, which is off limits.`);
  }
  const isSecret = credentialPaths(env).some((it) => isBelow(it, [written, real], situation));
  return isSecret ? offLimits(showPath(place, written)) : undefined;
}

function offLimits(name: string): Verdict {
  return deny('credentials', `${name} is where credentials are kept, which is off limits.`);
}

/** A folder that the user chose to work in is open, wherever it lies. */
function isBelow(guarded: string, paths: readonly string[], { folders }: Situation): boolean {
  const isChosen = (path: string) =>
    folders.some((it) => isInside(guarded, it) && isInside(it, path));
  return paths.some((path) => isInside(fold(guarded), fold(path)) && !isChosen(path));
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
