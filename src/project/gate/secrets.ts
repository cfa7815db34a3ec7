import { basename } from 'node:path';

/** Names of files that hold credentials. `*` is the only wildcard, and case does not matter. */
export const SECRET_GLOBS: readonly string[] = [
  '.env',
  '.env.*',
  '*.env',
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
const TEMPLATE = /(^|\.)(example|sample|template|dist|defaults)(\.env)?$/i;

/** Whether a file's name says that it holds credentials. `.env.example` and the like do not. */
export function isSecretFile(path: string): boolean {
  const name = basename(path);
  return SECRET.test(name) && !TEMPLATE.test(name);
}
