import { basename } from 'node:path';
import { MEGABYTE, readStart } from '../../workspace/files/read.js';

/** Names of files that hold credentials. `*` is the only wildcard, and case does not matter. */
const SECRET_GLOBS = [
  '.env',
  '.env.*',
  '.env-*',
  '*.env',
  '.dev.vars',
  '*.tfvars',
  '*service*account*.json',
  'credentials.json',
  '.envrc',
  '*.pem',
  '*.key',
  '*.p12',
  '*.pfx',
  '*.jks',
  '*.keystore',
  'id_rsa',
  'id_dsa',
  'id_ecdsa',
  'id_ed25519',
  '.netrc',
  '.pgpass',
  '.pypirc',
  '.git-credentials',
];

const SECRET = new RegExp(
  `^(${SECRET_GLOBS.join('|').replaceAll('.', '\\.').replaceAll('*', '.*')})$`,
  'is',
);
export const TEMPLATE = /(^|[.-])(example|sample|template|dist|defaults)(\.env)?$/i;

/** Settings that many projects have, and that hold a token in only some of them. */
const SETTINGS = /(^|\/)(\.npmrc|\.git\/(.*\/)?config(\.worktree)?)$/is;
const CREDENTIALS = [
  // A password in an address, or a user name long enough to be a token.
  /https?:\/\/([^\s/@:]*:|[^\s/@:]{20})[^\s/@]*@/i,
  /(_auth|token|pass|password|secret|\bkey|extraheader)[ \t]*=[ \t]*(?!"?\$\{)\S/i,
];

/** Globs that match at least the name of every secret file. */
export const SUSPECT_NAMES = [...SECRET_GLOBS, '.npmrc', 'config', 'config.worktree'];

/** Whether a file's path says that it may hold credentials. `.env.example` and the like do not. */
export function isSecretFile(path: string): boolean {
  const name = basename(path);
  return SETTINGS.test(path) || (SECRET.test(name) && !TEMPLATE.test(name));
}

/** Whether a search must stay out of a file. Every repository has settings, so those are read. */
export function isUnsearchable(path: string): boolean {
  if (!SETTINGS.test(path)) return isSecretFile(path);
  try {
    const { bytes, size } = readStart(path, MEGABYTE);
    return size > MEGABYTE || CREDENTIALS.some((pattern) => pattern.test(bytes.toString()));
  } catch {
    return true;
  }
}
