import * as z from 'zod';
import * as s from '../schemas.js';
import type { Route } from './route.js';

/** The organization, its members, their tokens and their usage. */
export const ACCOUNTS = {
  me: {
    method: 'GET',
    path: '/me',
    summary: 'Whose token this is',
    reply: z.object({
      user: s.member,
      org: s.org,
      isPersonal: z.boolean().describe('The server is `tenon web`'),
    }),
  },
  setLimits: {
    method: 'PATCH',
    path: '/org',
    summary: "Changes your organization's limits",
    access: 'admin',
    body: s.limits.partial(),
    reply: s.org,
  },
  getUsage: {
    method: 'GET',
    path: '/usage',
    summary:
      'What each user has spent in a month, by default this one. A member gets only their own',
    query: z.object({
      month: z
        .string()
        .regex(/^\d{4}-(0[1-9]|1[0-2])$/, 'must be such as 2026-12')
        .optional(),
    }),
    reply: z.object({ month: z.string(), users: z.array(s.usage) }),
  },
  listMembers: {
    method: 'GET',
    path: '/members',
    summary: "Your organization's users",
    reply: z.object({ members: z.array(s.member) }),
  },
  addMember: {
    method: 'POST',
    path: '/members',
    summary: 'Adds a new user, and gives their first token',
    access: 'admin',
    body: z.strictObject({
      name: s.name,
      role: s.role.default('member'),
      email: s.email.optional(),
    }),
    reply: s.member.extend({ token: z.string() }),
    status: 201,
  },
  setRole: {
    method: 'PATCH',
    path: '/members/:name',
    summary: "Changes a user's role",
    access: 'admin',
    body: z.strictObject({ role: s.role }),
  },
  removeMember: {
    method: 'DELETE',
    path: '/members/:name',
    summary: 'Removes a user, revokes their tokens and stops their runs',
    access: 'admin',
  },
  listTokens: {
    method: 'GET',
    path: '/tokens',
    summary: "Your tokens, or for an admin everyone's",
    reply: z.object({ tokens: z.array(s.token) }),
  },
  createToken: {
    method: 'POST',
    path: '/tokens',
    summary: 'Makes another token of your own. It is shown only this once',
    body: z.strictObject({ label: s.name.optional() }),
    reply: z.object({ id: s.id, token: z.string() }),
    status: 201,
  },
  revokeToken: {
    method: 'DELETE',
    path: '/tokens/:tokenId',
    summary: "Revokes a token of yours, or for an admin anyone's",
  },
} as const satisfies Record<string, Route>;
