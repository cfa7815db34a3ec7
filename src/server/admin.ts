import { join } from 'node:path';
import { email as emailSchema, name } from '../api/schemas.js';
import { validate } from '../api/validate.js';
import type { Database } from './data/database.js';
import { ensureOrg } from './data/orgs.js';
import { createToken } from './data/tokens.js';
import { addUser, changeUser, findUser, setEmail } from './data/users.js';

export interface TokenRequest {
  org: string;
  user: string;
  /** By default, an organization's first user is an admin, a later one is a member, and an existing user keeps their role. */
  role?: 'admin' | 'member';
  label?: string;
  /** For the commits of their hosted threads. */
  email?: string;
}

export function serverFile(home: string): string {
  return join(home, 'server.db');
}

/** @internal */
export async function issueToken(db: Database, request: TokenRequest): Promise<string> {
  const { role, label } = request;
  const userName = validate("user's name", name, request.user);
  const email = validate('email', emailSchema.optional(), request.email);
  const org = await ensureOrg(db, validate("organization's name", name, request.org));
  const known = await findUser(db, org.id, userName);
  if (known && role) await changeUser(db, org.id, userName, role);
  const user = known ?? (await addUser(db, org.id, userName, role));
  if (email) await setEmail(db, user.id, email);
  return (await createToken(db, user, validate('label', name.optional(), label))).token;
}
