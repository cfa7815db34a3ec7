import type { ReplyOf } from '../../api/routes.js';
import type { Database } from '../data/database.js';
import { countRunning } from '../data/jobs.js';
import { getOrg, type Org, setLimits } from '../data/orgs.js';
import { type Caller, createToken, listTokens, revokeToken } from '../data/tokens.js';
import { readUsage, thisMonth } from '../data/usage.js';
import { addUser, changeUser, listUsers, setEmail } from '../data/users.js';
import type { Handlers } from './handler.js';

export const ACCOUNT_ROUTES = {
  me: async ({ caller: { name, role, orgId } }, { db, mode }) => ({
    isPersonal: mode.name === 'personal',
    user: { name, role },
    org: await orgReply(db, await getOrg(db, orgId)),
  }),
  setLimits: async ({ caller, body }, { db }) =>
    orgReply(db, await setLimits(db, caller.orgId, body)),
  async getUsage({ caller, query: { month = thisMonth() } }, { db }) {
    return {
      month,
      users: await readUsage(db, caller.orgId, month, ownerFilterFor(caller).userId),
    };
  },

  async listMembers({ caller }, { db }) {
    return {
      members: (await listUsers(db, caller.orgId)).map(({ name, role }) => ({ name, role })),
    };
  },
  // An admin gets no token for an existing member, with which they could read that member's threads.
  async addMember({ caller, body }, { db }) {
    const { name, role, email } = body;
    const user = await addUser(db, caller.orgId, name, role);
    if (email) await setEmail(db, user.id, email);
    return { name, role, token: (await createToken(db, user)).token };
  },
  setRole: ({ caller, params, body }, { db }) =>
    changeUser(db, caller.orgId, params.name, body.role),
  removeMember: ({ caller, params }, { db, sweep }) =>
    changeUser(db, caller.orgId, params.name, 'removed').then(sweep),

  listTokens: async ({ caller }, { db }) => ({
    tokens: await listTokens(db, ownerFilterFor(caller)),
  }),
  createToken: ({ caller, body }, { db }) => createToken(db, caller, body.label),
  revokeToken: ({ caller, params }, { db, sweep }) =>
    revokeToken(db, ownerFilterFor(caller), params.tokenId).then(sweep),
} satisfies Partial<Handlers>;

/** An admin sees the whole organization, and a member only their own. */
function ownerFilterFor({ id, orgId, role }: Caller): { orgId: string; userId?: string } {
  return { orgId, userId: role === 'admin' ? undefined : id };
}

async function orgReply(db: Database, { id, ...org }: Org): Promise<ReplyOf<'setLimits'>> {
  return { ...org, activeRuns: await countRunning(db, id) };
}
