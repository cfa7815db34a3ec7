// Every route under /v1. The server checks requests with this table, the client takes its types from it, and so does the OpenAPI document.
import * as z from 'zod';
import * as h from './hosting.js';
import { relayEvent, relayReport } from './relay.js';
import * as s from './schemas.js';

export interface Route {
  method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  path: string;
  summary: string;
  /** `reader`: whoever can see the thread. By default, any member. */
  access?: 'reader' | 'owner' | 'admin';
  headers?: Record<string, string>;
  query?: z.ZodObject;
  body?: z.ZodType;
  reply?: z.ZodType;
  /** `events`: the reply is server-sent events. `text`: the body and the reply are plain text. */
  format?: 'events' | 'text';
  /** By default 200, or 204 without a reply. */
  status?: 201 | 202;
  /** It may carry a long text or images. */
  isLarge?: boolean;
}

const flag = z.stringbool().optional();

/** What every request that can start a run may say. */
const starting = {
  options: s.runOptions.optional(),
  client: s.id.optional().describe('In a hybrid thread, the client that runs the tools'),
};

const started = z.object({ runId: s.id });

const messages = z.object({ messages: z.array(z.object({ id: s.id, content: s.content })) });

export const ROUTES = {
  createThread: {
    method: 'POST',
    path: '/threads',
    summary:
      'Makes a thread, or gives yours of that name. With a project it is hybrid, and with a repo or an environment, hosted',
    body: z
      .strictObject({
        agent: s.name,
        model: s.name,
        name: s.name,
        title: z.string().max(1_000),
        project: s.path,
        folder: s.path,
        repo: h.slug,
        environment: h.slug,
        branch: h.branch.describe('The base. In an environment, that of its first repository'),
      })
      .partial(),
    reply: s.thread,
    status: 201,
  },
  listThreads: {
    method: 'GET',
    path: '/threads',
    summary:
      'The threads that you can see, latest first. A name, project or folder means one of yours',
    query: z.object({
      name: s.name.optional(),
      project: s.path.optional(),
      folder: s.path.optional(),
      idPrefix: s.id.optional(),
      deleted: flag,
      limit: z.coerce.number().int().min(1).max(10_000).default(1_000),
    }),
    reply: z.object({ threads: z.array(s.thread) }),
  },
  getThread: {
    method: 'GET',
    path: '/threads/:id',
    summary: 'One thread',
    access: 'reader',
    reply: s.thread,
  },
  deleteThread: {
    method: 'DELETE',
    path: '/threads/:id',
    summary: 'Hides a thread that is idle, or erases it for good',
    access: 'owner',
    query: z.object({ forever: flag }),
  },
  restoreThread: {
    method: 'POST',
    path: '/threads/:id/restore',
    summary: 'Brings back a hidden thread',
    access: 'owner',
  },
  readLog: {
    method: 'GET',
    path: '/threads/:id/log',
    summary: 'Every stored event so far',
    access: 'reader',
    reply: z.object({ events: z.array(s.event) }),
  },
  watch: {
    method: 'GET',
    path: '/threads/:id/events',
    summary: 'The stored events, then each new one and live progress',
    access: 'reader',
    headers: { 'Last-Event-ID': 'The seq after which to start' },
    reply: s.event,
    format: 'events',
  },
  listWaiting: {
    method: 'GET',
    path: '/threads/:id/messages',
    summary: 'The messages that no run has taken yet',
    access: 'reader',
    reply: messages,
  },
  send: {
    method: 'POST',
    path: '/threads/:id/messages',
    summary: 'Starts a run, or steers the one under way, or with waits queues behind it',
    access: 'owner',
    headers: { 'Idempotency-Key': 'A message with a key that the thread knows is not taken again' },
    body: z.strictObject({
      text: s.text,
      images: z.array(s.image).max(100).optional(),
      agent: s.name.optional(),
      waits: z.boolean().optional(),
      settings: s.jsonObject
        .refine((it) => JSON.stringify(it).length <= 4_000, 'is over 4,000 characters')
        .optional()
        .describe("Anything, to be kept in the run's run.started"),
      ...starting,
    }),
    reply: started.extend({ messageId: s.id }),
    status: 202,
    isLarge: true,
  },
  resume: {
    method: 'POST',
    path: '/threads/:id/resume',
    summary: 'Goes on with a run that did not complete. Without one, there is no runId',
    access: 'owner',
    body: z.strictObject(starting),
    reply: started.partial(),
    status: 202,
  },
  retry: {
    method: 'POST',
    path: '/threads/:id/retry',
    summary: 'Sends the last message again',
    access: 'owner',
    body: z.strictObject(starting),
    reply: started,
    status: 202,
  },
  compact: {
    method: 'POST',
    path: '/threads/:id/compact',
    summary: 'Starts a run that only shortens the conversation',
    access: 'owner',
    body: z.strictObject(starting),
    reply: started,
    status: 202,
  },
  stop: {
    method: 'POST',
    path: '/threads/:id/stop',
    summary: 'Stops that run, or by default the one that is under way or paused',
    access: 'owner',
    body: z.strictObject({ runId: s.id.optional() }),
  },
  withdraw: {
    method: 'POST',
    path: '/threads/:id/withdraw',
    summary: 'Takes back the messages that no run has taken',
    access: 'owner',
    reply: messages,
  },
  tell: {
    method: 'POST',
    path: '/threads/:id/notices',
    summary: 'Gives the model news at its next step, and starts no run',
    access: 'owner',
    headers: { 'Idempotency-Key': 'A notice with a key that the thread knows is not taken again' },
    body: z.strictObject({ text: z.string().min(1).max(200_000) }),
  },
  approve: {
    method: 'POST',
    path: '/threads/:id/approvals/:callId',
    summary: 'Answers the approval.requested with that approvalId. Only the first answer counts',
    access: 'owner',
    body: s.answer,
  },
  skip: {
    method: 'POST',
    path: '/threads/:id/skips/:callId',
    summary: 'Ends a running check, and leaves out the rest',
    access: 'owner',
  },
  relay: {
    method: 'GET',
    path: '/threads/:id/requests',
    summary:
      "What a hybrid thread asks of the client's project. It ends every few seconds: connect again",
    access: 'owner',
    query: z.object({ client: s.id }),
    reply: relayEvent,
    format: 'events',
  },
  report: {
    method: 'POST',
    path: '/threads/:id/results/:callId',
    summary: "A client's result for the request with that id, or its output or question on the way",
    access: 'owner',
    query: z.object({ client: s.id }),
    body: relayReport,
    isLarge: true,
  },
  getDiff: {
    method: 'GET',
    path: '/threads/:id/diff',
    summary: "A hosted thread's changes against its base, also while it runs",
    access: 'reader',
    reply: z.object({ repos: z.array(h.repoDiff) }),
  },
  openPullRequest: {
    method: 'POST',
    path: '/threads/:id/pull-request',
    summary: 'Opens or updates one for each changed repository of a hosted thread that is idle',
    access: 'owner',
    body: h.pullRequestText,
    reply: z.object({ pullRequests: z.array(h.pullRequest) }),
  },
  listRepos: {
    method: 'GET',
    path: '/repos',
    summary: "Your organization's repositories",
    reply: z.object({ repos: z.array(h.repo) }),
  },
  saveRepo: {
    method: 'POST',
    path: '/repos',
    summary: 'Registers a repository at an http(s) address, or changes the one of that name',
    access: 'admin',
    body: h.newRepo,
    reply: h.repo,
  },
  removeRepo: {
    method: 'DELETE',
    path: '/repos/:name',
    summary: 'Forgets a repository and its token',
    access: 'admin',
  },
  listBranches: {
    method: 'GET',
    path: '/repos/:name/branches',
    summary: 'Its branches, the default first',
    reply: z.object({ branches: z.array(z.string()) }),
  },
  listEnvironments: {
    method: 'GET',
    path: '/environments',
    summary: "Your organization's environments",
    reply: z.object({ environments: z.array(h.environment) }),
  },
  saveEnvironment: {
    method: 'POST',
    path: '/environments',
    summary: 'Adds an environment, or replaces the one of that name',
    access: 'admin',
    body: h.newEnvironment,
    reply: h.environment,
  },
  removeEnvironment: {
    method: 'DELETE',
    path: '/environments/:name',
    summary: 'Forgets an environment and its secrets',
    access: 'admin',
  },
  listAgents: {
    method: 'GET',
    path: '/agents',
    summary: "The server's agents, and with a repo also those of its branch",
    query: z.strictObject({ repo: h.slug, branch: h.branch }).partial(),
    reply: s.catalogue,
  },
  runAgent: {
    method: 'POST',
    path: '/agents/:name',
    summary: 'Sends plain text to an agent, and streams its answer. It never waits for approval',
    headers: { 'x-session-id': 'The name of the thread, which is made if it is new' },
    query: z
      .strictObject({ model: s.name, repo: h.slug, environment: h.slug, branch: h.branch })
      .partial(),
    body: s.text,
    reply: z.string(),
    format: 'text',
    isLarge: true,
  },
  listModels: {
    method: 'GET',
    path: '/models',
    summary: 'Models that you may use, the default first',
    reply: z.object({ models: z.array(z.string()) }),
  },
  getModel: {
    method: 'GET',
    path: '/model',
    summary: 'The model of that name, or else the default. One that you may not use is refused',
    query: z.object({ name: z.string().max(2_000).optional() }),
    reply: z.object({ id: z.string(), contextWindow: z.number() }),
  },
  setModel: {
    method: 'POST',
    path: '/model',
    summary: 'Only in `tenon web`: tests a model with a request, and makes it the default',
    access: 'admin',
    body: s.modelChoice,
  },
  getGoal: {
    method: 'GET',
    path: '/goal',
    summary: 'The goal that the agent has saved for a branch of a project of yours',
    query: z.object({ project: s.path, branch: s.path.optional() }),
    reply: z.object({ goal: z.string().optional() }),
  },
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
  openApi: { method: 'GET', path: '/openapi.json', summary: 'This document', reply: s.jsonObject },
} as const satisfies Record<string, Route>;

export type RouteName = keyof typeof ROUTES;

type Named<Path> = Path extends `${string}:${infer Rest}`
  ? Rest extends `${infer Name}/${infer More}`
    ? Name | Named<More>
    : Rest
  : never;

type Part<N extends RouteName, Key extends string> =
  (typeof ROUTES)[N] extends Record<Key, infer Schema> ? Schema : z.ZodUndefined;

export type ParamsOf<N extends RouteName> = Record<Named<(typeof ROUTES)[N]['path']>, string>;
export type QueryOf<N extends RouteName> = z.output<Part<N, 'query'>>;
export type BodyOf<N extends RouteName> = z.output<Part<N, 'body'>>;
export type BodyFor<N extends RouteName> = z.input<Part<N, 'body'>>;
export type ReplyOf<N extends RouteName> = z.output<Part<N, 'reply'>>;
