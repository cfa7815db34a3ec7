import { createHash, randomBytes } from 'node:crypto';
import { ApiError } from '../../api/api-error.js';
import { newId } from '../../core/ids.js';
import type { Database } from './database.js';
import type { User } from './users.js';

const MAX_TOKENS = 100;

/** The authenticated user of a request. */
export type Caller = User & { tokenId: string };

/** Selects the tokens of an organization, or of one user in it. */
type TokenFilter = { orgId: string; userId?: string };

/** A token is 256 random bits, so a fast hash is as good as a slow one. */
function hashOf(token: string): string {
  return createHash('sha256').update(token).digest('hex');
}

export async function createToken(
  db: Database,
  user: User,
  label?: string,
): Promise<{ id: string; token: string }> {
  if ((await listTokens(db, { orgId: user.orgId, userId: user.id })).length >= MAX_TOKENS) {
    throw new ApiError(409, 'usage', `${user.name} has ${MAX_TOKENS} tokens. Revoke one first.`);
  }
  const [id, token] = [newId(), `tenon_${randomBytes(32).toString('base64url')}`];
  const row = {
    id,
    user_id: user.id,
    hash: hashOf(token),
    label,
    created_at: new Date().toISOString(),
  };
  await db.insertInto('tokens').values(row).execute();
  return { id, token };
}

function held(db: Database) {
  return db
    .selectFrom('tokens')
    .innerJoin('users', 'users.id', 'user_id')
    .where('removed_at', 'is', null);
}

export function authenticate(db: Database, token: string): Promise<Caller | undefined> {
  return held(db)
    .select(['users.id', 'org_id as orgId', 'name', 'role', 'tokens.id as tokenId'])
    .where('hash', '=', hashOf(token))
    .executeTakeFirst();
}

export async function listTokens(
  db: Database,
  { orgId, userId }: TokenFilter,
): Promise<{ id: string; user: string; label?: string; createdAt: string }[]> {
  const rows = await held(db)
    .select(['tokens.id', 'name as user', 'label', 'created_at as createdAt'])
    .where('org_id', '=', orgId)
    .$if(userId !== undefined, (query) => query.where('user_id', '=', userId ?? ''))
    .orderBy('created_at')
    .execute();
  return rows.map((row) => ({ ...row, label: row.label ?? undefined }));
}

export async function revokeToken(db: Database, holders: TokenFilter, id: string): Promise<void> {
  if (!(await listTokens(db, holders)).some((it) => it.id === id)) {
    throw new ApiError(404, 'usage', 'There is no token with that id.');
  }
  await db.deleteFrom('tokens').where('id', '=', id).execute();
}

export async function validTokenIds(db: Database): Promise<Set<string>> {
  return new Set((await held(db).select('tokens.id').execute()).map(({ id }) => id));
}
