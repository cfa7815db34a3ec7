import { join } from 'node:path';
import { name } from '../api/schemas.js';
import type { Database } from './data/database.js';
import { ensureOrg } from './data/orgs.js';
import { createToken } from './data/tokens.js';
import { addUser, changeUser, findUser } from './data/users.js';
import { checked } from './http/read-request.js';

export interface TokenRequest {
  org: string;
  user: string;
  /** By default, an organisation's first user is an admin, a later one is a member, and a known one stays as they are. */
  role?: 'admin' | 'member';
  label?: string;
}

export function serverFile(home: string): string {
  return join(home, 'server.db');
}

/** @internal */
export async function issueToken(db: Database, request: TokenRequest): Promise<string> {
  const { role, label } = request;
  const userName = checked("user's name", name, request.user);
  const org = await ensureOrg(db, checked("organization's name", name, request.org));
  const known = await findUser(db, org.id, userName);
  if (known && role) await changeUser(db, org.id, userName, role);
  const user = known ?? (await addUser(db, org.id, userName, role));
  return (await createToken(db, user, checked('label', name.optional(), label))).token;
}
