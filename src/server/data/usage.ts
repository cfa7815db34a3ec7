import { ApiError } from '../../api/api-error.js';
import type { ReplyOf } from '../../api/routes.js';
import type { Usage } from '../../core/usage.js';
import type { Database } from './database.js';
import { getOrg } from './orgs.js';

export function thisMonth(): string {
  return new Date().toISOString().slice(0, 7);
}

/** Usage is stored apart from threads, so erasing a thread does not lower it. */
export async function recordUsage(
  db: Database,
  who: { orgId: string; userId: string },
  usage: Usage,
): Promise<void> {
  const spent = {
    input_tokens: usage.inputTokens,
    output_tokens: usage.outputTokens,
    cost: usage.cost ?? 0,
  };
  await db
    .insertInto('usage')
    .values({ org_id: who.orgId, user_id: who.userId, month: thisMonth(), ...spent })
    .onConflict((conflict) =>
      conflict.columns(['org_id', 'month', 'user_id']).doUpdateSet((eb) => ({
        requests: eb('usage.requests', '+', 1),
        input_tokens: eb('usage.input_tokens', '+', spent.input_tokens),
        output_tokens: eb('usage.output_tokens', '+', spent.output_tokens),
        cost: eb('usage.cost', '+', spent.cost),
      })),
    )
    .execute();
}

export function readUsage(
  db: Database,
  orgId: string,
  month: string,
  userId?: string,
): Promise<ReplyOf<'getUsage'>['users']> {
  return db
    .selectFrom('usage')
    .innerJoin('users', 'users.id', 'user_id')
    .select([
      'name as user',
      'requests',
      'input_tokens as inputTokens',
      'output_tokens as outputTokens',
      'cost',
    ])
    .where('usage.org_id', '=', orgId)
    .where('month', '=', month)
    .$if(userId !== undefined, (query) => query.where('user_id', '=', userId ?? ''))
    .orderBy('name')
    .execute();
}

export async function assertWithinBudget(db: Database, orgId: string): Promise<void> {
  const { maxMonthlyCost: cap } = await getOrg(db, orgId);
  if (cap === null) return;
  const spent = (await readUsage(db, orgId, thisMonth())).reduce((sum, { cost }) => sum + cost, 0);
  if (spent < cap) return;
  const what = `This organization has spent $${spent.toFixed(2)} this month (limit $${cap}).`;
  throw new ApiError(402, 'limit', `${what} Ask an admin to raise the limit.`);
}
