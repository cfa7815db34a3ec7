import { ApiError } from '../../api/api-error.js';
import { newId } from '../../core/ids.js';
import { transact } from '../../store/transact.js';
import type { Database, Role } from './database.js';
import { lockOrg } from './orgs.js';

export type User = { id: string; orgId: string; name: string; role: Role };

function members(db: Database, orgId: string) {
  const living = db.selectFrom('users').where('org_id', '=', orgId).where('removed_at', 'is', null);
  return living.select(['id', 'org_id as orgId', 'name', 'role']);
}

export function listUsers(db: Database, orgId: string): Promise<User[]> {
  return members(db, orgId).orderBy('name').execute();
}

export function findUser(db: Database, orgId: string, name: string): Promise<User | undefined> {
  return members(db, orgId).where('name', '=', name).executeTakeFirst();
}

/** Without a role, an organization's first user is its admin. */
export function addUser(db: Database, orgId: string, name: string, given?: Role): Promise<User> {
  return transact(db, async (trx) => {
    await lockOrg(trx, orgId);
    if (await findUser(trx, orgId, name))
      throw new ApiError(409, 'usage', `${name} is a member already.`);
    const role =
      given ?? ((await members(trx, orgId).limit(1).executeTakeFirst()) ? 'member' : 'admin');
    const id = newId();
    await trx.insertInto('users').values({ id, org_id: orgId, name, role }).execute();
    return { id, orgId, name, role };
  });
}

/** `removed` also revokes their tokens. An organization that has members keeps an admin. */
export function changeUser(
  db: Database,
  orgId: string,
  name: string,
  to: Role | 'removed',
): Promise<void> {
  return transact(db, async (trx) => {
    await lockOrg(trx, orgId);
    const all = await listUsers(trx, orgId);
    const user = all.find((it) => it.name === name);
    if (!user) throw new ApiError(404, 'usage', `There is no member ${name}.`);
    const isLastAdmin = all.every((it) => (it.role === 'admin') === (it === user));
    if (isLastAdmin && to !== 'admin' && (all.length > 1 || to === 'member')) {
      throw new ApiError(409, 'usage', `${name} is the only admin. Make another one first.`);
    }
    const change = to === 'removed' ? { removed_at: new Date().toISOString() } : { role: to };
    await trx.updateTable('users').set(change).where('id', '=', user.id).execute();
    if (to === 'removed') await trx.deleteFrom('tokens').where('user_id', '=', user.id).execute();
  });
}

export async function setEmail(db: Database, userId: string, email: string): Promise<void> {
  await db.updateTable('users').set({ email }).where('id', '=', userId).execute();
}

/** How a user is credited in commits. */
export async function authorOf(
  db: Database,
  userId: string,
): Promise<{ name: string; email: string }> {
  const { name, email } = await db
    .selectFrom('users')
    .select(['name', 'email'])
    .where('id', '=', userId)
    .executeTakeFirstOrThrow();
  const standIn = /^[^\s<>@]+@[^\s<>@]+$/.test(name)
    ? name
    : `${name.replace(/[^\w.-]+/g, '-')}@users.tenon.invalid`;
  // Git refuses a name of punctuation alone.
  return { name: /[\p{L}\p{N}]/u.test(name) ? name : 'A user', email: email ?? standIn };
}
